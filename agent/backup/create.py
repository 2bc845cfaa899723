"""Write a backup. Chats may run meanwhile."""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ..base.atomic import cannot_write
from ..base.errors import StepglassError
from ..base.language import tr
from ..base.text import storable
from ..config.home import Home
from ..log.store import Store
from . import contents
from .contents import DATABASE, MANIFEST, Summary
from .redaction import Redactor


def create_backup(home: Home, target: Path, secrets: list[str]) -> Summary:
    """This blocks. `target` appears whole or not at all, and replaces only an earlier backup."""
    try:
        if not target.parent.is_dir():
            raise StepglassError(
                tr("There is no folder {path}. Create it, or choose another.", path=target.parent)
            )
        if target.exists() and not _may_replace(target):
            raise StepglassError(
                tr("{path} exists and is not a backup. Choose another name.", path=target)
            )
        with TemporaryDirectory(prefix=".stepglass-", dir=target.parent) as folder:
            written = Path(folder) / "backup.zip"
            with written.open("xb") as file:
                with zipfile.ZipFile(
                    file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
                ) as archive:
                    summary = _fill(archive, home, Path(folder), secrets)
                    contents.check_size(archive, home.root)  # it must be possible to restore it
                file.flush()
                os.fsync(file.fileno())
            written.chmod(0o600)
            written.replace(target)
    except OSError as error:
        raise StepglassError(cannot_write(target, error)) from error
    return summary


def _may_replace(target: Path) -> bool:
    if not target.is_file() or not zipfile.is_zipfile(target):
        return target.is_file() and not target.stat().st_size
    try:
        with zipfile.ZipFile(target) as archive:
            return MANIFEST in archive.namelist()
    except zipfile.BadZipFile:
        return False


def _fill(archive: zipfile.ZipFile, home: Home, folder: Path, secrets: list[str]) -> Summary:
    archive.writestr(MANIFEST, json.dumps({"format": contents.FORMAT}))
    redactor = Redactor(home, secrets)
    # The database goes first, so that each file that its chats have made exists by then.
    with closing(Store(home.database)) as live:
        live.database.copy_to(folder / DATABASE)
    with closing(Store(folder / DATABASE)) as copy:
        _mask_addresses(copy, redactor)
        chats = sum(row.listed for row in copy.chats())
    archive.write(folder / DATABASE, DATABASE)
    notices = redactor.notices
    for name, text in redactor.files.items():
        archive.writestr(name, redactor.masked(text.encode()))
    for path in _files(home):
        name = path.relative_to(home.root).as_posix()
        try:
            if path.is_relative_to(folder):
                continue
            if not _belongs(path, name):
                notices.append(tr("{name} was left out. Copy it by hand.", name=storable(name)))
                continue
            entry = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
            data = path.read_bytes()
        except FileNotFoundError:  # it was removed while we worked
            continue
        if (masked := redactor.masked(data)) != data:
            notices.append(tr("A key in {name} is hidden in the backup.", name=name))
        archive.writestr(entry, masked, zipfile.ZIP_DEFLATED)
    return Summary(chats, len(archive.namelist()) - 2, tuple(notices))


def _mask_addresses(copy: Store, redactor: Redactor) -> None:
    """Each step records the model's address, which may have a key in its query."""
    query = """SELECT rowid, CAST(body AS BLOB) FROM events
               WHERE type = 'model_requested' AND instr(body, CAST('?' AS BLOB))"""
    with copy.database.transaction():
        for rowid, body in copy.database.run(query):
            with suppress(ValueError):  # a damaged event stays as it is
                event = json.loads(body)
                if (masked := redactor.masked_json(event)) != event:
                    change = "UPDATE events SET body = ? WHERE rowid = ?"
                    copy.database.run(change, json.dumps(masked).encode(), rowid)


def _files(home: Home) -> Iterator[Path]:
    yield from home.root.glob("checks.toml")
    for folder in contents.FOLDERS:
        for path in sorted((home.root / folder).rglob("*")):
            hidden = any(
                p.startswith((".", "__pycache__")) for p in path.relative_to(home.root).parts
            )
            if not hidden and (path.is_symlink() or not path.is_dir()):
                yield path


def _belongs(path: Path, name: str) -> bool:
    """A link may lead anywhere, and a data file beside a tool often holds its credentials."""
    if name.startswith("tools/") and path.suffix.lower() != ".py":
        return False
    portable = contents.is_home_file(name) and storable(name) == name
    ordinary = path.is_file() and not path.is_symlink()
    return portable and ordinary and path.stat().st_size <= contents.MAX_FILE_BYTES
