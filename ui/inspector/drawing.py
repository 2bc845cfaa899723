"""A band of rows, laid out once and then painted as often as it scrolls by."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QPainter,
    QPainterPath,
    QPen,
    QPixmap,
    QTextCharFormat,
    QTextLayout,
    QTextOption,
)

from ...base.language import current_language
from ...inspection import Row
from ..widgets.theme import code_font, colour, icon

SMALL_TEXT = 0.86  # of the usual size
LINE_BREAK = "\u2028"
_WRAP, _FILL = QTextOption(), QTextOption()
_FILL.setWrapMode(QTextOption.WrapMode.WrapAnywhere)
_WRAP.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)

Style = Literal["", "bold", "italic", "code", "struck"]
Point = tuple[float, float]


class Piece(NamedTuple):
    """Plain text in one colour and style. Nothing in it is read as markup."""

    text: str
    colour: str = "text"
    style: Style = ""


def with_bold(text: str) -> list[Piece]:
    """A model's words, with Markdown's `**` shown as bold."""
    parts = enumerate(re.split(r"\*\*(\S.*?)\*\*", text))
    return [Piece(part, "text", "bold" if at % 2 else "") for at, part in parts]


class Drawing:
    def __init__(self, font: QFont, *, outline_selection: bool) -> None:
        self._font, self._small = font, QFont(font)
        self._small.setPointSizeF(font.pointSizeF() * SMALL_TEXT)
        self.unit = unit_of(font)
        self.line = round(self.unit * 1.42)  # fixed, or a Chinese word would make its line taller
        self.height = 0
        self.has_headings = False
        self.words = ""  # all of its text, as laid out
        self.targets: list[tuple[QRectF, Row]] = []  # a click here selects the row
        self.folds: list[tuple[QRectF, Row]] = []  # a click here folds the row's sub-agent
        self._outline_selection = outline_selection
        self._back: list[Callable[[QPainter], object]] = []
        self._front: list[Callable[[QPainter], object]] = []
        self._badge: tuple[QRectF, Row] | None = None

    def text(
        self,
        pieces: Sequence[Piece],
        corner: Point,
        width: float,
        max_lines: int = 1,
        *,
        small: bool = False,
    ) -> float:
        """Wrap the pieces, with an ellipsis if they do not fit, and return their bottom."""
        if not (pieces := [piece for piece in pieces if piece.text]):
            return corner[1]
        font, width = self._small if small else self._font, max(width, self.unit)
        pitch = round(self.line * SMALL_TEXT) + 1 if small else self.line
        pieces = _cut(pieces, int(max_lines * width / self.unit * 4))  # no more could fit
        layout, count = _wrapped(pieces, font, width, max_lines, pitch)
        whole, end = pieces, -1
        while count > max_lines and end:  # a wide ellipsis may not fit at the first try
            fitting = layout.lineAt(max_lines - 1).xToCursor(width - self.unit * 1.3)
            end = fitting if end < 0 else end - 1
            pieces = _cut(whole, end)
            layout, count = _wrapped(pieces, font, width, max_lines, pitch)
        place, pen = QPointF(*corner), colour(pieces[0].colour)

        def paint(painter: QPainter) -> None:
            painter.setPen(pen)
            layout.draw(painter, place)

        self._front.append(paint)
        self.words += "".join(piece.text for piece in pieces) + "\n"
        return corner[1] + min(count, max_lines) * pitch

    def include(self, other: "Drawing") -> None:
        self._back += other._back
        self._front += other._front

    def note_at_right(self, piece: Piece, right: float, top: float) -> float:
        """Write a few small words that end at `right`, and return where they begin."""
        width = QFontMetricsF(self._small).horizontalAdvance(piece.text)
        self.text([piece], (right - width, top + 1), width + self.unit, small=True)
        return right - width - self.unit / 2 * bool(piece.text)

    def box(self, area: QRectF, fill: str, border: str = "") -> None:
        pen, brush = QPen(colour(border)) if border else QPen(Qt.PenStyle.NoPen), colour(fill)
        if border in ("bad", "violet"):
            pen.setColor(faded(border, 0.45))
        edge, radius = area.adjusted(0.5, 0.5, -0.5, -0.5), self.unit * 0.6

        def paint(painter: QPainter) -> None:
            painter.setPen(pen)
            painter.setBrush(brush)
            painter.drawRoundedRect(edge, radius, radius)

        self._back.append(paint)

    def icon(self, name: str, corner: Point, shade: str = "text") -> None:
        """An icon at the start of a line of text."""
        size, tint = round(self.unit * 1.15), colour(shade).name()
        place = QPointF(round(corner[0]), round(corner[1] + (self.line - size) / 2))
        self._front.append(
            lambda painter: painter.drawPixmap(
                place, _tinted(name, size, tint, painter.device().devicePixelRatioF())
            )
        )

    def arrow(self, *points: Point, head: bool = True, shade: str = "muted") -> None:
        """A line through the points, with round corners."""
        corners = [QPointF(round(x) + 0.5, round(y) + 0.5) for x, y in points]
        legs = [QLineF(*pair) for pair in pairwise(corners)]
        path, radius = QPainterPath(corners[0]), self.unit * 0.45
        for into, out in pairwise(legs):
            path.lineTo(into.pointAt(1 - min(radius / (into.length() or 1), 1)))
            path.quadTo(into.p2(), out.pointAt(min(radius / (out.length() or 1), 1)))
        path.lineTo(corners[-1])
        for turn in (140, -140) if head else ():
            path.moveTo(corners[-1])
            barb = QLineF.fromPolar(self.unit * 0.42, legs[-1].angle() + turn)
            path.lineTo(corners[-1] + barb.p2())
        pen = QPen(faded(shade, 0.75), self.unit / 12)
        self._back.append(lambda painter: painter.strokePath(path, pen))

    def badge(self, row: Row, left: float, middle: float, size: float) -> None:
        """The step's number. A long one widens the badge."""
        digits = len(str(row.step.number))
        width = max(size, self.unit * (0.55 * digits + 0.5))
        self._badge = QRectF(left, middle - size / 2, width, size), row

    def paint(self, painter: QPainter, selected: Row | None, has_focus: bool) -> None:
        for paint in self._back:
            paint(painter)
        for area, row in self.targets if selected else ():
            if selected and row.item is selected.item:
                self._paint_selection(painter, area, has_focus)
        for paint in self._front:
            paint(painter)
        if self._badge:
            area, row = self._badge
            is_current = selected is not None and selected.step is row.step
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(faded("accent", 1 if is_current else 0.16))
            painter.drawRoundedRect(area, area.height() / 2, area.height() / 2)
            font = QFont(self._small)
            font.setWeight(QFont.Weight.DemiBold)
            painter.setFont(font)
            painter.setPen(colour("on_accent" if is_current else "accent"))
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, str(row.step.number))

    def _paint_selection(self, painter: QPainter, area: QRectF, has_focus: bool) -> None:
        if self._outline_selection:
            painter.setPen(QPen(colour("accent"), 2 if has_focus else 1))
            painter.setBrush(Qt.BrushStyle.NoBrush)
        else:
            painter.setPen(colour("accent" if has_focus else "selected"))
            painter.setBrush(colour("selected"))
        radius = self.unit * 0.6
        painter.drawRoundedRect(area.adjusted(0.5, 0.5, -0.5, -0.5), radius, radius)


def unit_of(font: QFont) -> float:
    """The text's size in pixels. Every length is a multiple of it, so that all scales together."""
    return QFontMetricsF(font).horizontalAdvance("\u2003")


def faded(name: str, opacity: float) -> QColor:
    shade = colour(name)
    shade.setAlphaF(opacity)
    return shade


def _length(text: str) -> int:
    """Qt counts UTF-16 code units."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "replace")) // 2


def _cut(pieces: Sequence[Piece], length: int) -> list[Piece]:
    kept: list[Piece] = []
    for piece in pieces:
        if _length(piece.text) > length:
            start = piece.text.encode("utf-16-le", "replace")[: length * 2]
            return [*kept, piece._replace(text=start.decode("utf-16-le", "ignore").rstrip() + "…")]
        kept.append(piece)
        length -= _length(piece.text)
    return kept


def _wrapped(
    pieces: Sequence[Piece], font: QFont, width: float, max_lines: int, pitch: int
) -> tuple[QTextLayout, int]:
    """Also returns the number of lines, which is `max_lines + 1` if some text is left over."""
    text = "".join(piece.text for piece in pieces).replace("\n", LINE_BREAK)
    layout = QTextLayout(text, font)
    layout.setCacheEnabled(True)
    if len(pieces) > 1 or pieces[0].style:  # most texts need only the painter's pen
        layout.setFormats(_formats(pieces, font.pointSizeF()))
    layout.beginLayout()
    count, left_over = 0, _length(text)
    while left_over > 0 and count < max_lines:
        layout.setTextOption(_WRAP if count < max_lines - 1 else _FILL)  # up to its ellipsis
        line = layout.createLine()
        line.setLineWidth(width)
        line.setPosition(QPointF(0, round(pitch * (count + 0.75)) - line.ascent()))
        count, left_over = count + 1, _length(text) - line.textStart() - line.textLength()
    layout.endLayout()
    return layout, count + (left_over > 0)


def _formats(pieces: Sequence[Piece], points: float) -> list[QTextLayout.FormatRange]:
    ranges, start = [], 0
    for piece in pieces:
        each, length = QTextLayout.FormatRange(), _length(piece.text)
        each.start, each.length = start, length
        is_upright = piece.style == "italic" and current_language() == "zh"  # it has no italics
        each.format = _format(colour(piece.colour).rgb(), "" if is_upright else piece.style, points)
        ranges.append(each)
        start += length
    return ranges


@lru_cache(maxsize=128)
def _format(rgb: int, style: Style, points: float) -> QTextCharFormat:
    made = QTextCharFormat()
    made.setForeground(QColor(rgb))
    if style in ("code", "struck"):
        made.setFont(code_font())
        made.setFontPointSize(points * 0.9)
        made.setFontStrikeOut(style == "struck")
    elif style == "bold":
        made.setFontWeight(QFont.Weight.DemiBold)
    elif style == "italic":
        made.setFontItalic(True)
    return made


@lru_cache(maxsize=128)
def _tinted(name: str, size: int, tint: str, pixel_ratio: float) -> QPixmap:
    pixmap = icon(name).pixmap(QSize(size, size), pixel_ratio)
    with QPainter(pixmap) as painter:
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
        painter.fillRect(pixmap.rect(), QColor(tint))
    return pixmap
