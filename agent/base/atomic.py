"""Replace or rename a file so that a crash, a full disk or another program loses nothing."""

import errno
import os
import secrets
import shutil
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from .errors import StepglassError
from .language import tr

T = TypeVar("T")

RETRY_DELAYS = (0.05, 0.1, 0.2, 0.4)  # in seconds; a virus scanner holds a new file briefly
_IN_USE = (5, 32, 33)  # Windows's errors: access denied, sharing violation, lock violation
_AT_FDCWD, _RENAME_NOREPLACE, _RENAME_EXCL = -100, 1, 4


def is_in_use(error: OSError) -> bool:
    """Whether Windows may have refused because another program holds the file open."""
    if (code := getattr(error, "winerror", None)) is not None:
        return code in _IN_USE
    return sys.platform == "win32" and error.errno == errno.EACCES  # `open` gives no Windows code


def retry_while_in_use(work: Callable[[], T]) -> T:
    for delay in RETRY_DELAYS:
        try:
            return work()
        except OSError as error:
            if not is_in_use(error):
                raise
        time.sleep(delay)
    return work()


def rename_without_replacing(source: Path, target: Path) -> None:
    """Raise FileExistsError if the target exists, even if it appears at the last moment."""
    if sys.platform != "win32":  # There, a plain rename never replaces a file.
        code = _exclusive_rename()(os.fsencode(source), os.fsencode(target))
        if code == 0:
            return
        if code not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
            raise OSError(code, os.strerror(code), str(target))
        if os.path.lexists(target):  # Some network disks lack the call, so we can only look first.
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
    retry_while_in_use(lambda: source.rename(target))


@cache
def _exclusive_rename() -> Callable[[bytes, bytes], int]:
    """The system's call for it, which Python lacks. It returns an error number, or 0."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)

    def rename(source: bytes, target: bytes) -> int:
        if hasattr(libc, "renameat2"):  # Linux
            failed = libc.renameat2(_AT_FDCWD, source, _AT_FDCWD, target, _RENAME_NOREPLACE)
        elif hasattr(libc, "renamex_np"):  # macOS
            failed = libc.renamex_np(source, target, _RENAME_EXCL)
        else:
            return errno.ENOSYS
        return ctypes.get_errno() if failed else 0

    return rename


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".stepglass-{secrets.token_hex(6)}.tmp")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        retry_while_in_use(lambda: temporary.replace(path))
    finally:
        temporary.unlink(missing_ok=True)


def save_as(path: Path, data: bytes) -> None:
    """Save to a place that the user has just chosen in a dialog."""
    try:
        write_atomically(path, data)
    except OSError as error:
        if is_in_use(error):
            raise StepglassError(held_open(path)) from error
        raise StepglassError(
            tr(
                "{path} could not be written: {cause}. Choose another folder.",
                path=path,
                cause=error.strerror or error,
            )
        ) from error


def save_text(path: Path, text: str) -> None:
    """Save a file that the user may also edit, or keep as a link to somewhere else."""
    try:
        target, data = path.resolve(), text.encode(errors="backslashreplace")
        if target.is_file() and target.stat().st_nlink > 1:
            _write_keeping_links(target, data)
        else:
            write_atomically(target, data)
    except OSError as error:
        raise StepglassError(cannot_write(path, error)) from error


def _write_keeping_links(path: Path, data: bytes) -> None:
    """Replacing the file would break a hard link. A write in place is not atomic, so the earlier
    content waits beside the file until the write is over.
    """
    earlier = path.read_bytes()
    backup = path.with_name(f"{path.name}.{secrets.token_hex(3)}.bak")
    with retry_while_in_use(lambda: path.open("r+b", buffering=0)) as file:

        def overwrite(content: bytes) -> None:
            file.seek(0)
            while file.tell() < len(content):
                file.write(content[file.tell() :])
            file.truncate()
            os.fsync(file.fileno())

        backup.touch(mode=0o600)  # the file may be private
        try:
            write_atomically(backup, earlier)
        except OSError:
            backup.unlink()
            raise
        try:
            overwrite(data)
        except OSError:
            overwrite(earlier)
            backup.unlink()
            raise
    backup.unlink()


def held_open(path: Path) -> str:
    return tr(
        "{path} seems to be open in another program, such as Excel or Word. Close it there and "
        "try again. If it is not open, check its permissions.",
        path=path,
    )


def cannot_write(path: Path, error: OSError) -> str:
    if is_in_use(error):
        return held_open(path)
    return tr(
        "Cannot write {path}: {cause}. Free some space or check the folder's permissions.",
        path=path,
        cause=error.strerror,
    )
