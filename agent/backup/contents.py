"""What a backup may hold. Writing and restoring follow the same rules."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import StepglassError
from ..base.language import tr

MANIFEST, DATABASE = "stepglass-backup.json", "stepglass.db"
FORMAT = 1
FILES = ("settings.toml", ".env", "mcp.json", "checks.toml")
FOLDERS = ("notes", "outbox", "agents", "tools")
MAX_FILES = 200_000
MAX_FILE_BYTES = 200 * 2**20  # for each file except the database
MAX_TOTAL_BYTES = 8 * 2**30
MAX_EXPANSION = 200  # a real home of some size does not compress to 1/200


@dataclass(frozen=True)
class Summary:
    chats: int
    files: int
    notices: tuple[str, ...]  # what the user should know, or still has to do


def is_home_file(name: str) -> bool:
    """Whether a name in the zip is one of a home's files. Such a name cannot leave the home."""
    first, *rest = name.split("/")
    plain = all(part.strip(". ") and "\\" not in part for part in rest)
    return name in FILES or (first in FOLDERS and bool(rest) and plain)


def not_a_backup(path: Path) -> StepglassError:
    return StepglassError(
        tr(
            "{path} is not a Stepglass backup, or it is damaged. Nothing was changed. "
            "Choose a file that Stepglass made as a backup.",
            path=path,
        )
    )


def check_size(archive: zipfile.ZipFile, path: Path) -> int:
    """Return the unpacked size. zipfile never unpacks more than an entry declares."""
    entries = archive.infolist()
    total = sum(entry.file_size for entry in entries)
    packed = sum(entry.compress_size for entry in entries)
    if (
        len(entries) > MAX_FILES
        or total > min(MAX_TOTAL_BYTES, max(MAX_FILE_BYTES, packed * MAX_EXPANSION))
        or any(each.file_size > MAX_FILE_BYTES and each.filename != DATABASE for each in entries)
    ):
        raise StepglassError(
            tr(
                "{path} is too large for a backup when it is unpacked ({size:,} MB in {count:,} "
                "files). Nothing was changed. Copy the data folder by hand instead.",
                path=path,
                size=total // 2**20,
                count=len(entries),
            )
        )
    return total
