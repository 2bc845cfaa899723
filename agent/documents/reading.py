"""Read a file for a model. All but small plain text is parsed in a child process."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.processes import OverBudget, ProcessFailed, in_process
from ..base.records import Image
from ..base.text import storable
from ..base.threads import in_thread
from . import formats, limits
from .limits import Unreadable

MAX_QUICK_BYTES = 2**20  # plain text of this size is read sooner than a process starts


@dataclass(frozen=True)
class Document:
    name: str
    media_type: str
    text: str = ""  # "" for an image, and for an empty file
    notes: tuple[str, ...] = ()  # translated sentences on what was left out or is unsure
    pictures: tuple[Image, ...] = ()  # an image or its parts, or scanned pages

    @property
    def image(self) -> Image | None:
        """The first picture of a file that has no text."""
        return self.pictures[0] if self.pictures and not self.text else None


async def read_document(path: Path, *, html_source: bool = False) -> Document:
    """Raises StepglassError with the cause. Cancelling it ends the work."""
    data = await in_thread(read_bytes, path)
    return await parse_document(path.name, data, html_source=html_source)


async def parse_document(
    name: str, data: bytes, *, html_source: bool = False, text_only: bool = False
) -> Document:
    """Like `read_document`, for bytes that were pasted or fetched."""
    name = storable(name)
    suffix = PurePath(name).suffix.lower()
    if html_source and suffix in formats.WEB_PAGES:
        suffix = ".txt"
    with explain_failures(name):
        limits.check_size(len(data))
        if len(data) <= MAX_QUICK_BYTES and formats.is_plain(suffix, data):
            media_type, found = await in_thread(formats.parse, suffix, data)
        else:
            media_type, found = await in_process(
                formats.budget(data), formats.parse, suffix, data, text_only
            )
    return Document(name, media_type, found.text, found.notes, found.pictures)


@contextmanager
def explain_failures(name: str) -> Iterator[None]:
    """Add the name of what was being read, and a fix where the cause has none."""
    try:
        yield
    except Unreadable as error:
        raise _cannot_read(name, error) from None
    except OverBudget as error:
        reason = tr("{cause} Split it into parts, or save it as plain text.", cause=error)
        raise _cannot_read(name, reason) from None
    except ProcessFailed as error:
        reason = tr("{cause} Try again, or save it in another format.", cause=error)
        raise _cannot_read(name, reason) from None


def read_bytes(path: Path) -> bytes:
    try:
        with explain_failures(path.name):
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):  # reading a pipe or a device might never end
                raise Unreadable(tr("It is a folder or a device. Choose an ordinary file."))
            limits.check_size(status.st_size)
            return path.read_bytes()
    except OSError as error:
        cause = tr("{cause}. Check its path and permissions.", cause=error.strerror)
        raise _cannot_read(str(path), cause) from error


def _cannot_read(name: str, reason: object) -> StepglassError:
    return StepglassError(tr("Cannot read {name}. {reason}", name=name, reason=reason))
