"""List the files of the granted folders that a search may read, and tell when one has changed."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .. import resources
from ..base.language import tr
from ..base.text import storable

MAX_FILES = 100_000

_SKIPPED_PREFIXES = (".", "~$")  # hidden files, and the locks of open Office files
_SKIPPED_FOLDERS = ("node_modules", "__pycache__", "$RECYCLE.BIN")
_WINDOWS_HIDDEN = 0x2
_WINDOWS_ONLINE_ONLY = 0x1000 | 0x400000  # to read such a file is to download it
_WINDOWS_JUNCTION = 0xA0000003


@dataclass
class Scan:
    stamps: dict[str, str] = field(default_factory=dict)  # by path
    problems: dict[str, str] = field(default_factory=dict)  # by path: why it was left out
    not_documents: int = 0  # how many pictures, recordings, archives and programs there are


def scan(folders: Sequence[Path], home: Path) -> Scan:
    """No link is followed: what it leads to is either outside, or found under its own name."""
    found, own = Scan(), home.stat()
    not_documents = set(resources.read("presets/not_documents.txt").split())
    waiting = [str(each) for each in reversed(folders) if not each.is_relative_to(home)]
    seen: set[str] = set()  # one granted folder may be inside another
    while waiting:
        if (folder := waiting.pop()) in seen:
            continue
        seen.add(folder)
        try:
            if os.path.samestat(os.stat(folder), own):  # noqa: PTH116 - pathlib is too slow here
                continue
            names = os.listdir(folder)  # noqa: PTH208
        except OSError as error:
            found.problems[storable(folder)] = cannot_open(error)
            continue
        for name in names:
            if name.startswith(_SKIPPED_PREFIXES) or name in _SKIPPED_FOLDERS:
                continue
            path = os.path.join(folder, name)  # noqa: PTH118
            try:
                status = os.lstat(path)
            except FileNotFoundError:
                continue
            except OSError as error:
                found.problems[storable(path)] = cannot_open(error)
                continue
            attributes = getattr(status, "st_file_attributes", 0)
            is_junction = getattr(status, "st_reparse_tag", 0) == _WINDOWS_JUNCTION
            if attributes & _WINDOWS_HIDDEN or is_junction:
                continue
            if not name.isascii() and storable(name) != name:
                found.problems[storable(path)] = tr("Its name is not valid text. Rename it.")
            elif stat.S_ISDIR(status.st_mode):
                waiting.append(path)
            elif not stat.S_ISREG(status.st_mode):
                continue
            elif name[name.rfind(".") :].lower() in not_documents:
                found.not_documents += 1
            elif attributes & _WINDOWS_ONLINE_ONLY:
                found.problems[path] = tr("It is stored online only. Download it first.")
            elif len(found.stamps) < MAX_FILES:
                found.stamps[path] = stamp_of(status)
            else:
                found.problems[folder] = tr(
                    "Only the first {limit:,} files are searched. Grant smaller folders.",
                    limit=MAX_FILES,
                )
                return found
    return found


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"


def is_current(path: str, stamp: str, folders: Sequence[Path]) -> bool:
    """Whether the file is granted and unchanged, and no link has been put on the way to it."""
    try:
        is_same = stamp_of(os.lstat(path)) == stamp
    except OSError:
        return False
    inside = any(Path(path).is_relative_to(folder) for folder in folders)
    return is_same and inside and Path(os.path.realpath(path)) == Path(path)


def cannot_open(error: OSError) -> str:
    return tr("{cause}. Check its path and permissions.", cause=error.strerror)
