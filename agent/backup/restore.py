"""Restore a backup. It is unpacked and checked in full before the home is changed."""

import os
import re
import shutil
import time
import zipfile
import zlib
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from ..base.atomic import cannot_write
from ..base.errors import NotFound, StepglassError
from ..base.language import tr
from ..config.home import Home
from ..log import events as e
from ..log.history import History
from ..log.recovery import close_call
from ..log.store import Store
from ..tools.mcp.config import ConfigFile
from ..tools.switched_off import SwitchedOff, server_name, tool_file_name
from ..tools.user import tool_files
from . import contents
from .contents import DATABASE, MANIFEST, Summary

_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, KeyError)


class _Manifest(msgspec.Struct):
    format: int


def restore_backup(home: Home, source: Path) -> Summary:
    """This blocks. If it fails, the home stays as it was."""
    if not source.is_file():
        raise NotFound(tr("There is no file {path}. Check the path.", path=source))
    try:
        with (
            closing(Store(home.database)) as live,
            TemporaryDirectory(prefix=".restoring-", dir=home.root) as folder,
        ):
            _require_no_chats(live, home)
            staged = Home(Path(folder))
            names = _unpack(source, staged)
            chats = _prepare_chats(staged, live, source)
            notices = _install(staged, names, live, home)
    except OSError as error:
        raise StepglassError(cannot_write(Path(error.filename or home.root), error)) from error
    return Summary(chats, len(names), notices)


def _require_no_chats(live: Store, home: Home) -> None:
    if any(row.listed for row in live.chats()):
        raise StepglassError(
            tr(
                "{path} already holds chats, so nothing was restored. Delete them first, "
                "or set STEPGLASS_HOME to an empty folder.",
                path=home.root,
            )
        )


def _unpack(source: Path, staged: Home) -> list[str]:
    """Return the names of the files, without the database."""
    try:
        with zipfile.ZipFile(source) as archive:
            names = []
            for entry in _checked_entries(archive, source, staged):
                name = entry.filename
                name = re.sub(r'[<>:"|?*]', "_", name) if os.name == "nt" else name
                path = staged.root / name
                path.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(entry) as packed, path.open("xb") as file:
                    shutil.copyfileobj(packed, file)
                with suppress(OverflowError):  # notes are listed by their dates
                    changed = time.mktime((*entry.date_time, 0, 0, -1))
                    os.utime(path, (changed, changed))
                names.append(name)
    except (*_UNREADABLE, msgspec.MsgspecError) as error:
        raise contents.not_a_backup(source) from error
    return [name for name in names if name not in (MANIFEST, DATABASE)]


def _checked_entries(archive: zipfile.ZipFile, source: Path, staged: Home) -> list[zipfile.ZipInfo]:
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    # Other methods of compression unpack without a limit on memory.
    if any(
        each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in entries
    ):
        raise contents.not_a_backup(source)
    with archive.open(MANIFEST) as manifest:
        if msgspec.json.decode(manifest.read(10_000), type=_Manifest).format > contents.FORMAT:
            raise StepglassError(
                tr(
                    "{path} was written by a newer Stepglass. Update Stepglass to open it.",
                    path=source,
                )
            )
    size = contents.check_size(archive, source)
    names = [entry.filename for entry in entries]
    with archive.open(DATABASE) as database:
        is_sqlite = database.read(15) == b"SQLite format 3"
    inside = all(name in (MANIFEST, DATABASE) or contents.is_home_file(name) for name in names)
    if not is_sqlite or not inside or len(set(names)) < len(names):
        raise contents.not_a_backup(source)
    needed = size + 2 * archive.getinfo(DATABASE).file_size  # its rows pass through the WAL
    if needed > shutil.disk_usage(staged.root).free:
        raise StepglassError(
            tr(
                "Restoring needs {size:,} MB of free space. Free some, and try again.",
                size=needed // 2**20 + 1,
            )
        )
    return entries


def _prepare_chats(staged: Home, live: Store, source: Path) -> int:
    """Take every plan and approval out of the unpacked chats. Return how many chats there are."""
    with closing(Store(staged.database)) as store:
        if store.database.run("PRAGMA quick_check(1)") != [("ok",)]:
            raise contents.not_a_backup(source)
        rows = store.chats()
        for row in rows:
            if live.chat(row.id):  # the run of a check, which this home still has
                store.delete(row.id)
            elif row.status != "answered":
                try:
                    history = History.of(store.events(row.id))
                except (StepglassError, LookupError):
                    continue  # A damaged chat cannot run, and must not hold up the others.
                if events := _after_restore(history):
                    store.append(row.id, history.length, events)
    return sum(row.listed for row in rows)


def _after_restore(history: History) -> list[e.Event]:
    """The original went on after the backup, so any open call may have been done since."""
    calls = [call for call in history.open_calls.values() if call.id not in history.branches]
    events: list[e.Event] = [
        close_call(call) if call.status == "running" else e.CallRestored(call.id) for call in calls
    ]
    if history.status == "running":
        return [*events, e.RunEnded("interrupted")]
    return [*events, e.RunEnded("paused")] if events else []


def _install(staged: Home, names: list[str], live: Store, home: Home) -> tuple[str, ...]:
    """Move the chats and the files into the home, all of them or none."""
    code = [tool_file_name(path) for path in tool_files(staged)]
    code += map(server_name, ConfigFile(staged.mcp).entries)
    aside = home.root / time.strftime("before-restore-%Y%m%d-%H%M%S")
    database, switched_off = live.database, SwitchedOff(home)
    query = "SELECT name FROM main.sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    database.run("ATTACH DATABASE ? AS backup", str(staged.database))
    # Copying rows, not the file, lets an open window go on using its connection.
    with ExitStack() as undo:
        with database.transaction(synced=True):
            _require_no_chats(live, home)
            for (table,) in database.run(query):
                database.run(f"INSERT OR IGNORE INTO main.{table} SELECT * FROM backup.{table}")
            switched_off.add(code)  # before the files arrive, so that nothing can load them
            for name in names:
                _move_in(staged.root / name, home.root / name, aside / name, undo)
        undo.pop_all()
    database.run("DETACH DATABASE backup")
    notices = [tr("A backup holds no keys or passwords. Enter them again in Settings.")]
    if aside.exists():
        notices.append(tr("The files that were replaced are kept in {path}.", path=aside))
    return tuple(notices)


def _move_in(new: Path, path: Path, aside: Path, undo: ExitStack) -> None:
    if path.is_file() and (path.name == ".env" or path.read_bytes() == new.read_bytes()):
        return  # This computer's own .env holds its key, and the backup's does not.
    if os.path.lexists(path):
        aside.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, aside)
        undo.callback(shutil.move, aside, path)
    path.parent.mkdir(parents=True, exist_ok=True)
    undo.callback(path.unlink, missing_ok=True)
    shutil.move(new, path)
