"""The hidden folder in which deleted files wait, so that Undo can bring them back.

Each granted folder has its own, because a rename cannot cross disks. In it, each deletion has a
folder that holds the files under their earlier paths.
"""

import hashlib
import os
import re
import shutil
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

NAME = ".stepglass-deleted"
KEEP_DAYS = 30

_BATCH_NAME = re.compile(r"[0-9a-f]{12}")
_HIDDEN_ATTRIBUTE = 2


def contains(path: Path) -> bool:
    return any(part.casefold() == NAME for part in path.parts)


def batch_name(files: Iterable[Path]) -> str:
    """The same for the same files, so that a plan made twice is the same plan."""
    states = [(str(path), path.lstat().st_ctime_ns) for path in files]
    return hashlib.sha256(ascii(states).encode()).hexdigest()[:12]


def root_of(held: Path) -> Path:
    """The granted folder in whose holding folder this path lies."""
    return Path(*held.parts[: held.parts.index(NAME)])


def start_batch(held: Path) -> None:
    """Make the folder of the deletion that `held` belongs to. Its time of change is its age."""
    folder = root_of(held) / NAME
    batch = folder / held.relative_to(folder).parts[0]
    batch.mkdir(parents=True, exist_ok=True)
    os.utime(batch)
    if sys.platform == "win32":  # A dot hides nothing there.
        import ctypes

        ctypes.windll.kernel32.SetFileAttributesW(str(folder), _HIDDEN_ATTRIBUTE)


def erase_expired(root: Path) -> None:
    """Erase the deletions in this granted folder that have waited for longer than KEEP_DAYS."""
    folder, oldest = root / NAME, time.time() - KEEP_DAYS * 86400
    with suppress(OSError):  # What cannot be erased now is tried again the next time.
        if Path(os.path.realpath(folder)) != folder:
            return  # A link leads to files that are not ours.
        for batch in folder.iterdir():
            if _BATCH_NAME.fullmatch(batch.name) and batch.lstat().st_mtime < oldest:
                shutil.rmtree(batch, ignore_errors=True)
        folder.rmdir()
