"""What a page holds besides text: pictures, shapes, and the lines between a table's cells."""

import ctypes
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

MAX_SEGMENTS = 20_000  # that are looked at on a page; a map or a chart has more
MAX_RULE_WIDTH = 2.5  # points, like the next
MIN_RULE_LENGTH = 4

Box = tuple[float, float, float, float]  # left, bottom, right, top


@dataclass
class Graphics:
    picture_share: float = 0  # of the page's area
    shape_segments: int = 0  # of all that is more than a line or a box
    rules: list[Box] = field(default_factory=list)  # straight lines, level or upright


def read_graphics(page: pdfium.PdfPage) -> Graphics:
    reader = _Reader(page)
    for index in range(raw.FPDFPage_CountObjects(page.raw)):
        reader.read(raw.FPDFPage_GetObject(page.raw, index), pdfium.PdfMatrix())
    return reader.found


class _Reader:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self.found = Graphics()
        self._area = max(page.get_width() * page.get_height(), 1)
        self._segments = 0

    def read(self, item: Any, outer: pdfium.PdfMatrix) -> None:
        kind = raw.FPDFPageObj_GetType(item)
        if kind not in (raw.FPDF_PAGEOBJ_FORM, raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH):
            return
        raw.FPDFPageObj_GetMatrix(item, own := raw.FS_MATRIX())
        matrix = pdfium.PdfMatrix.from_raw(own).multiply(outer)
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            self.found.picture_share += abs(matrix.a * matrix.d - matrix.b * matrix.c) / self._area
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            self._read_path(item, matrix)
        else:
            for index in range(raw.FPDFFormObj_CountObjects(item)):
                self.read(raw.FPDFFormObj_GetObject(item, index), matrix)

    def _read_path(self, path: Any, matrix: pdfium.PdfMatrix) -> None:
        count = raw.FPDFPath_CountSegments(path)
        self.found.shape_segments += count if count > 6 else 0
        self._segments += count
        if self._segments > MAX_SEGMENTS:
            return
        raw.FPDFPath_GetDrawMode(path, ctypes.c_int(), is_stroked := ctypes.c_int())
        figures: list[list[tuple[float, float]]] = [[]]
        x, y = ctypes.c_float(), ctypes.c_float()
        for index in range(count):
            segment = raw.FPDFPath_GetPathSegment(path, index)
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            if raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
                figures.append([])
            figures[-1].append(matrix.on_point(x.value, y.value))
        for points in filter(None, figures):
            # A line is either stroked, or filled as a thin box.
            for line in pairwise(points) if is_stroked.value else [points]:
                xs, ys = zip(*line, strict=True)
                width, length = sorted((max(xs) - min(xs), max(ys) - min(ys)))
                if width < MAX_RULE_WIDTH and length > MIN_RULE_LENGTH:
                    self.found.rules.append((min(xs), min(ys), max(xs), max(ys)))
