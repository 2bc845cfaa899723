"""A file of tables, as it is named to the child process."""

import stat
from dataclasses import dataclass, field, replace
from pathlib import Path

from ....base.errors import StepglassError
from ....base.language import tr

MAX_FILE_MEGABYTES = 256


class NotLoaded(StepglassError):
    """The child does not hold an attachment's tables, and needs its bytes."""


@dataclass(frozen=True)
class Source:
    """A file of tables: either a path, or an attachment's bytes."""

    name: str
    version: str  # changes with the content
    path: str = ""
    data: bytes | None = field(default=None, repr=False)

    @classmethod
    def at(cls, path: Path) -> "Source":
        """Raises OSError if the file cannot be reached."""
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # reading a pipe or a device might never end
            raise StepglassError(tr("{path} is not an ordinary file. Choose a file.", path=path))
        states = [status, *(each.stat() for each in _journals(path))]
        check_size(path.name, sum(each.st_size for each in states))
        version = [(x.st_size, x.st_mtime_ns, x.st_ctime_ns, x.st_ino) for x in states]
        return cls(path.name, str(version), str(path))

    def without_data(self) -> "Source":
        return replace(self, data=None)

    def read(self) -> tuple[bytes, bytes]:
        """The bytes of the file, and of its write-ahead log if it is a database in use."""
        if self.data is not None:
            return self.data, b""
        path = Path(self.path)
        return path.read_bytes(), b"".join(each.read_bytes() for each in _journals(path))


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_MEGABYTES * 2**20:
        reason = tr(
            "It is over the limit of {limit} MB. Split it into parts.", limit=MAX_FILE_MEGABYTES
        )
        raise StepglassError(tr("Cannot read {name}. {reason}", name=name, reason=reason))


def _journals(path: Path) -> list[Path]:
    journal = path.with_name(f"{path.name}-wal")
    return [journal] if journal.is_file() and not journal.is_symlink() else []
