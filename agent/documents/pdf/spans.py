"""A page's characters, gathered into spans: pieces of a line that have no wide gap in them.

PDFium's own text follows the order of drawing, and fuses the cells of some tables.
"""

import ctypes
import math
import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from unicodedata import normalize

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from .graphics import Box

# Gaps, as parts of the font's size.
WORD_GAP = 0.25
CELL_GAP = 0.8
SPACED_CELL_GAP = 1.5  # with a space in it, a gap may be that of a justified line

UNKNOWN = "\ufffd"
SLANTED = 4  # a direction besides the four quarter turns, as of a watermark
WIDE = re.compile(r"[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")  # written without spaces
RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_RAISED = dict(zip("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻", strict=True))
_LOWERED = dict(zip("0123456789", "₀₁₂₃₄₅₆₇₈₉", strict=True))
_LINE_END_HYPHENS = (0x02, 0xAD, 0xFFFE)
# A font has one shape for a radical and its character, and some programs save the radical.
_LOOK_ALIKES = re.compile(r"[\u2e80-\u2fd5\ufb00-\ufb06]")  # these, and ligatures
_RADICALS = str.maketrans(  # Unicode's own normal form leaves these as they are
    "⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻫⻬⻭⻮⻯⻰⻲",
    "民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟卤麦黄斉齐歯齿竜龙亀",
)


@dataclass(slots=True)
class Span:
    """Its coordinates are turned so that the text runs to the right. `y` grows downward."""

    left: float
    right: float
    y: float  # of the baseline
    size: float
    order: int  # of drawing
    direction: int = 0
    characters: list[tuple[str, float]] = field(default_factory=list)  # each with its left edge
    is_typed: bool = False  # onto the page, or into a field
    rule_before: float = -math.inf  # the nearest line of a table to its left
    rule_after: float = math.inf

    @property
    def text(self) -> str:
        text = "".join([character for character, _ in self.characters]).strip()
        return _LOOK_ALIKES.sub(lambda c: normalize("NFKC", c[0].translate(_RADICALS)), text)


def upright(
    direction: int, left: float, bottom: float, right: float, top: float
) -> tuple[float, float, float]:
    """The start, the end and the lower edge of a box, for text in this direction."""
    if direction == 1:
        return bottom, top, right
    if direction == 2:
        return -right, -left, top
    if direction == 3:
        return -top, -bottom, -left
    return left, right, -bottom


class _Rules:
    """The lines that cross a line of text."""

    def __init__(self, boxes: list[Box]) -> None:
        self._boxes = boxes
        self._upright: dict[int, list[tuple[float, float, float]]] = {}
        self._crossing: dict[tuple[int, int], list[float]] = {}

    def around(self, span: Span) -> tuple[float, float]:
        """The nearest on each side of the span's start."""
        direction, y = span.direction, round(span.y - span.size / 3)
        if direction not in self._upright:
            self._upright[direction] = sorted(self._turned(direction))
        if (direction, y) not in self._crossing:
            places = [x for x, top, bottom in self._upright[direction] if top < y < bottom]
            self._crossing[direction, y] = [-math.inf, *places, math.inf]
        places = self._crossing[direction, y]
        after = bisect(places, span.left + 0.1 * span.size, 1, len(places) - 1)
        return places[after - 1], places[after]

    def _turned(self, direction: int) -> Iterator[tuple[float, float, float]]:
        for left, bottom, right, top in self._boxes:
            start, end, lower = upright(direction, left, bottom, right, top)
            height = right - left if direction % 2 else top - bottom
            if height > end - start:
                yield (start + end) / 2, lower - height, lower


def read_spans(page: pdfium.PdfTextPage, rule_boxes: list[Box]) -> list[Span]:
    rules = _Rules(rule_boxes)
    handle, box = page.raw, raw.FS_RECTF()
    codes = [raw.FPDFText_GetUnicode(handle, index) for index in range(page.count_chars())]
    unmapped = _unmapped(page, codes)
    spans: list[Span] = []
    span = edges = None
    direction, y, size, space = 0, 0.0, 1.0, None
    for index, code in enumerate(codes):
        character = UNKNOWN if index in unmapped else _character(code, codes, index)
        if not character.strip():
            space = index if character else space
            continue
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        left, right = box.left, box.right
        if direction or edges != (box.top, box.bottom):  # else it is on the last one's baseline
            edges = box.top, box.bottom
            direction, y, size = _placement(page, index)
            left, right, _ = upright(direction, left, box.bottom, right, box.top)
        if span and span.direction == direction and _continues(span, character, left, right, y):
            gap = max(left - span.right, span.left - right) / span.size
            is_cell = gap > CELL_GAP and direction != SLANTED
            is_ruled = gap > 0.02 and span.right - 0.5 < span.rule_after < left + 0.5
            if is_ruled or (is_cell and (gap > SPACED_CELL_GAP or not _is_drawn(page, space))):
                span = None
            elif (space is not None or gap > WORD_GAP) and direction != SLANTED:
                is_wide = WIDE.match(character) and WIDE.match(span.characters[-1][0])
                if not is_wide or gap > 2 * WORD_GAP or _is_drawn(page, space):
                    span.characters.append((" ", span.right))
            elif _is_drawn(page, space):
                span.characters.append((" ", span.right))
        else:
            span = None
        if span is None:
            spans.append(span := Span(left, right, y, size, len(spans), direction))
            span.rule_before, span.rule_after = rules.around(span)
        elif size < 0.85 * span.size and y < span.y - 0.2 * span.size:
            character = _RAISED.get(character, character)
        elif size < 0.85 * span.size and y > span.y + 0.04 * span.size:
            character = _LOWERED.get(character, character)
        elif size > span.size:
            span.size, span.y = size, y
        span.characters.append((character, left))
        if right > span.right:
            span.right = right
        if left < span.left:
            span.left = left
        space = None
    return _join_justified(spans)


def _join_justified(spans: list[Span]) -> list[Span]:
    """The words of a justified line may stand as far apart as cells, but all equally far."""
    joined: list[Span] = []
    for _, found in groupby(spans, lambda span: (span.direction, round(span.y))):
        line = list(found)
        gaps = [(b.left - a.right) / a.size for a, b in pairwise(line)]
        is_open = line[0].rule_before == line[-1].rule_before
        if is_open and len(gaps) > 1 and 0 < min(gaps) < 5 and max(gaps) - min(gaps) < 0.1:
            words = [span.text for span in line]
            if " " not in "".join(words) and any(word[0].islower() for word in words[1:]):
                characters = [pair for s in line for pair in [*s.characters, (" ", s.right)]]
                line = [replace(line[0], right=line[-1].right, characters=characters)]
        joined += line
    for order, span in enumerate(joined):
        span.order = order
    return joined


def _character(code: int, codes: list[int], index: int) -> str:
    if 32 <= code < 0xD800 and code != 0xAD:
        return chr(code)
    if code in _LINE_END_HYPHENS:
        return "-"
    if 0xD800 <= code < 0xE000:  # half of a pair
        low = codes[index + 1] if index + 1 < len(codes) else 0
        is_pair = code < 0xDC00 <= low < 0xE000
        return chr(0x10000 + (code - 0xD800) * 0x400 + low - 0xDC00) if is_pair else ""
    if code in (0xF0B7, 0xF0A7):  # Word's bullets, from symbol fonts
        return "•"
    return chr(code) if 32 <= code < 0x110000 else " "


def _continues(span: Span, character: str, left: float, right: float, y: float) -> bool:
    if span.direction == SLANTED:
        return True
    if abs(y - span.y) > 0.6 * span.size:
        return False
    last, last_left = span.characters[-1]
    if left > last_left + 0.1 * span.size or left == last_left:  # a ligature's letters share a box
        return True
    if character == last and last_left - left < 0.1 * span.size:
        return False  # it is printed twice, to look bold
    if right > span.right - 0.3 * span.size:
        return True  # an accent
    return any(RIGHT_TO_LEFT.match(each) for each, _ in [*span.characters, (character, left)])


def _is_drawn(page: pdfium.PdfTextPage, index: int | None) -> bool:
    """Whether this space is in the file. PDFium adds others, where it guesses that a word ends."""
    return index is not None and not raw.FPDFText_IsGenerated(page.raw, index)


def _placement(page: pdfium.PdfTextPage, index: int) -> tuple[int, float, float]:
    """A character's direction, baseline and size."""
    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetMatrix(page.raw, index, matrix)
    raw.FPDFText_GetCharOrigin(page.raw, index, x, y)
    font_size = raw.FPDFText_GetFontSize(page.raw, index)
    turns = math.atan2(matrix.b, matrix.a) / (math.pi / 2) + (2 if font_size < 0 else 0)
    direction = round(turns) % 4 if abs(turns - round(turns)) < 0.1 else SLANTED
    size = abs(font_size) * math.hypot(matrix.c, matrix.d)
    if size < 2:  # a Type 3 font has a scale of its own
        left, bottom, right, top = page.get_charbox(index, loose=True)
        size = max(size, top - bottom, right - left, 0.1)
    return direction, upright(direction, x.value, y.value, x.value, y.value)[2], size


def _unmapped(page: pdfium.PdfTextPage, codes: list[int]) -> set[int]:
    """The characters whose font does not say what they are. PDFium gives their number in it."""
    has_error = raw.FPDFText_HasUnicodeMapError
    found = {index for index in range(len(codes)) if has_error(page.raw, index) == 1}
    lower_case = sum(ord("a") <= codes[index] <= ord("z") for index in found)
    if lower_case > 0.6 * len(found):  # old fonts number their letters as ASCII does
        return {index for index in found if not 32 <= codes[index] < 127}
    return found
