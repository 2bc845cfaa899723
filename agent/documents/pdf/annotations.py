"""What people add to a page: typed text, filled fields, ticks, comments and strike-outs."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ...base.language import tr
from .graphics import Box
from .spans import Span, upright

TYPED_SIZE = 10  # points; only the place of typed text matters

_NOT_SHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_MARKS = (raw.FPDF_ANNOT_HIGHLIGHT, raw.FPDF_ANNOT_UNDERLINE, raw.FPDF_ANNOT_SQUIGGLY)
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)


@dataclass
class Annotations:
    typed: list[tuple[str, Box]] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)  # "name: value"
    remarks: list[str] = field(default_factory=list)
    drawn: set[int] = field(default_factory=set)  # those whose text is only in their drawing
    has_ink: bool = False

    def spans(self, printed: list[Span], direction: int) -> Iterator[Span]:
        """Typed text in its place, on the line of the label beside it if there is one."""
        for order, (text, box) in enumerate(self.typed, len(printed)):
            left, right, bottom = upright(direction, *box)
            top = bottom - (box[2] - box[0] if direction % 2 else box[3] - box[1])
            beside = [span for span in printed if top + 0.4 * span.size < span.y < bottom + 2]
            y = min(beside, key=lambda span: span.y).y if beside else min(bottom, top + TYPED_SIZE)
            right = min(right, left + len(text) * TYPED_SIZE / 2)
            yield Span(left, right, y, TYPED_SIZE, order, direction, [(text, left)], is_typed=True)


@contextmanager
def form_reader(document: pdfium.PdfDocument) -> Iterator[Any]:
    """pypdfium2 makes one only for a file with a list of fields, which splitting a file loses."""
    settings = raw.FPDF_FORMFILLINFO(version=1)  # with no callbacks, so no script can run
    form = raw.FPDFDOC_InitFormFillEnvironment(document.raw, settings)
    try:
        yield form
    finally:
        raw.FPDFDOC_ExitFormFillEnvironment(form)


def read_annotations(page: pdfium.PdfPage, text: pdfium.PdfTextPage, form: Any) -> Annotations:
    found = Annotations()
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        if annotation := raw.FPDFPage_GetAnnot(page.raw, index):
            if not raw.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN:
                _read(found, index, annotation, text, form)
            raw.FPDFPage_CloseAnnot(annotation)
    return found


def flatten(page: pdfium.PdfPage, indexes: set[int]) -> None:
    """Make these annotations part of the page, which must then be loaded again. Others go."""
    for index in reversed(range(raw.FPDFPage_GetAnnotCount(page.raw))):
        if index not in indexes:
            raw.FPDFPage_RemoveAnnot(page.raw, index)
    raw.FPDFPage_Flatten(page.raw, raw.FLAT_NORMALDISPLAY)


def _read(
    found: Annotations, index: int, annotation: Any, text: pdfium.PdfTextPage, form: Any
) -> None:
    kind = raw.FPDFAnnot_GetSubtype(annotation)
    if kind in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
        return
    contents = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if kind == raw.FPDF_ANNOT_WIDGET:
        if value := _field_value(annotation, form):
            found.typed.append((value, _box(annotation)))
            name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
            name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, annotation)
            if name and value != "☐":
                state = _string(raw.FPDFAnnot_GetStringValue, annotation, b"AS")
                found.fields.append(f"{name}: {value} {state if value == '☑' else ''}".strip())
        elif raw.FPDFAnnot_GetFormFieldType(form, annotation) == raw.FPDF_FORMFIELD_SIGNATURE:
            found.drawn.add(index)
        return
    if kind == raw.FPDF_ANNOT_FREETEXT and contents:
        found.typed.append((contents, _box(annotation)))
        return
    if kind in (raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_WATERMARK):
        found.drawn.add(index)
    elif kind == raw.FPDF_ANNOT_STRIKEOUT:
        found.remarks.append(tr("[Struck out: {text}]", text=_marked(annotation, text)))
    elif kind in _MARKS:
        found.remarks.append(tr("[Marked: {text}]", text=_marked(annotation, text)))
    found.has_ink |= kind == raw.FPDF_ANNOT_INK
    if contents:
        found.remarks.append(tr("[Comment: {text}]", text=contents))


def _field_value(annotation: Any, form: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation)
    state = _string(raw.FPDFAnnot_GetStringValue, annotation, b"AS")
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
    value = value or _string(raw.FPDFAnnot_GetStringValue, annotation, b"V")
    if kind in _BOXES or (kind < 0 and state):
        return "☐" if (state or value) in ("", "Off") else "☑"
    if kind in _CHOICES:  # the value may be a code for the label that is shown
        options = range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        chosen = [i for i in options if raw.FPDFAnnot_IsOptionSelected(form, annotation, i)]
        labels = [_string(raw.FPDFAnnot_GetOptionLabel, form, annotation, i) for i in chosen]
        return ", ".join(labels) or value
    flags = raw.FPDFAnnot_GetFormFieldFlags(form, annotation)
    return "•••" if value and flags & raw.FPDF_FORMFLAG_TEXT_PASSWORD else value


def _box(annotation: Any) -> Box:
    rect = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, rect)
    (left, right), (bottom, top) = sorted((rect.left, rect.right)), sorted((rect.bottom, rect.top))
    return left, bottom, right, top


def _marked(annotation: Any, text: pdfium.PdfTextPage) -> str:
    boxes, quad = [], raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
        boxes.append((min(xs), min(ys), max(xs), max(ys)))
    lines = [text.get_text_bounded(*box) for box in boxes or [_box(annotation)]]
    return " ".join(" ".join(lines).split())


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Call one of PDFium's functions that first give a size and then fill a buffer."""
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw[: size - 2].decode("utf-16-le", "replace").split())
