"""The loop view: the steps across the whole window, with the time strip and the details."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QSplitter, QWidget

from ...base.language import tr
from ..shell.controller import Controller
from ..widgets.basic import ElidedLabel, button, column, icon_button, row
from .charts import ContextChart
from .controls import with_icon
from .drawing import unit_of
from .loop_layout import lay_out_loop, loop_headings
from .panel import Inspector
from .steps import Steps
from .time_strip import Legend
from .try_box import TryBox

# In units of the text's size. Large text in a small window keeps its room for the loop itself.
MIN_WIDTH_FOR_DETAILS = 72
MIN_WIDTH_FOR_ALL_BUTTONS = 60
MIN_HEIGHT_FOR_LANES = 32
DIALOG_WIDTH = 38
DETAILS_SHARE = 0.31


class LoopSteps(Steps):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, lay_out_loop, loop_headings)
        self._details_wanted: bool | None = None  # None leaves it to the width
        self.replay = button(tr("Replay"), self.strip.toggle_replay)
        self._show_playing(False)
        self._caption, self._legend = ElidedLabel(role="muted"), Legend()
        self.strip.has_axis = True
        self.chart, self.try_box = ContextChart(), TryBox(controller)
        above = row(self.replay, self.latest, self._caption, self._legend)
        above.setStretch(3, 1)
        bottom, self.side, main = QFrame(), QFrame(), QWidget()
        bottom.setProperty("role", "loop-strip")
        strip = column(above, self.strip, spacing=4)
        strip.setContentsMargins(16, 8, 16, 4)
        bottom.setLayout(strip)
        self._search_row.setContentsMargins(16, 8, 16, 4)
        self._no_matches.setMargin(16)
        left = column(self._search_row, self._no_matches, self.list, bottom, spacing=0)
        left.setStretch(2, 1)
        main.setLayout(left)
        self.side.setProperty("role", "page")
        self.detail.setProperty("role", "")
        right = column(self.detail, self.try_box, self.chart, spacing=0, margin=4)
        right.setStretch(0, 1)
        self.side.setLayout(right)
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        self._splitter.addWidget(main)
        self._splitter.addWidget(self.side)
        self.setLayout(column(self._splitter))
        self.setFocusProxy(self.list)
        self.list.setAccessibleName(tr("The loop"))
        self.list.setAccessibleDescription(
            tr("Up and Down choose a step or a call. Enter opens it, and Space folds a sub-agent.")
        )
        self.strip.playing_changed.connect(self._show_playing)
        self.chart.picked.connect(lambda number: self.select(number, ""))
        self.drawn.connect(self._draw_own_parts)

    def toggle_details(self) -> None:
        self._details_wanted = self.side.isHidden()
        self._arrange()

    def focus_details(self) -> None:
        if self.side.isHidden():
            self.toggle_details()
        super().focus_details()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_tall = self.height() >= MIN_HEIGHT_FOR_LANES * unit_of(self.font())
        if is_tall != self.strip.has_lanes:
            self.strip.has_lanes, self.detail.offers_retry = is_tall, not is_tall
            self.strip.updateGeometry()
            self._draw(scroll=False)
        if event.size().width() != event.oldSize().width():
            self._arrange()

    def _arrange(self) -> None:
        is_wide = self.width() >= MIN_WIDTH_FOR_DETAILS * unit_of(self.font())
        self.side.setVisible(is_wide if self._details_wanted is None else self._details_wanted)
        right = round(self.width() * DETAILS_SHARE)
        self._splitter.setSizes([self.width() - right, right])

    def _draw_own_parts(self) -> None:
        self._caption.setText(self.strip.caption())
        step = self.chosen.step if self.chosen else None
        self.chart.show_steps(self.list.rows.history.steps, step)
        self.try_box.offer(None if self.detail.offers_retry else step)

    def _show_playing(self, playing: bool) -> None:
        self.replay.setText(tr("Stop replay") if playing else tr("Replay"))
        with_icon(self.replay, "pause" if playing else "play")


class LoopView(Inspector):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._has_new_fork = False
        self._loop = LoopSteps(controller)
        self.steps = self._loop
        back = button(tr("Chat"), lambda: controller.page_requested.emit("chat"))
        with_icon(back, "previous")
        back.setToolTip(tr("Back to the chat (Esc)"))
        self.title = ElidedLabel(role="heading")
        self.review = button(tr("Review…"), self._review, "primary")
        self.fork = button(tr("Fork here…"), self._loop.detail.fork.click)
        with_icon(self.fork, "fork")
        self.fork.setAccessibleName(tr("Fork here…"))
        self.fork.setToolTip(tr("Fork here…"))
        controls = self.controls
        with_icon(controls.step, "step")
        details = icon_button("right-pane", tr("Show or hide the details"), self.toggle_details)
        self._loop.totals.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        buttons = self.review, controls.go, controls.step, self.fork, self.compare, controls.export
        line = row(back, self.title, self._loop.totals, *buttons, controls.more, details, spacing=8)
        line.setStretch(2, 1)
        line.setContentsMargins(14, 8, 14, 8)
        header = QFrame()
        header.setProperty("role", "loop-header")
        header.setLayout(line)
        self.state.setProperty("role", "loop-state")
        body = QWidget()
        body.setLayout(column(self._empty, self._loop, spacing=0))
        self.dialog_area = QWidget(self)  # at the right, so that the waiting call stays in sight
        self.dialog_area.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        box = column(header, self.state, body, spacing=0)
        box.setStretch(2, 1)
        self.setLayout(box)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFocusProxy(self._loop)

    def toggle_details(self) -> None:
        self._loop.toggle_details()

    def start_search(self) -> None:
        self._loop.start_search()

    def take_new_fork(self) -> bool:
        """Whether a fork has been opened here since this was last asked."""
        has_new_fork, self._has_new_fork = self._has_new_fork, False
        return has_new_fork

    def resizeEvent(self, event: QResizeEvent) -> None:
        width = min(round(DIALOG_WIDTH * unit_of(self.font())), self.width())
        self.dialog_area.setGeometry(self.width() - width, 0, width, self.height())
        self._draw_header()

    def _opened(self) -> None:
        inherited = self._controller.chat.history.inherited
        self._has_new_fork = self.isVisible() and bool(inherited and inherited.origin)
        super()._opened()

    def _refresh(self) -> None:
        self._has_new_fork = False
        super()._refresh()
        self._draw_header()

    def _draw_header(self) -> None:
        history = self._controller.chat.history
        is_wide = self.width() >= MIN_WIDTH_FOR_ALL_BUTTONS * unit_of(self.font())
        self.title.setText(history.title or tr("New chat"))
        self.title.setMaximumWidth(round(self.width() * (0.3 if is_wide else 0.22)))
        if not history.steps:
            self._loop.totals.clear()
        self.review.setVisible(history.status == "approval" and bool(history.waiting))
        self.fork.setText(tr("Fork here…") if is_wide else "")
        self.fork.setEnabled(bool(history.steps))
        self.compare.setVisible(is_wide and bool(history.steps))

    def _state(self) -> str:
        """The chat's own notice of a failure or a limit is out of sight here."""
        return f"{super()._state()} {self._controller.chat.history.error}".strip()

    def _review(self) -> None:
        if waiting := self._controller.chat.history.waiting:
            self._controller.review_requested.emit(waiting[0].id)
