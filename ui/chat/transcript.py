"""The chat's messages. Only the entries near the view have widgets, so a long chat is fast."""

from bisect import bisect
from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPoint, QRect, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QLayout, QScrollArea, QSizePolicy, QWidget

from ...base.language import tr
from ...log import ChatRow, Delta, Entry, Step, Update
from ...log import events as e
from ..shell.controller import Controller
from ..widgets.basic import button, column, flush_layouts, side_margin
from ..widgets.theme import colour
from .rows import MessageRow, StepRow, row_for
from .run_status import RunStatus
from .summary_marker import SummaryMarker

INITIAL_ROWS = 6  # made at once; the rest follow, a few at a time
MAX_ROWS = 60


class _Content(QWidget):
    """Holds the rows, and draws a bar in the margin beside the selected one."""

    def __init__(self, selected: Callable[[], QWidget | None]) -> None:
        super().__init__()
        self._selected = selected

    def update_margin(self) -> None:
        box = self.layout()
        self.update(0, 0, box.contentsMargins().left() if box else 0, self.height())

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.update_margin()
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if row := self._selected():
            with QPainter(self) as painter:
                painter.fillRect(row.x() - 12, row.y(), 3, row.height(), colour("accent"))


class Transcript(QScrollArea):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self.rows: list[QWidget] = []
        self.first = 0  # the entry that the first row shows
        self._related_chats: list[ChatRow] = []
        self._selected = 0, ""
        # The view keeps this row this far below its top edge, or follows the end if there is none.
        self._anchor: QWidget | None = None
        self._offset = 0
        self._target: QWidget | None = None  # a part of the anchor row, to keep there in its place
        self._restoring_scroll = False
        self._cover = QRect()
        self.run_status = RunStatus(controller)
        self.summary = SummaryMarker(controller)
        self._column = column(self.summary, self.run_status, None, spacing=10)
        self._column.setSizeConstraints(
            QLayout.SizeConstraint.SetNoConstraint, QLayout.SizeConstraint.SetMinimumSize
        )
        self._content = _Content(self._selected_row)
        self._content.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._content.setLayout(self._column)
        self.setWidget(self._content)
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleName(tr("Chat"))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.latest = button(f"↓ {tr('Latest')}", self.show_end)
        self.latest.setParent(self)
        self._bar = self.verticalScrollBar()
        self._bar.rangeChanged.connect(self._restore_scroll)
        self._bar.valueChanged.connect(self._scrolled)
        self._fill_timer = QTimer(self, singleShot=True, interval=15)
        self._fill_timer.timeout.connect(self._fill)
        controller.chat_opened.connect(self._open)
        controller.updated.connect(self._updated)
        controller.chats_changed.connect(self._find_versions)
        controller.selected.connect(self._select)
        controller.entry_requested.connect(self.show_entry)
        self._open()
        self._find_versions()

    @property
    def _entries(self) -> list[Entry]:
        return self._controller.chat.history.main.entries

    def show_end(self) -> None:
        if not self._reaches_end:
            self._rebuild(len(self._entries))
        self._anchor_to(None)

    def show_entry(self, seq: int) -> None:
        """Scroll to the entry that holds this event."""
        if self._entries:
            self._anchor_to(self._row_at(self._index_of(seq)), self.viewport().height() // 6)

    def _row_at(self, index: int) -> QWidget:
        """Make an entry's row if need be. A row that shows nothing gives way to a neighbour."""
        if not 0 <= index - self.first < len(self.rows):
            self._rebuild(index + INITIAL_ROWS - 1)
        place = index - self.first
        nearest = [*self.rows[place:], *reversed(self.rows[:place])]
        return next((x for x in nearest if not _is_empty(x)), self.rows[place])

    def avoid_area(self, cover: QRect) -> None:
        """Add a bottom margin, so that the end of the chat can scroll above `cover`."""
        self._cover = cover
        self._set_margins()

    # The moving window

    def _open(self) -> None:
        self._selected, self._related_chats, self.run_status.streaming = (0, ""), [], False
        self._rebuild(len(self._entries))

    def _rebuild(self, end: int) -> None:
        self._anchor_to(None)
        while self.rows:
            self._drop(-1)
        end = min(end, len(self._entries))
        self.first = max(end - INITIAL_ROWS, 0)
        for index in range(self.first, end):
            self._add(index)
        self._window_moved()

    def _add(self, index: int) -> None:
        row = row_for(self._controller, self._entries[index], index)
        at_top = index < self.first
        self.first = min(self.first, index)
        self.rows.insert(0 if at_top else len(self.rows), row)
        self._column.insertWidget(0 if at_top else self._column.indexOf(self.run_status), row)
        if isinstance(row, MessageRow) and self._related_chats:
            row.show_versions(self._related_chats)
        if self._selected[1]:
            self._mark_selected(row)

    def _drop(self, place: int) -> None:
        row = self.rows.pop(place)
        self.first += place == 0
        self._column.removeWidget(row)
        row.hide()
        row.deleteLater()

    def _window_moved(self) -> None:
        self._reaches_end = self.first + len(self.rows) == len(self._entries)
        self.run_status.setVisible(self._reaches_end)
        self.run_status.refresh()
        self._place_summary()
        self._fill_timer.start()

    def _fill(self) -> None:
        """Keep a screen of rows on either side of the view, and drop those far from it."""
        if not self.isVisible():
            return
        screen = self.viewport().height()
        above, below = self._bar.value(), self._bar.maximum() - self._bar.value()
        shown = [row for row in self.rows[1:] if not _is_empty(row)] or self.rows
        if self._anchor and below < screen and not self._reaches_end:
            self._add(self.first + len(self.rows))
        elif above < screen and self.first:
            self._add(self.first - 1)
        elif len(self.rows) > MAX_ROWS and above > shown[0].y() + 2 * screen:
            self._drop(0)
        elif len(self.rows) > MAX_ROWS and shown[-1].y() > above + 3 * screen:
            self._drop(-1)
        else:
            return
        self._window_moved()
        flush_layouts()

    def _index_of(self, seq: int) -> int:
        return max(bisect(self._entries, seq, key=lambda entry: entry.seq) - 1, 0)

    # Keeping the scroll position

    def _anchor_to(
        self, row: QWidget | None, offset: int = 0, target: QWidget | None = None
    ) -> None:
        if self._anchor:
            self._anchor.removeEventFilter(self)
        self._anchor, self._offset, self._target = row, offset, target or row
        if row:
            row.installEventFilter(self)
        self._restore_scroll()

    def _restore_scroll(self) -> None:
        self._restoring_scroll = True
        self._bar.setValue(
            self._top_of(self._target) - self._offset if self._target else self._bar.maximum()
        )
        self._restoring_scroll = False
        self.latest.setVisible(self._bar.value() < self._bar.maximum() and bool(self._anchor))
        self._fill_timer.start()

    def _top_of(self, widget: QWidget) -> int:
        return widget.mapTo(self._content, QPoint()).y()

    def _scrolled(self, value: int) -> None:
        if self._restoring_scroll or not self.rows:
            return
        if self._reaches_end and value >= self._bar.maximum() - 4:
            self._anchor_to(None)
        else:
            shown = [x for x in self.rows if not _is_empty(x)] or self.rows
            row = next((x for x in shown if x.geometry().bottom() >= value), shown[-1])
            self._anchor_to(row, row.y() - value)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Move and watched is self._anchor:
            self._restore_scroll()
        return super().eventFilter(watched, event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Home:
            self.show_entry(0)
        elif event.key() == Qt.Key.Key_End:
            self.show_end()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._set_margins()
        self.latest.adjustSize()
        self.latest.move(
            (self.width() - self.latest.width()) // 2, self.height() - self.latest.height() - 8
        )
        super().resizeEvent(event)

    def showEvent(self, event: QShowEvent) -> None:
        self._fill_timer.start()

    def _set_margins(self) -> None:
        side = side_margin(self)  # the scroll bar comes out of the margin, so no text rewraps
        right = side - self.width() + self.viewport().width()
        mine = QRect(self.mapToGlobal(QPoint()), self.size())
        covered = mine.bottom() - self._cover.top() if mine.intersects(self._cover) else 0
        max_covered = max(self.height() - 2 * self.fontMetrics().height(), 0)
        self._column.setContentsMargins(side, 6, right, 12 + min(covered, max_covered))

    # Updates from the chat and the other panes

    def _updated(self, update: Update) -> None:
        history = self._controller.chat.history
        if isinstance(update, Delta):
            row = self._row_of(update.step)
            if row and row.step.number == update.step:
                row.stream(update)
                if not self.run_status.streaming:
                    self.run_status.streaming = True
                    self.run_status.refresh()
            return
        self.run_status.streaming &= isinstance(update, e.Configured)
        self._take_new_entries(follow=isinstance(update, e.UserMessage))
        match update:
            case e.Settled():  # it may bear out what a later answer claims
                changed: list[QWidget | None] = list(self.rows)
            case e.CallEvent():
                changed = [self._row_of(history.calls[update.call].step)]
            case e.ModelRequested() | e.ModelFailed() | e.ModelReplied():
                changed = [self._row_of(update.step)]
            case _:
                changed = list(self.rows[-3:])
        for row_changed in changed:
            if isinstance(row_changed, MessageRow | StepRow):
                row_changed.refresh()
        if isinstance(update, e.ModelReplied) and history.attachments:
            for each in self.rows:
                if isinstance(each, MessageRow):
                    each.show_attachments()
        self._window_moved()

    def _take_new_entries(self, follow: bool) -> None:
        end, total = self.first + len(self.rows), len(self._entries)
        if self._reaches_end and total - end <= INITIAL_ROWS:
            for index in range(end, total):
                self._add(index)
        elif follow or self._anchor is None:
            self._rebuild(total)
        if follow:
            self._anchor_to(None)

    def _top_step(self, number: int) -> Step:
        """A sub-agent's step is shown within the step that delegated to it."""
        history = self._controller.chat.history
        step = history.steps[number - 1]
        return history.step_of(history.calls[step.parent]) if step.parent else step

    def _row_of(self, number: int) -> StepRow | None:
        step = self._top_step(number)
        return next((x for x in self.rows[::-1] if isinstance(x, StepRow) and x.step is step), None)

    def _select(self, step: int, call: str) -> None:
        self._selected = step, call
        for each in self.rows:
            self._mark_selected(each)
        self._content.update_margin()
        if not 0 < step <= len(self._controller.chat.history.steps):
            return
        top = self._top_step(step)
        if top.status == "running" and self._anchor is None:
            return  # the view is following it
        first, start = self.first, self._controller.chat.history.main.compaction.start
        if self.summary.stands_for(top) and start:
            self._row_at(min(start, len(self._entries) - 1))
            row: QWidget = self.summary
        elif self._entries:
            row = self._row_at(self._index_of(top.seq))
        else:
            return
        calls = row.calls.rows if isinstance(row, StepRow) and row.calls else {}
        parent = self._controller.chat.history.steps[step - 1].parent
        target = calls.get(call or parent, row)
        if first != self.first or not self._is_in_view(target):
            self._anchor_to(row, self.viewport().height() // 6, target)

    def _is_in_view(self, widget: QWidget) -> bool:
        """Whether all of it can be seen or, if it is tall, its start and half a screen of it."""
        screen, top = self.viewport().height(), self._top_of(widget) - self._bar.value()
        return widget.isVisible() and 0 <= top <= screen - min(widget.height(), screen // 2)

    def _selected_row(self) -> QWidget | None:
        """A selected call has a frame of its own."""
        step, call = self._selected
        if call or not 0 < step <= len(self._controller.chat.history.steps):
            return None
        top = self._top_step(step)
        row = self.summary if self.summary.stands_for(top) else self._row_of(step)
        return row if row and row.isVisible() else None

    def _mark_selected(self, row: QWidget) -> None:
        if isinstance(row, StepRow) and row.calls:
            for id, call in row.calls.rows.items():
                call.set_selected(id == self._selected[1])

    def _find_versions(self) -> None:
        chats = self._controller.engine.chats()
        origins = {chat.origin for chat in chats}
        self._related_chats = [chat for chat in chats if chat.origin or chat.id in origins]
        if not any(chat.id == self._controller.chat.id for chat in self._related_chats):
            self._related_chats = []
        for row in self.rows:
            if isinstance(row, MessageRow):
                row.show_versions(self._related_chats)

    def _place_summary(self) -> None:
        compaction = self._controller.chat.history.main.compaction
        place = compaction.start - self.first
        shown = compaction.start > 0 and 0 <= place <= len(self.rows)
        self.summary.setVisible(shown)
        if shown:
            self.summary.refresh()
            if self._column.indexOf(self.summary) != place:
                self._column.removeWidget(self.summary)
                self._column.insertWidget(place, self.summary)


def _is_empty(row: QWidget) -> bool:
    return isinstance(row, StepRow) and row.empty
