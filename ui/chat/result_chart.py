"""Draws a result's chart: bars, lines or points."""

import math

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QPolygonF,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from ...base.language import tr
from ...inspection import Chart
from ..widgets.theme import colour

SERIES_COLOURS = ("accent", "amber", "good", "violet", "bad", "muted")
MAX_MARKED_POINTS = 40  # a longer line has no dots
MAX_SMOOTH_POINTS = 1000  # more take too long to draw with soft edges

_Align = Qt.AlignmentFlag
_ELIDE = Qt.TextElideMode.ElideRight


class ResultChart(QWidget):
    def __init__(self, chart: Chart) -> None:
        super().__init__()
        self.chart = chart
        self._picture, self._drawn_for = QPixmap(), tuple[object, ...]()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAccessibleName(tr("Chart of {columns}", columns=", ".join(chart.names)))

    def sizeHint(self) -> QSize:
        return QSize(18, 9) * self.fontMetrics().height()

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.sizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        """The picture is kept, since scrolling would draw thousands of points in every frame."""
        ratio = self.devicePixelRatioF()
        if self._drawn_for != (state := (self.size(), ratio, self.font(), colour("accent"))):
            self._picture, self._drawn_for = QPixmap(self.size() * ratio), state
            self._picture.setDevicePixelRatio(ratio)
            self._picture.fill(Qt.GlobalColor.transparent)
            self._draw()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)

    def _draw(self) -> None:
        font = QFont(self.font())
        font.setPointSizeF(font.pointSizeF() * 0.85)
        metrics = QFontMetricsF(font)
        line = metrics.height()
        left = max(metrics.horizontalAdvance(tick.label) for tick in self.chart.up) + line * 1.3
        plot = QRectF(self.rect()).adjusted(left, line * 1.9, -line, -line * 1.7)
        with QPainter(self._picture) as painter:
            painter.setFont(font)
            self._draw_grid(painter, plot, line)
            self._draw_labels(painter, plot, metrics)
            self._draw_legend(painter, metrics)
            is_few = len(self.chart.places) * len(self.chart.names) <= MAX_SMOOTH_POINTS
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, is_few)
            for series in range(len(self.chart.names)):
                if self.chart.kind == "bar":
                    self._draw_bars(painter, plot, series)
                else:
                    self._draw_points(painter, plot, series, is_few)

    def _draw_grid(self, painter: QPainter, plot: QRectF, line: float) -> None:
        for tick in self.chart.up:
            y = round(_point(plot, 0, tick.place).y())
            painter.setPen(colour("border" if tick.label == "0" else "hover"))
            painter.drawLine(QPointF(plot.left(), y), QPointF(plot.right(), y))
            painter.setPen(colour("muted"))
            box = QRectF(0, y - line, plot.left() - line / 2, line * 2)
            painter.drawText(box, _Align.AlignRight | _Align.AlignVCenter, tick.label)

    def _draw_labels(self, painter: QPainter, plot: QRectF, metrics: QFontMetricsF) -> None:
        """Labels are shortened, and where that is not enough, some are left out."""
        ticks, line = self.chart.across, metrics.height()
        room = max(plot.width() / len(ticks) - 4, line * (2.5 if self.chart.kind == "bar" else 9))
        is_crowded = plot.width() / len(ticks) < line * 2.5
        room, end = line * 9 if is_crowded else room, -math.inf
        for tick in ticks:
            text = metrics.elidedText(tick.label, _ELIDE, room)
            width = metrics.horizontalAdvance(text)
            x = min(max(_point(plot, tick.place, 0).x() - width / 2, 2), self.width() - width - 2)
            if x >= end:
                painter.drawText(QPointF(x, plot.bottom() + line * 1.1), text)
                end = x + width + (line if is_crowded else 3)

    def _draw_legend(self, painter: QPainter, metrics: QFontMetricsF) -> None:
        line, names = metrics.height(), self.chart.names
        x = self.width() - line
        for series in reversed(range(len(names))):
            text = metrics.elidedText(
                names[series], _ELIDE, (self.width() - line) / len(names) - line * 1.5
            )
            x -= metrics.horizontalAdvance(text)
            painter.drawText(QPointF(x, line * 1.15), text)
            x -= line * 0.8
            painter.fillRect(QRectF(x, line * 0.6, line * 0.55, line * 0.55), _colour(series))
            x -= line * 0.7

    def _draw_bars(self, painter: QPainter, plot: QRectF, series: int) -> None:
        chart, count = self.chart, len(self.chart.names)
        width = min(
            plot.width() / len(chart.places) * 0.72 / count, self.fontMetrics().height() * 3
        )
        base = _point(plot, 0, chart.zero).y()
        for place, height in zip(chart.places, chart.heights[series], strict=True):
            if height is not None:
                top = _point(plot, place, height)
                x = top.x() + (series - count / 2) * width
                bar = QRectF(x, top.y(), width - min(width / 8, 2), base - top.y())
                painter.fillRect(bar.normalized(), _colour(series))

    def _draw_points(self, painter: QPainter, plot: QRectF, series: int, is_few: bool) -> None:
        chart, stretches = self.chart, [list[QPointF]()]  # an empty cell breaks a line
        left, bottom, wide, high = plot.left(), plot.bottom(), plot.width(), plot.height()
        for place, height in zip(chart.places, chart.heights[series], strict=True):
            if height is None:
                stretches.append([])
            else:
                stretches[-1].append(QPointF(left + wide * place, bottom - high * height))
        dot = QPen(_colour(series), 6 if is_few else 2)
        dot.setCapStyle(Qt.PenCapStyle.RoundCap if is_few else Qt.PenCapStyle.SquareCap)
        for points in filter(None, stretches):
            if chart.kind == "line":
                painter.setPen(QPen(_colour(series), 2 if is_few else 1))
                painter.drawPolyline(QPolygonF(points))
            if chart.kind != "line" or len(points) == 1 or len(chart.places) <= MAX_MARKED_POINTS:
                painter.setPen(dot)
                painter.drawPoints(QPolygonF(points))


def _point(plot: QRectF, across: float, up: float) -> QPointF:
    return QPointF(plot.left() + plot.width() * across, plot.bottom() - plot.height() * up)


def _colour(series: int) -> QColor:
    return colour(SERIES_COLOURS[series])
