"""The size limits for reading files. docs/files.md lists them."""

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.processes import Budget

MAX_MEGABYTES = 64
MAX_EXCEL_MEGABYTES = 512  # unpacked; a workbook is read sheet by sheet
MAX_WORD_MEGABYTES = 128  # unpacked; a document is held whole
MAX_CELLS = 20_000_000  # with the gaps between them
MAX_CHARACTERS = 100_000_000
MAX_PAGES = 5000
MAX_PIXELS = 80_000_000
MAX_PICTURES = 20  # from one file: scanned pages, or the parts of a long screenshot
MAX_PACKING_RATIO = 400  # of an Office file's XML; real ones stay under 100
MIN_SUSPECT_MEGABYTES = 32  # unpacked; below this, any ratio is harmless

MIN_MEMORY_MEGABYTES = 400
MAX_MEMORY_MEGABYTES = 4000
IMAGE_MEMORY_MEGABYTES = 1500  # enough for MAX_PIXELS, which a small file can hold


class Unreadable(StepglassError):
    """Why a file cannot be read, and what to do. `reading.py` adds the file's name."""


def budget(size: int, *, is_image: bool = False, is_word: bool = False) -> Budget:
    """What reading `size` bytes may cost. It grows with the size, so large files are still read."""
    megabytes = size / 2**20
    memory = megabytes * (600 if is_word else 100)  # Word's XML packs well, and is held as a tree
    least = IMAGE_MEMORY_MEGABYTES if is_image else MIN_MEMORY_MEGABYTES
    return Budget(round(120 + 30 * megabytes), round(min(max(memory, least), MAX_MEMORY_MEGABYTES)))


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


def old_format() -> Unreadable:
    return Unreadable(tr("It is in an old Office format. Save it as .docx, .xlsx, .pptx or PDF."))
