"""Two small charts: the context over the run, and where one request's tokens went."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from ...base.language import tr
from ...inspection import format_tokens, request_size
from ...log import Step
from ..widgets.theme import colour

MAX_BAR_WIDTH, MIN_BAR_WIDTH = 12, 3


class ContextChart(QWidget):
    """A bar for each request. A long chat is sampled, so painting costs the same at any length."""

    picked = Signal(int)  # a step's number

    def __init__(self) -> None:
        super().__init__()
        self._steps: list[Step] = []
        self._current: Step | None = None
        self.setFixedHeight(self.fontMetrics().height() + 10)
        self.setAccessibleName(tr("Context"))
        self.setToolTip(tr("The size of each request. The dashed line is the budget."))

    def show_steps(self, steps: list[Step], current: Step | None) -> None:
        self._steps, self._current = steps, current
        self.setAccessibleDescription(self._caption())
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        steps, left, width = self._bars()
        if 0 <= (at := int((event.position().x() - left) // width)) < len(steps):
            self.picked.emit(steps[at].number)

    def paintEvent(self, event: QPaintEvent) -> None:
        steps, left, width = self._bars()
        sizes, height = [request_size(step)[0] for step in steps], self.height() - 2
        budget = next((s.request.sizing.budget for s in reversed(steps) if s.request), 0)
        top = max([*sizes, 1])
        top = max(top, budget) if top * 3 > budget else top  # a far budget would flatten the bars
        with QPainter(self) as painter:
            painter.setPen(colour("muted"))
            box = self.rect().adjusted(0, 0, -6, 0)
            painter.drawText(box.adjusted(6, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, tr("Context"))
            right = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight
            painter.drawText(box, right, self._caption())
            for at, (step, size) in enumerate(zip(steps, sizes, strict=True)):
                shade = colour("violet" if step.purpose == "summary" else "accent")
                shade.setAlphaF(1 if step is self._current else 0.4)
                tall = max(height * size / top, 1)
                bar = QRectF(left + at * width, 1 + height - tall, width - 1, tall)
                painter.fillRect(bar, shade)
            if 0 < budget <= top:
                level = round(1 + height - height * budget / top)
                painter.setPen(QPen(colour("warn"), 1, Qt.PenStyle.DashLine))
                painter.drawLine(left, level, left + len(steps) * width, level)

    def _caption(self) -> str:
        step = self._current
        if not step or not step.request:
            return ""
        size = format_tokens(*request_size(step))
        return tr("{size} of {budget:,}", size=size, budget=step.request.sizing.budget)

    def _bars(self) -> tuple[list[Step], int, int]:
        """The steps that get a bar, where the first begins, and the width of each."""
        measure = self.fontMetrics().horizontalAdvance
        left = measure(tr("Context")) + 16
        room = max(self.width() - left - measure(self._caption()) - 16, MIN_BAR_WIDTH)
        every = max(-(-len(self._steps) * MIN_BAR_WIDTH // room), 1)
        steps = self._steps[::-every][::-1]
        return steps, left, min(room // max(len(steps), 1), MAX_BAR_WIDTH) or 1


class ShareBar(QWidget):
    """A request's parts side by side and, in a thin line beneath, its share of the budget."""

    def __init__(self) -> None:
        super().__init__()
        self._shares: list[tuple[str, int]] = []
        self._used = 0.0
        self.setFixedHeight(18)

    def show_shares(self, shares: list[tuple[str, int]], budget: int) -> None:
        """Each share is a colour's name and its tokens."""
        self._shares, self._used = shares, sum(size for _, size in shares) / max(budget, 1)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        whole, left, width = sum(size for _, size in self._shares) or 1, 0.0, self.width()
        outline = QPainterPath()
        outline.addRoundedRect(QRectF(0, 0, width, 12), 4, 4)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(QRectF(0, 15, width, 3), colour("selected"))
            used = QRectF(0, 15, max(width * min(self._used, 1), 2), 3)
            painter.fillRect(used, colour("warn" if self._used > 0.8 else "muted"))
            painter.setClipPath(outline)
            for name, size in self._shares:
                painter.fillRect(QRectF(left, 0, width * size / whole, 12), colour(name))
                left += width * size / whole
