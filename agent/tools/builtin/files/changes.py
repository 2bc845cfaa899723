"""Safe changes to files: each overwrites only what was previewed, and can be undone."""

import base64
import bisect
import hashlib
import itertools
import os
import stat
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ....base.atomic import held_open, is_in_use, retry_while_in_use, write_atomically
from ....base.errors import StepglassError
from ....base.language import tr
from ....base.records import Json
from ...plan import UNDO_COPY
from .names import FORBIDDEN_CHARS, WINDOWS_DEVICE

MAX_MEGABYTES = 10  # a changed file's earlier bytes are kept, for undo

write_lock = threading.Lock()  # chats run side by side, and a check must hold until its write


def fingerprint(data: bytes | None) -> str:
    """The hash of a file's content, or "" for a file that does not exist."""
    return "" if data is None else hashlib.sha256(data).hexdigest()


def read_if_present(path: Path, max_megabytes: int = MAX_MEGABYTES) -> bytes | None:
    """The bytes of an ordinary file, or None if there is none."""
    with explain_os_errors(path):
        try:
            status = path.lstat()
        except FileNotFoundError:
            return None
        if not stat.S_ISREG(status.st_mode):  # reading a pipe or a device might never end
            raise StepglassError(tr("{path} is not an ordinary file. Choose a file.", path=path))
        if status.st_size > max_megabytes * 2**20:
            raise too_large(path, max_megabytes)
        return retry_while_in_use(path.read_bytes)


def too_large(path: Path, max_megabytes: int = MAX_MEGABYTES) -> StepglassError:
    return StepglassError(
        tr(
            "{path} is over the limit of {limit} MB for this action. Use a smaller file.",
            path=path,
            limit=max_megabytes,
        )
    )


def replace(path: Path, previewed: str, data: bytes) -> Json:
    """Write `data` if the file still has the fingerprint `previewed`; return the undo receipt."""
    with write_lock, explain_os_errors(path):
        before = read_if_present(path)
        if fingerprint(before) != previewed:
            raise changed_since_preview(path)
        # Replacing a file needs only the folder's permission, but we respect a read-only file.
        if before is not None and not os.access(path, os.W_OK):
            raise StepglassError(
                tr("{path} is read-only. Change its permissions or choose another file.", path=path)
            )
        new_folders = list(itertools.takewhile(lambda folder: not folder.exists(), path.parents))
        write_atomically(path, data)
    return undo_receipt(path, before, data) | {"new_folders": len(new_folders)}


def changed_since_preview(path: Path) -> StepglassError:
    return StepglassError(
        tr("{path} changed after the preview, so nothing was done. Ask again.", path=path)
    )


def undo_receipt(path: Path, before: bytes | None, after: bytes) -> Json:
    """Of the earlier bytes, it holds only those between the start and the end that stayed."""
    receipt: Json = {"path": str(path), "after": fingerprint(after)}
    if before is None:
        return receipt | {"before": None}
    head = _common_start(before, after)
    tail = _common_start(before[head:][::-1], after[head:][::-1])
    changed = before[head : len(before) - tail]
    return receipt | {
        "earlier": fingerprint(before),
        "head": head,
        "tail": tail,
        UNDO_COPY: changed,
    }


def _common_start(one: bytes, other: bytes) -> int:
    lengths = range(1, min(len(one), len(other)) + 1)
    view = memoryview(other)
    return bisect.bisect_left(lengths, True, key=lambda length: not one.startswith(view[:length]))


def _earlier_bytes(receipt: Json, current: bytes) -> bytes | None:
    if UNDO_COPY in receipt:
        head, tail = current[: receipt["head"]], current[len(current) - receipt["tail"] :]
        earlier = b"".join((head, receipt[UNDO_COPY], tail))
        if fingerprint(earlier) != receipt["earlier"]:
            raise StepglassError(
                tr("The undo copy is damaged, so {path} was left as it is.", path=receipt["path"])
            )
        return earlier
    # A receipt of format 1 holds the whole file.
    return None if receipt["before"] is None else base64.b64decode(receipt["before"])


def restore(receipt: Json, max_megabytes: int = MAX_MEGABYTES) -> str:
    """Put the earlier bytes back, unless that would lose a later change."""
    path = Path(receipt["path"])
    with write_lock, explain_os_errors(path):
        current = read_if_present(path, max_megabytes)
        if fingerprint(current) != receipt["after"]:
            raise StepglassError(
                tr(
                    "{path} has been changed, moved or deleted since, so it was left as it is.",
                    path=path,
                )
            )
        links = ""
        if path.stat().st_nlink > 1:
            links = " " + tr("Its other names (hard links) keep the content from before the undo.")
        if (earlier := _earlier_bytes(receipt, current or b"")) is not None:
            write_atomically(path, earlier)
            return tr("Restored the earlier content of {path}.", path=path) + links
        retry_while_in_use(path.unlink)
        for folder in path.parents[: receipt.get("new_folders", 0)]:
            if not any(folder.iterdir()):
                folder.rmdir()
        return tr("Removed {path}.", path=path) + links


def file_stem(title: str, default: str) -> str:
    """Turn any title into a file name that is valid on every operating system."""
    title = unicodedata.normalize("NFC", " ".join(title[:1000].split()))
    name = " ".join(FORBIDDEN_CHARS.sub(" ", "".join(filter(str.isprintable, title))).split())
    name = name.lstrip(". ").encode()[:120].decode(errors="ignore").rstrip(". ")
    return f"_{name}" if WINDOWS_DEVICE.match(name) else name or default


def unused_paths(folder: Path, stem: str, suffix: str) -> Iterator[Path]:
    """Yield names that no file has yet, even on a disk that ignores letter case."""
    with explain_os_errors(folder):
        taken = {casefolded(path.name) for path in folder.iterdir()} if folder.exists() else set()
    for number in itertools.count(1):
        name = f"{stem}{suffix}" if number == 1 else f"{stem} ({number}){suffix}"
        if casefolded(name) not in taken:
            yield folder / name


def casefolded(name: str) -> str:
    return unicodedata.normalize("NFC", name.casefold())


def create(folder: Path, stem: str, suffix: str, data: bytes) -> Path:
    """Make a new file under the first free name, and never over another."""
    paths = unused_paths(folder, stem, suffix)
    with explain_os_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        while True:
            path = next(paths)
            try:
                path.touch(exist_ok=False)  # if two writers race for a name, only one gets it
            except FileExistsError:
                continue
            try:
                write_atomically(path, data)
            except OSError:
                path.unlink()
                raise
            return path


@contextmanager
def explain_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_in_use(error):
            raise StepglassError(held_open(path)) from error
        raise StepglassError(
            tr(
                "Cannot use {path}: {cause}. Check the path, its permissions "
                "and the free space on the disk.",
                path=path,
                cause=error.strerror or error,
            )
        ) from error
