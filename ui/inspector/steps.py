"""The list of steps with its totals, filter and time strip, and the details of the selected row.

It follows the live run until the user selects something. The side pane and the loop view each
arrange these parts in their own way.
"""

from collections.abc import Callable
from time import time

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QFont, QResizeEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QSizePolicy, QWidget

from ...base.language import tr
from ...inspection import Row
from ..shell.controller import Controller
from ..widgets.basic import ElidedLabel, button, column, label, row
from .detail import Detail
from .drawing import Drawing
from .pane_layout import lay_out_pane
from .row_model import RowModel
from .step_list import Band, StepList
from .time_strip import TimeStrip

MAX_LIST_SHARE = 0.45  # of the pane's height
MIN_ROWS_AT_FIRST = 30  # enough to fill the view; older rows follow
DETAIL_DELAY_MS = 20  # a long chat's list and details together would stall the window
MIN_STEPS_TO_SEARCH = 7  # a shorter chat is read at a glance, and keeps the room


class Steps(QWidget):
    picked = Signal(object)  # the user chose this Row
    drawn = Signal()

    def __init__(
        self,
        controller: Controller,
        lay_out: Callable[[Band], Drawing],
        headings: Callable[[QFont, int], Drawing] | None = None,
    ) -> None:
        super().__init__()
        self._controller = controller
        self.chosen: Row | None = None
        self.following = True
        self.totals = ElidedLabel(role="muted")
        self.search = QLineEdit(placeholderText=tr("Search steps"), clearButtonEnabled=True)
        self.search.setAccessibleName(tr("Search steps"))
        self.only = QComboBox()
        self.only.setAccessibleName(tr("Filter"))
        self.only.addItem(tr("All"), "all")
        self.only.addItem(tr("Requests"), "requests")
        self.only.addItem(tr("Tool calls"), "calls")
        self.only.addItem(tr("Problems"), "problems")
        self._search_row = QWidget()
        self._search_row.setLayout(row(self.search, self.only, spacing=6))
        self._search_wanted = self._scroll_wanted = False
        self.latest = button(tr("Latest"), self._to_latest)
        self.list = StepList(self._rows(), lay_out, headings)
        self.strip = TimeStrip()
        self._no_matches = label(tr("No step matches."), "muted")
        self.detail = Detail(controller)
        self._load_timer = QTimer(self, singleShot=True, interval=0)
        self._load_timer.timeout.connect(self._read_earlier)
        self._search_timer = QTimer(self, singleShot=True, interval=150)
        self._search_timer.timeout.connect(self._filter)
        self._is_opening = False
        self._detail_timer = QTimer(self, singleShot=True, interval=DETAIL_DELAY_MS)
        self._detail_timer.timeout.connect(lambda: self._draw(scroll=False))
        self.search.textEdited.connect(self._typed)
        self.only.activated.connect(self._filter)
        self.list.picked.connect(self._picked)
        self.list.opened.connect(self._opened)
        self.strip.moved.connect(self._moved)

    @property
    def is_drawing(self) -> bool:
        """Whether the list or the details of a chat that was just opened are still to come."""
        return self._is_opening or self._detail_timer.isActive()

    def open_chat(self) -> None:
        self.chosen, self.following, self._search_wanted = None, True, False
        self._is_opening = True
        self._clear_filter()
        self.strip.seek(None)

    def follow(self) -> None:
        self.following = True
        self.strip.seek(None)

    def refresh(self) -> None:
        rows, listed = self.list.rows, self._controller.listed.get(self._controller.chat.id, {})
        if listed != rows.listed:
            rows.listed = listed
            self.list.lay_out_again()
        self.list.read_later()
        if len(rows.rows) < MIN_ROWS_AT_FIRST and not rows.timeline.complete:
            self.list.read_earlier()
        self._draw(scroll=self.following)

    def show_progress(self) -> None:
        """Between events only the streamed text and the running bars change."""
        rows, chosen = self.list.rows, self.chosen
        self.list.read_later()
        if self.following:
            self.list.keep_at_end()
        self.strip.show_steps(rows.history, chosen.step if chosen else None)
        if chosen and self.detail.reader.isVisible():
            self.detail.show_row(chosen)

    def select(self, step: int, call: str) -> None:
        """Select a step or one of its calls, wherever in the chat it is."""

        def wanted(row: Row) -> bool:
            if call:
                return row.call is not None and row.call.id == call
            return row.item is row.step and row.step.number == step

        self.strip.seek(None)
        self.list.read_later()
        if self.list.rows.filtered and self.list.rows.find(wanted) is None:
            self._clear_filter()
        rows = self.list.rows
        while not (rows.timeline.complete or (rows.rows and rows.rows[0].step.number < step)):
            self.list.read_earlier()
        if (at := rows.find(wanted)) is not None:
            self.chosen, self.following = rows.rows[at], False
            if not rows.is_shown(at):
                rows.folded.discard(self.chosen.step.parent)
                self.list.show_moment(None)
            self._draw(scroll=True)

    def start_search(self) -> None:
        self._search_wanted = True
        self._search_row.show()
        self.search.setFocus()
        self.search.selectAll()

    def _rows(self) -> RowModel:
        words = self.search.text().strip()
        return RowModel(self, self._controller.chat, self.only.currentData(), words)

    def _draw(self, *, scroll: bool) -> None:
        self._scroll_wanted |= scroll  # it is kept until the list can be seen
        if not self.isVisible():
            return
        scroll, self._scroll_wanted = self._scroll_wanted, False
        rows = self.list.rows
        if self.following and (last := self._latest()):
            self.chosen = last
        chosen = self.chosen
        self.list.mark(self._place_of(chosen) if chosen else None, scroll=scroll)
        if self.following:
            self.list.keep_at_end()
        is_long = len(rows.history.steps) >= MIN_STEPS_TO_SEARCH
        self._search_row.setVisible(is_long or rows.filtered or self._search_wanted)
        self.latest.setVisible(rows.moment is not None or (is_long and not self.following))
        self.strip.show_steps(rows.history, chosen.step if chosen else None)
        self.detail.setVisible(chosen is not None)
        if self._is_opening and self.following and len(rows.history.steps) > MIN_ROWS_AT_FIRST:
            self._detail_timer.start()
        elif chosen:
            self.detail.show_row(chosen)
        self._is_opening = False
        self._draw_totals()
        self.drawn.emit()

    def _place_of(self, wanted: Row) -> int | None:
        rows, at = self.list.rows, self.list.currentIndex().row()
        if at >= 0 and rows.rows[at].item is wanted.item:  # a search of a long chat is slow
            return at
        return rows.find(lambda row: row.item is wanted.item)

    def _draw_totals(self) -> None:
        rows = self.list.rows
        self._no_matches.setVisible(rows.timeline.complete and not rows.rows)
        if rows.timeline.complete:
            self.totals.setText(rows.timeline.totals(time()).text())
            self.totals.setToolTip(self.totals.text())
        else:
            self.totals.setText(tr("{count:,} steps", count=len(rows.history.steps)) + " …")
            self._load_timer.start()

    def _latest(self) -> Row | None:
        """The last step or, in a paused chat, the call that is about to run."""
        rows = self.list.rows
        if rows.history.status == "paused" and rows.history.open_calls and not rows.filtered:
            calls = rows.history.open_calls.values()
            call = next((each for each in calls if each.status == "queued"), None)
            if (at := rows.find(lambda row: row.item is call)) is not None:
                return rows.rows[at]
        at = rows.find(lambda row: row.item is row.step or rows.filtered)
        return None if at is None else rows.rows[at]

    def _read_earlier(self) -> None:
        if self.isVisible() and not self.list.rows.timeline.complete:
            self.list.read_earlier()
            self._draw_totals()

    def _typed(self) -> None:
        self._search_timer.start()

    def _filter(self) -> None:
        self.strip.seek(None)
        self.list.show_rows(self._rows())
        self.refresh()

    def _clear_filter(self) -> None:
        self.search.clear()
        self.only.setCurrentIndex(0)
        self.list.show_rows(self._rows())
        self.list.read_later()

    def _to_latest(self) -> None:
        self.follow()
        self.list.setFocus()
        self.refresh()

    def _picked(self, picked: Row) -> None:
        self.chosen, self.following = picked, False
        self._draw(scroll=False)
        if words := self.search.text().strip():
            self.detail.find_words(words)
        self.picked.emit(picked)

    def _opened(self, opened: Row) -> None:
        """Decide on a call that waits, edit one that has not started, or go to the details."""
        if opened.call and opened.call.status == "waiting":
            self._controller.review_requested.emit(opened.call.id)
        elif opened.call and opened.call.status == "queued":
            self.detail.edit.click()
        else:
            self.focus_details()

    def focus_details(self) -> None:
        (self.detail.tabs if self.detail.tabs.isVisible() else self.detail.reader.text).setFocus()

    def _moved(self, moment: float | None) -> None:
        """Show that moment, and select what was under way then."""
        self.list.show_moment(moment)
        self.following = moment is None
        if moment is not None and (bar := self.strip.bar_at(moment)):
            item, rows = bar.call or bar.step, self.list.rows
            is_chosen = self.chosen is not None and self.chosen.item is item
            if not is_chosen and (at := rows.find(lambda row: row.item is item)) is not None:
                self.chosen = rows.rows[at]
        self._draw(scroll=False)
        self.list.keep_at_end()


class PaneSteps(Steps):
    """The side pane's arrangement. What is selected here is selected in the chat too."""

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, lay_out_pane)
        self._emitting_selection = False
        self.list.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        totals = row(self.totals, self.latest, spacing=6)
        totals.setStretch(0, 1)
        box = column(totals, self.strip, self._search_row, self.list, self._no_matches, spacing=5)
        box.addWidget(self.detail, 1)
        self.setLayout(box)
        self.picked.connect(self._tell_the_chat)

    def select(self, step: int, call: str) -> None:
        if not self._emitting_selection:  # our own signal cannot name a message or an attempt
            super().select(step, call)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.list.max_height = int(self.height() * MAX_LIST_SHARE)
        self.list.updateGeometry()

    def _tell_the_chat(self, picked: Row) -> None:
        self._emitting_selection = True
        self._controller.selected.emit(picked.step.number, picked.call.id if picked.call else "")
        self._emitting_selection = False
