"""The waterfall with its totals, filter and chart, and the details of the selected row.

It follows the live run until the person selects something.
"""

from time import time

from PySide6.QtCore import QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from ...base.language import tr
from ...inspection import Row
from ..shell.controller import Controller
from ..widgets.basic import button, column, label, row
from .charts import ContextChart
from .detail import Detail
from .row_model import RowModel
from .waterfall import Waterfall

MAX_WATERFALL_SHARE = 0.3  # of the pane's height


class Steps(QWidget):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self.chosen: Row | None = None
        self._following, self._emitting_selection = True, False
        self.totals = label(role="muted", wrap=True)
        self.search = QLineEdit(placeholderText=tr("Search steps"), clearButtonEnabled=True)
        self.search.setAccessibleName(tr("Search steps"))
        self.only = QComboBox()
        self.only.setAccessibleName(tr("Filter"))
        self.only.addItem(tr("All"), "all")
        self.only.addItem(tr("Requests"), "requests")
        self.only.addItem(tr("Tool calls"), "calls")
        self.only.addItem(tr("Problems"), "problems")
        self.latest = button(tr("Latest"), self._to_latest)
        self.waterfall = Waterfall(self._rows())
        self._no_matches = label(tr("No step matches."), "muted")
        self.chart, self.detail = ContextChart(), Detail(controller)
        search_row = row(self.search, self.only, self.latest, spacing=6)
        box = column(
            self.totals, search_row, self.waterfall, self._no_matches, self.chart, spacing=6
        )
        box.addWidget(self.detail, 1)
        self.setLayout(box)
        self._load_timer = QTimer(self, singleShot=True, interval=0)
        self._load_timer.timeout.connect(self._read_earlier)
        self._search_timer = QTimer(self, singleShot=True, interval=150)
        self._search_timer.timeout.connect(self._filter)
        self.search.textEdited.connect(self._typed)
        self.only.activated.connect(self._filter)
        self.waterfall.picked.connect(self._picked)
        self.chart.picked.connect(self._picked_step)

    def open_chat(self) -> None:
        self.chosen, self._following = None, True
        self._clear_filter()

    def follow(self) -> None:
        self._following = True

    def refresh(self) -> None:
        waterfall, rows = self.waterfall, self.waterfall.rows
        waterfall.read_later()
        if len(rows.rows) < waterfall.max_rows and not rows.timeline.complete:
            waterfall.read_earlier()
        self._draw(scroll=self._following)

    def select(self, step: int, call: str) -> None:
        """Select a step or one of its calls, wherever in the chat it is."""

        def wanted(row: Row) -> bool:
            if call:
                return row.call is not None and row.call.id == call
            return row.item is row.step and row.step.number == step

        if self._emitting_selection:
            return
        self.waterfall.read_later()
        if self.waterfall.rows.filtered and self.waterfall.rows.find(wanted) is None:
            self._clear_filter()
        rows = self.waterfall.rows
        while not (rows.timeline.complete or (rows.rows and rows.rows[0].step.number < step)):
            self.waterfall.read_earlier()
        if (at := rows.find(wanted)) is not None:
            self.chosen, self._following = rows.rows[at], False
            self._draw(scroll=True)

    def resizeEvent(self, event: QResizeEvent) -> None:
        fitting = self.height() * MAX_WATERFALL_SHARE / self.waterfall.row_height
        self.waterfall.max_rows = max(int(fitting), 4)
        self.waterfall.updateGeometry()

    def _rows(self) -> RowModel:
        history = self._controller.chat.history
        return RowModel(self, history, self.only.currentData(), self.search.text().strip())

    def _draw(self, *, scroll: bool) -> None:
        if not self.isVisible():
            return
        rows, last = self.waterfall.rows, self._latest()
        if self._following and last:
            self.chosen = last
        chosen = self.chosen
        at = rows.find(lambda row: row.item is chosen.item) if chosen else None
        self.waterfall.mark(at, scroll=scroll)
        if self._following:
            self.waterfall.keep_at_end()
        self.latest.setVisible(not self._following and len(rows.rows) > self.waterfall.max_rows)
        self.chart.show_steps(rows.history.steps, chosen.step if chosen else None)
        self.detail.setVisible(chosen is not None)
        if chosen:
            self.detail.show_row(chosen)
        self._draw_totals()

    def _draw_totals(self) -> None:
        rows = self.waterfall.rows
        self._no_matches.setVisible(rows.timeline.complete and not rows.rows)
        if rows.timeline.complete:
            self.totals.setText(rows.timeline.totals(time()).text())
        else:
            self.totals.setText(tr("{count:,} steps", count=len(rows.history.steps)) + " …")
            self._load_timer.start()

    def _latest(self) -> Row | None:
        """The last step or, in a paused chat, the call that is about to run."""
        rows = self.waterfall.rows
        if rows.history.status == "paused" and rows.history.open_calls and not rows.filtered:
            calls = rows.history.open_calls.values()
            call = next((each for each in calls if each.status == "queued"), None)
            if (at := rows.find(lambda row: row.item is call)) is not None:
                return rows.rows[at]
        at = rows.find(lambda row: row.item is row.step or rows.filtered)
        return None if at is None else rows.rows[at]

    def _read_earlier(self) -> None:
        if self.isVisible() and not self.waterfall.rows.timeline.complete:
            self.waterfall.read_earlier()
            self._draw_totals()

    def _typed(self) -> None:
        self._search_timer.start()

    def _filter(self) -> None:
        self.waterfall.show_rows(self._rows())
        self.refresh()

    def _clear_filter(self) -> None:
        self.search.clear()
        self.only.setCurrentIndex(0)
        self.waterfall.show_rows(self._rows())
        self.waterfall.read_later()

    def _to_latest(self) -> None:
        self.follow()
        self.waterfall.setFocus()
        self.refresh()

    def _picked(self, picked: Row) -> None:
        self.chosen, self._following = picked, False
        self._draw(scroll=False)
        if words := self.search.text().strip():
            self.detail.find_words(words)
        self._emitting_selection = (
            True  # ignore our own signal, which cannot name a message or an attempt
        )
        self._controller.selected.emit(picked.step.number, picked.call.id if picked.call else "")
        self._emitting_selection = False

    def _picked_step(self, number: int) -> None:
        self._controller.selected.emit(number, "")
