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
        write_atomically(path.resolve(), text.encode(errors="backslashreplace"))
    except OSError as error:
        raise StepglassError(cannot_write(path, error)) from error


def cannot_write(path: Path, error: OSError) -> str:
    return tr(
        "Cannot write {path}: {cause}. Free some space or check the folder's permissions.",
        path=path,
        cause=error.strerror,
    )
