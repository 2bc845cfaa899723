"""A PDF page by page: its text, and a picture of each page whose text cannot be read."""

import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ...base.language import tr
from ...base.records import Image
from .. import limits
from ..content import Content
from ..ranges import list_ranges
from . import ocr
from .annotations import flatten, form_reader, read_annotations
from .graphics import read_graphics
from .layout import page_text
from .spans import SLANTED, UNKNOWN, read_spans
from .strikes import mark_struck

PAGE_SIDE = 1800  # pixels: small print is still legible
MAX_OCR_SECONDS = 40  # no further page is started after this, so that a read ends in its time
MAX_SCAN_CHARACTERS = 200  # a scan may carry a stamp or a header as text
MIN_PICTURE_SHARE = 0.05  # of a page; a smaller picture is a logo
MIN_OUTLINE_PATHS = 200  # with next to no text, these are letters drawn as shapes


@dataclass
class _Page:
    text: str = ""
    remarks: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    is_scanned: bool = False  # or its letters are unreadable in another way
    has_unknown_characters: bool = False
    has_pictures: bool = False
    is_recognised: bool = False
    picture: Image | None = None


def read_pdf(data: bytes, *, text_only: bool = False) -> Content:
    """With `text_only`, no page is drawn: there are no pictures and there is no OCR."""
    with closing(_open(data)) as document, form_reader(document) as form:
        if len(document) > limits.MAX_PAGES:
            raise limits.Unreadable(
                tr("It has over {limit:,} pages. Split it into parts.", limit=limits.MAX_PAGES)
            )
        pages, characters = [], 0
        drawing = None if text_only else _Drawing()
        for index in range(len(document)):
            pages.append(_read_page(document, index, form, drawing))
            characters += len(pages[-1].text)
            limits.check_characters(characters)
        has_xfa = document.get_formtype() == raw.FORMTYPE_XFA_FULL
    if not any(page.text or page.remarks or page.picture for page in pages):
        if any(page.is_scanned for page in pages):
            raise limits.Unreadable(
                tr(
                    "It has no text, so it is probably scanned. "
                    "Run text recognition (OCR) on it first."
                )
            )
        raise limits.Unreadable(tr("Its pages are empty. Check that it is the right file."))
    blocks = [_block(number, page) for number, page in enumerate(pages, 1)]
    if fields := dict.fromkeys(line for page in pages for line in page.fields):
        blocks.append("\n".join([f"## {tr('Form fields')}", *fields]))
    notes = _notes(pages)
    if has_xfa:
        notes.append(tr("It is an XFA form, whose fields are left out. Print it to a new PDF."))
    pictures = tuple(page.picture for page in pages if page.picture)
    return Content("\n\n".join(blocks), tuple(notes), pictures)


def _open(data: bytes) -> pdfium.PdfDocument:
    try:  # many PDFs are encrypted only to forbid printing, and open with no password
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise limits.encrypted() from None
        raise ValueError(tr("it is not a whole PDF")) from None


class _Drawing:
    """Turns pages into pictures, and into text by OCR, each up to its limit."""

    def __init__(self) -> None:
        self._pictures = 0
        self._ocr_seconds = MAX_OCR_SECONDS if ocr.is_installed() else 0.0

    def add_to(self, found: _Page, page: pdfium.PdfPage, form: Any) -> None:
        from ..images import encode

        if self._pictures >= limits.MAX_PICTURES and self._ocr_seconds <= 0:
            return
        bitmap = page.render(scale=PAGE_SIDE / max(page.get_size()))
        raw.FPDF_FFLDraw(form, bitmap.raw, page.raw, 0, 0, bitmap.width, bitmap.height, 0, 0)
        picture = bitmap.to_pil()
        if self._pictures < limits.MAX_PICTURES:
            self._pictures += 1
            found.picture = encode(picture, is_photo=True)
        if self._ocr_seconds > 0:
            start = time.monotonic()
            if spans := ocr.recognise(picture):
                found.text, found.is_recognised = page_text(spans), True
            self._ocr_seconds -= time.monotonic() - start


def _read_page(
    document: pdfium.PdfDocument, index: int, form: Any, drawing: _Drawing | None
) -> _Page:
    with closing(document[index]) as page:
        raw.FORM_OnAfterLoadPage(page.raw, form)
        text = page.get_textpage()
        graphics = read_graphics(page)
        spans, added = read_spans(text, graphics.rules), read_annotations(page, text, form)
        printed = "".join(span.text for span in spans)
        unknown = printed.count(UNKNOWN)
        share, paths = graphics.picture_share, graphics.shape_segments
        found = _Page(remarks=added.remarks, fields=added.fields)
        is_picture = share > 0.5 or paths > MIN_OUTLINE_PATHS or (not printed and (share or paths))
        is_picture = is_picture or (added.has_ink and not printed)
        is_garbled = unknown > 0.1 * len(printed)
        found.is_scanned = is_garbled or (bool(is_picture) and len(printed) < MAX_SCAN_CHARACTERS)
        found.has_unknown_characters = bool(unknown)
        found.has_pictures = share > MIN_PICTURE_SHARE or added.has_ink
        if found.is_scanned and drawing:
            drawing.add_to(found, page, form)
        raw.FORM_OnBeforeClosePage(page.raw, form)
        if added.drawn:
            flatten(page, added.drawn)
    if found.is_recognised:
        return found
    if added.drawn:
        with closing(document[index]) as page:
            spans = read_spans(page.get_textpage(), graphics.rules)
    if is_garbled:
        spans = [span for span in spans if span.text.strip(f" {UNKNOWN}")]
    mark_struck(spans, graphics.rules)
    directions = Counter(span.direction for span in spans if span.direction != SLANTED)
    direction = directions.most_common(1)[0][0] if directions else 0
    found.text = page_text([*spans, *added.spans(spans, direction)])
    return found


def _block(number: int, page: _Page) -> str:
    remark = ""
    if page.is_recognised:
        remark = tr("(This page was read by OCR, which can misread letters and digits.)")
    elif page.picture:
        remark = tr("(This page is scanned or drawn. Its content can only be read as a picture.)")
    elif page.is_scanned:
        remark = tr("(This page is scanned or drawn, and its content is left out.)")
    elif not page.text and not page.remarks:
        remark = tr("(This page is empty.)")
    lines = [f"## {tr('Page {number}', number=number)}", remark, page.text, *page.remarks]
    return "\n".join(filter(None, lines))


def _notes(pages: list[_Page]) -> list[str]:
    def those(*chosen: object) -> str:
        numbers = {number for number, is_chosen in enumerate(chosen, 1) if is_chosen}
        return list_ranges(range(1, len(pages) + 1), numbers)

    notes = []
    if found := those(*(page.is_recognised for page in pages)):
        notes.append(tr("Pages read by OCR, which can misread: {pages}.", pages=found))
    if found := those(*(page.picture and not page.is_recognised for page in pages)):
        notes.append(
            tr(
                "Pages without readable text: {pages}. They are sent as pictures. A model that "
                "takes no images needs the optional text recognition (OCR).",
                pages=found,
            )
        )
    if found := those(*(p.is_scanned and not (p.picture or p.is_recognised) for p in pages)):
        notes.append(
            tr(
                "Scanned pages that are left out: {pages}. Attach them in files of up to "
                "{limit} pages.",
                pages=found,
                limit=limits.MAX_PICTURES,
            )
        )
    if found := those(*(page.has_unknown_characters and not page.is_scanned for page in pages)):
        notes.append(tr("Pages with unreadable characters, shown as �: {pages}.", pages=found))
    if found := those(*(page.has_pictures and not page.is_scanned for page in pages)):
        notes.append(tr("Pages whose pictures or handwriting are left out: {pages}.", pages=found))
    return notes
