"""The size limits for reading files. docs/files.md lists them."""

from ..base.errors import StepglassError
from ..base.language import tr

MAX_MEGABYTES = 64
MAX_EXCEL_MEGABYTES = 512  # unpacked; a workbook is read as a stream
MAX_WORD_MEGABYTES = 128  # unpacked; a document is held whole
MAX_CELLS = 20_000_000  # with the gaps between them
MAX_CHARACTERS = 100_000_000
MAX_PAGES = 5000
MAX_PIXELS = 80_000_000


class Unreadable(StepglassError):
    """Why a file cannot be read, and what to do. `reading.py` adds the file's name."""


def check_size(size: int) -> None:
    if size > MAX_MEGABYTES * 2**20:
        raise Unreadable(
            tr("It is over the limit of {limit} MB. Split it into parts.", limit=MAX_MEGABYTES)
        )


def check_characters(count: int) -> None:
    if count > MAX_CHARACTERS:
        raise Unreadable(
            tr("It holds over {limit:,} characters. Split it into parts.", limit=MAX_CHARACTERS)
        )


def encrypted() -> Unreadable:
    return Unreadable(tr("It is encrypted. Save a copy without the password, and use that."))
