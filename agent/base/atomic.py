"""Replace a file so that a crash or a full disk leaves the old one whole."""

import os
import secrets
import shutil
from pathlib import Path

from .errors import StepglassError
from .language import tr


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
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def save_text(path: Path, text: str) -> None:
    """Save a file that the person may also edit, or keep as a link to somewhere else."""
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
    with path.open("r+b", buffering=0) as file:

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


def cannot_write(path: Path, error: OSError) -> str:
    return tr(
        "Cannot write {path}: {cause}. Free some space or check the folder's permissions.",
        path=path,
        cause=error.strerror,
    )
