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
        font, width = self._small if small else self._font, max(width, self.unit)
        max_length = int(max_lines * width / self.unit * 4)  # no more could fit
        if not any(piece.text for piece in pieces):
            return corner[1]
        pitch = round(self.line * SMALL_TEXT) + 1 if small else self.line
        layout = _wrapped(_cut(pieces, max_length), font, width, max_lines, pitch)
        last = layout.lineAt(layout.lineCount() - 1)
        if last.textStart() + last.textLength() < _length(layout.text()):
            end = last.xToCursor(width - self.unit * 1.3)
            layout = _wrapped(_cut(pieces, end), font, width, max_lines, pitch)
        place = QPointF(*corner)
        self.words += f"{layout.text()}\n"
        self._front.append(lambda painter: layout.draw(painter, place))
        return corner[1] + layout.lineCount() * pitch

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
    return len(text.encode("utf-16-le", "replace")) // 2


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
) -> QTextLayout:
    layout = QTextLayout("".join(piece.text for piece in pieces).replace("\n", LINE_BREAK), font)
    layout.setCacheEnabled(True)
    ranges, start = [], 0
    for piece in pieces:
        each = QTextLayout.FormatRange()
        each.start, each.length = start, _length(piece.text)
        each.format = _format(colour(piece.colour).rgb(), piece.style, font.pointSizeF())
        ranges.append(each)
        start += each.length
    layout.setFormats(ranges)
    layout.beginLayout()
    for number in range(max_lines):
        layout.setTextOption(_WRAP if number < max_lines - 1 else _FILL)  # up to its ellipsis
        if not (line := layout.createLine()).isValid():
            break
        line.setLineWidth(width)
        line.setPosition(QPointF(0, round(pitch * (number + 0.75)) - line.ascent()))
    layout.endLayout()
    return layout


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
