"""Detect a file's format, by its content first and its name second, and parse it."""

import codecs
import io
import re
import zipfile
from dataclasses import replace

from ..base.language import tr
from ..base.processes import Budget
from ..base.text import decode, one_line, storable
from . import limits
from .content import Content
from .limits import Unreadable
from .pdf import ocr
from .tables import read_csv

_OFFICE = "application/vnd.openxmlformats-officedocument"
_ODS = "application/vnd.oasis.opendocument.spreadsheet"
_ODT = "application/vnd.oasis.opendocument.text"
_IMAGE = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II[*+]\0|MM\0[*+]"
    rb"|BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0|\0...ftyp(hei[cxms]|hev[cx]|m[is]f1|avif)",
    re.DOTALL,
)
_PDF = re.compile(rb"(\xef\xbb\xbf)?\s*%PDF-")
_RTF = re.compile(rb"(\xef\xbb\xbf)?\s*\{\\rtf")
_HTML = re.compile(rb"<(!doctype html|html|body|table)\b", re.IGNORECASE)
_MIME = re.compile(rb"^MIME-Version:", re.IGNORECASE | re.MULTILINE)
_ZIP = b"PK\x03\x04"
_CONTROL = re.compile(rb"[\x00-\x06\x0e-\x19]")  # not those of a terminal's output
_SAMPLE_BYTES = 65536
NEVER_TEXT: tuple[str, ...] = (
    ".pdf",
    ".docx",
    ".xlsx",
    ".xlsm",
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".webp",
)
NEVER_TEXT += (".doc", ".odt", ".pptx")
WEB_PAGES = (".html", ".htm", ".xhtml")


def parse(suffix: str, data: bytes, text_only: bool = False) -> tuple[str, Content]:
    """The media type and the content. Nothing here bounds its cost: `reading.py` does that.

    With `text_only`, no page of a PDF is drawn, for a picture or for OCR.
    """
    try:
        media_type, found = _parse(suffix, data, text_only)
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # the libraries raise many kinds of error for a damaged file
        raise _damaged(one_line(str(error), 200) or type(error).__name__) from error
    limits.check_characters(len(found.text))
    return media_type, replace(found, text=storable(found.text))


def is_plain(suffix: str, data: bytes) -> bool:
    """Whether no format's library is needed, so that the cost follows from the size."""
    is_packed = _IMAGE.match(data) or _PDF.match(data) or data.startswith(_ZIP)
    is_packed = is_packed or data.startswith(b"\xd0\xcf\x11\xe0")
    return not is_packed and suffix not in NEVER_TEXT and not _markup(suffix, data)


def budget(data: bytes) -> Budget:
    has_prose = b"word/document" in data or _ODT.encode() in data[:100]
    is_word = data.startswith(_ZIP) and has_prose and b"xl/workbook" not in data
    is_image = bool(_IMAGE.match(data) or (_PDF.match(data) and ocr.is_installed()))
    return limits.budget(len(data), is_image=is_image, is_word=is_word)


def _parse(suffix: str, data: bytes, text_only: bool) -> tuple[str, Content]:
    """Each format's module is imported here, on first use, and its library with it."""
    if _IMAGE.match(data):
        from .images import read_image

        content = read_image(data)
        return content.pictures[0].media_type, content
    if _PDF.match(data) or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
        from .pdf.reading import read_pdf

        return "application/pdf", read_pdf(data, text_only=text_only)
    if data.startswith(_ZIP):
        return _parse_office(data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):  # Office's old container, and its encrypted one
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise limits.encrypted()
        if _is_xls(suffix, data):
            from .workbooks.text import workbook_text

            return "application/vnd.ms-excel", workbook_text(data)
        has_word = "WordDocument\0".encode("utf-16-le") in data
        if suffix == ".doc" or (has_word and suffix not in (".ppt", ".msg")):
            from .doc import read_doc

            return "application/msword", read_doc(data)
        raise limits.old_format()
    if media_type := _markup(suffix, data):
        return media_type, _parse_markup(media_type, data)
    if suffix in NEVER_TEXT:
        raise _damaged(tr("its content is not {suffix}", suffix=suffix))
    if _is_binary(data[:_SAMPLE_BYTES]):
        raise _unknown_format()
    text = decode(data).replace("\r\n", "\n").replace("\r", "\n").replace("\0", "␀")
    if suffix in (".csv", ".tsv"):
        return "text/csv", Content(read_csv(text))
    return "text/markdown" if suffix in (".md", ".markdown") else "text/plain", Content(text)


def _markup(suffix: str, data: bytes) -> str:
    """The media type of a document that is saved as text with markup, or ""."""
    is_export = suffix in (".doc", ".xls")  # web sites give these names to HTML
    if _RTF.match(data):
        return "application/rtf"
    if suffix in (".eml", ".mht", ".mhtml") or (is_export and _MIME.search(data, 0, 1024)):
        return "message/rfc822"
    return "text/html" if suffix in WEB_PAGES or (is_export and _HTML.search(data, 0, 1024)) else ""


def _parse_markup(media_type: str, data: bytes) -> Content:
    if media_type == "application/rtf":
        from .rtf import read_rtf

        return read_rtf(data)
    if _is_binary(data[:_SAMPLE_BYTES]):
        raise _unknown_format()
    if media_type == "message/rfc822":
        from .eml import read_mail

        return read_mail(data)
    from .web_page import read_saved_page

    return read_saved_page(data)


def _is_binary(start: bytes) -> bool:
    """Exports and logs have a stray control character now and then; binary files have many."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    return len(_CONTROL.findall(start)) > 1 + len(start) // 50


def _parse_office(data: bytes) -> tuple[str, Content]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
    if any(part.flag_bits & 1 for part in parts):
        raise limits.encrypted()
    names = [part.filename for part in parts]
    if "xl/workbook.xml" in names:
        _check_unpacked(parts, limits.MAX_EXCEL_MEGABYTES)
        from .workbooks.text import workbook_text

        return f"{_OFFICE}.spreadsheetml.sheet", workbook_text(data)
    if "content.xml" in names and _is_open_document(data, _ODS):
        _check_unpacked(parts, limits.MAX_EXCEL_MEGABYTES)
        from .workbooks.text import workbook_text

        return _ODS, workbook_text(data)
    if any(name.startswith("word/document") for name in names):
        _check_unpacked(parts, limits.MAX_WORD_MEGABYTES)
        from .word import read_word

        return f"{_OFFICE}.wordprocessingml.document", read_word(data)
    if "ppt/presentation.xml" in names:
        _check_unpacked(parts, limits.MAX_WORD_MEGABYTES)
        from .slides import read_slides

        return f"{_OFFICE}.presentationml.presentation", read_slides(data)
    if "content.xml" in names and _is_open_document(data, _ODT):
        _check_unpacked(parts, limits.MAX_WORD_MEGABYTES)
        from .odt import read_odt

        return _ODT, read_odt(data)
    raise _unknown_format()


def _is_open_document(data: bytes, media_type: str) -> bool:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "mimetype" not in archive.namelist():
            return False
        with archive.open("mimetype") as part:
            return part.read(len(media_type)) == media_type.encode()


def _is_xls(suffix: str, data: bytes) -> bool:
    """A workbook may hold a Word document and the other way round, and then the name decides."""

    def has(*streams: str) -> bool:
        return any(f"{name}\0".encode("utf-16-le") in data for name in streams)

    is_other = suffix != ".xls" and has("WordDocument", "PowerPoint Document")
    return has("Workbook", "WORKBOOK", "Book") and not is_other


def _check_unpacked(parts: list[zipfile.ZipInfo], limit: int) -> None:
    if sum(part.file_size for part in parts) > limit * 2**20:  # zipfile unpacks no more than that
        raise Unreadable(
            tr("Unpacked, it is over the limit of {limit} MB. Split it into parts.", limit=limit)
        )
    for part in parts:
        harmless = max(
            limits.MIN_SUSPECT_MEGABYTES * 2**20, part.compress_size * limits.MAX_PACKING_RATIO
        )
        if part.filename.endswith(".xml") and part.file_size > harmless:
            raise Unreadable(
                tr(
                    "It unpacks to over {limit} times its size, which no ordinary document does. "
                    "Copy its content into a new file.",
                    limit=limits.MAX_PACKING_RATIO,
                )
            )


def _unknown_format() -> Unreadable:
    return Unreadable(
        tr(
            "It is a binary file in an unknown format. Save it as text (UTF-8), CSV, .xlsx, "
            ".docx, .pptx, PDF, PNG or JPEG."
        )
    )


def _damaged(cause: str) -> Unreadable:
    return Unreadable(
        tr("It is damaged ({cause}). Save or download it again.", cause=cause.rstrip("."))
    )
