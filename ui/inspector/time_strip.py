"""The strip that shows where the time went. Dragging along it, or Replay, picks a moment."""

from bisect import bisect_left, bisect_right
from time import monotonic, time
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QFont,
    QHideEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QSlider, QWidget

from ...base.language import tr
from ...inspection import Span, SpanKind, TimeAxis, call_spans, format_duration, step_spans
from ...log import Call, History, Step
from ..widgets.theme import colour
from .drawing import SMALL_TEXT, faded, unit_of

MAX_STEPS = 30  # a longer chat shows this many around the selected step
FRAME_MS = 50
MIN_REPLAY_SECONDS, MAX_REPLAY_SECONDS = 4, 20
SLIDER_STEPS = 1000
MIN_LABELLED_WAIT_SECONDS = 0.3  # a change that was approved in a list does not wait again
_MIDDLE = Qt.AlignmentFlag.AlignVCenter
_SHADES: dict[SpanKind, tuple[str, float]] = {
    "asking": ("accent", 0.35),
    "writing": ("accent", 1),
    "failed": ("bad", 1),
    "backoff": ("bad", 0.3),
    "tool": ("good", 1),
    "delegated": ("good", 0.3),
    "approval": ("amber", 1),
}


class Bar(NamedTuple):
    span: Span
    step: Step
    call: Call | None

    @property
    def lane(self) -> int:
        return 2 if self.span.kind == "approval" else 1 if self.call else 0

    @property
    def shade(self) -> tuple[str, float]:
        """Green is for a call that runs or has succeeded, and for no other."""
        is_unsure = self.call and self.call.status not in ("ok", "running")
        return ("muted", 0.7) if self.span.kind == "tool" and is_unsure else _SHADES[self.span.kind]


class TimeStrip(QSlider):
    """It is a slider for the sake of screen readers. Its right end stands for the present."""

    moved = Signal(object)  # to this moment, or to None for the present
    playing_changed = Signal(bool)

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.bars: list[Bar] = []
        self.axis = TimeAxis(())
        self.moment: float | None = None
        self.has_lanes = self.has_axis = False  # the slim form has neither
        self._shown = range(0)  # the numbers of the steps on the strip
        self._step_count = 0
        self._selected: Step | None = None
        self._played = 0.0, 0.0  # the place that a replay has reached, and when
        self.setRange(0, SLIDER_STEPS)
        self.setValue(SLIDER_STEPS)
        self.setAccessibleName(tr("Time"))
        self.setToolTip(tr("Drag along it to see the chat as it stood at that moment."))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self._player = QTimer(self, interval=FRAME_MS)
        self._player.timeout.connect(self._advance)
        self.valueChanged.connect(lambda value: self._seek_place(value / SLIDER_STEPS))

    def show_steps(self, history: History, selected: Step | None) -> None:
        """A replay keeps the strip as it was when it began."""
        self._selected, count = selected, len(history.steps)
        if self.moment is None:
            last = min(
                max((selected.number if selected else count) + MAX_STEPS // 2, MAX_STEPS), count
            )
            self._shown, self._step_count = range(max(last - MAX_STEPS, 0) + 1, last + 1), count
            self.bars = _bars(history, history.steps[self._shown.start - 1 : last])
            self.axis = TimeAxis(bar.span for bar in self.bars)
        self.update()

    def caption(self) -> str:
        """Which steps the strip holds, if it does not hold them all."""
        if len(self._shown) == self._step_count:
            return ""
        return tr("Steps {first:,} to {last:,}", first=self._shown[0], last=self._shown[-1])

    def bar_at(self, moment: float) -> Bar | None:
        """What began last before this moment."""
        begun = (bar for bar in self.bars if bar.span.start <= moment)
        return max(begun, key=lambda bar: bar.span.start, default=None)

    def seek(self, moment: float | None) -> None:
        if moment is None:
            self.stop()
        if moment != self.moment:
            self.moment = moment
            self.blockSignals(True)
            self.setValue(
                round(SLIDER_STEPS * (1 if moment is None else self.axis.place_of(moment)))
            )
            self.blockSignals(False)
            self.update()
            self.moved.emit(moment)

    def toggle_replay(self) -> None:
        if self._player.isActive():
            self.stop()
        elif self.bars:
            self._played = (
                0 if self.moment is None else self.axis.place_of(self.moment),
                monotonic(),
            )
            self._player.start()
            self.playing_changed.emit(True)
            self._advance()

    def stop(self) -> None:
        self._player.stop()
        self.playing_changed.emit(False)

    def _advance(self) -> None:
        seconds = min(max(self.axis.seconds, MIN_REPLAY_SECONDS), MAX_REPLAY_SECONDS)
        place, then = self._played
        self._played = place + (monotonic() - then) / seconds, monotonic()
        self._seek_place(self._played[0])

    def _seek_place(self, place: float) -> None:
        self.seek(None if place >= 1 or not self.bars else self.axis.moment_at(max(place, 0)))

    def sizeHint(self) -> QSize:
        return QSize(120, round(self._bars_height() + unit_of(self.font()) * 1.6 * self.has_axis))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def hideEvent(self, event: QHideEvent) -> None:
        self.stop()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.stop()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            left, width = self._track()
            self._seek_place((event.position().x() - left) / width)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The arrows go from one change to the next."""
        moments = self.axis.moments[:-1]
        if event.key() == Qt.Key.Key_Space:
            self.toggle_replay()
        elif event.key() == Qt.Key.Key_Left and moments:
            self.stop()
            at = len(moments) if self.moment is None else bisect_left(moments, self.moment)
            self.seek(moments[max(at - 1, 0)])
        elif event.key() == Qt.Key.Key_Right:
            self.stop()
            at = len(moments) if self.moment is None else bisect_right(moments, self.moment)
            self.seek(moments[at] if at < len(moments) else None)
        else:
            super().keyPressEvent(event)

    def _bars_height(self) -> float:
        return unit_of(self.font()) * (4.6 if self.has_lanes else 1.2)

    def _track(self) -> tuple[float, float]:
        left = unit_of(self.font()) * 3.8 if self.has_lanes else 3
        return left, max(self.width() - left - 6, 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        unit, (left, width) = unit_of(self.font()), self._track()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(_small(self.font()))
            if self.has_lanes:
                self._paint_lanes(painter, unit)
            if self.has_axis:
                self._paint_axis(painter, unit)
            painter.setPen(Qt.PenStyle.NoPen)
            for bar in sorted(self.bars, key=lambda bar: bar.span.kind == "failed"):
                start, end = (left + place * width for place in self.axis.place(bar.span))
                top = unit * (0.45 + 1.4 * bar.lane if self.has_lanes else 0.3)
                height = unit * (0.85 if self.has_lanes else 0.6)
                painter.setBrush(faded(*bar.shade))
                painter.drawRoundedRect(QRectF(start, top, max(end - start - 1, 3), height), 2, 2)
            if self.moment is not None or self.hasFocus():
                x = left + width * (1 if self.moment is None else self.axis.place_of(self.moment))
                painter.setPen(QPen(colour("accent" if self.hasFocus() else "text"), 2))
                painter.drawLine(QPointF(x, 0), QPointF(x, self._bars_height()))

    def _paint_lanes(self, painter: QPainter, unit: float) -> None:
        left, width = self._track()
        if own := [bar.span for bar in self.bars if bar.step is self._selected]:
            whole = Span("tool", min(x.start for x in own), max(x.end for x in own))
            start, end = (left + place * width for place in self.axis.place(whole))
            painter.fillRect(QRectF(start, 0, end - start, unit * 4.5), colour("panel"))
        painter.setPen(colour("muted"))
        for lane, name in enumerate([tr("Model"), tr("Tools"), tr("You")]):
            painter.drawText(QRectF(0, unit * (0.15 + 1.4 * lane), left, unit * 1.4), _MIDDLE, name)
        free_from = 0.0
        for bar in self.bars:  # a wait is drawn shortened, so its true length stands beside it
            x = left + width * self.axis.place_of(bar.span.end) + unit * 0.4
            seconds = bar.span.end - bar.span.start
            is_wait = bar.lane == 2 and seconds >= MIN_LABELLED_WAIT_SECONDS
            if is_wait and free_from <= x < self.width() - unit * 3.5:
                waited = format_duration(seconds)
                painter.drawText(QRectF(x, unit * 2.95, unit * 5, unit * 1.4), _MIDDLE, waited)
                free_from = x + unit * 4

    def _paint_axis(self, painter: QPainter, unit: float) -> None:
        (left, width), top = self._track(), self._bars_height() + unit * 0.1
        painter.setPen(colour("muted"))
        for seconds, place in self.axis.ticks(int(width / unit / 7)):
            x = round(left + place * width)
            if x < self.width() - unit * 2.5:
                painter.fillRect(QRectF(x, top + unit * 0.1, 1, unit * 1.2), faded("muted", 0.5))
                label = tr("{seconds:g} s", seconds=seconds)
                painter.drawText(QRectF(x + 5, top, unit * 6, unit * 1.4), _MIDDLE, label)


class Legend(QWidget):
    """What the colours mean. It wraps where the strip is narrow."""

    def __init__(self) -> None:
        super().__init__()
        self._entries: dict[SpanKind, str] = {
            "asking": tr("waiting for the model"),
            "writing": tr("model writing"),
            "tool": tr("tool"),
            "failed": tr("failed"),
            "approval": tr("waiting for you (shortened)"),
        }
        self.setAccessibleName(tr("Legend"))
        self.setAccessibleDescription(", ".join(self._entries.values()))

    def paintEvent(self, event: QPaintEvent) -> None:
        unit, font = unit_of(self.font()), _small(self.font())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(font)
            lines: list[list[tuple[SpanKind, float]]] = [[]]
            for kind, words in self._entries.items():
                width = painter.fontMetrics().horizontalAdvance(words) + unit * 1.8
                if lines[-1] and sum(each for _, each in lines[-1]) + width > self.width():
                    lines.append([])
                lines[-1].append((kind, width))
            height = self.height() / len(lines)
            for number, line in enumerate(lines):
                x, y = self.width() - sum(each for _, each in line) + unit * 0.7, height * number
                for kind, width in line:
                    painter.setPen(Qt.PenStyle.NoPen)
                    painter.setBrush(faded(*_SHADES[kind]))
                    swatch = QRectF(x, y + height / 2 - unit * 0.32, unit * 0.65, unit * 0.65)
                    painter.drawRoundedRect(swatch, 2, 2)
                    painter.setPen(colour("muted"))
                    painter.drawText(
                        QRectF(x + unit, y, width, height), _MIDDLE, self._entries[kind]
                    )
                    x += width


def _bars(history: History, steps: list[Step]) -> list[Bar]:
    now, bars = time(), []
    for step in steps:
        bars += [Bar(span, step, None) for span in step_spans(step, now)]
        for call in step.calls:
            bars += [Bar(x, step, call) for x in call_spans(call, call.id in history.branches, now)]
    return bars


def _small(font: QFont) -> QFont:
    small = QFont(font)
    small.setPointSizeF(font.pointSizeF() * SMALL_TEXT)
    return small
