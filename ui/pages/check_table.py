"""The table of check results, with a row for each case and a column for each profile."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QMenu,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
)

from ...base.language import tr
from ...base.text import one_line
from ...checks import Case, Cell, Result, Trial, means, passes, rate
from ..widgets.basic import no_mnemonic, tooltip
from ..widgets.names import profile_name
from ..widgets.theme import colour

TONE = Qt.ItemDataRole.UserRole
LINES, PADDING, LINE_GAP = 3, 9, 3
MAX_IN_MENU = 30


class CheckTable(QTableWidget):
    run_chosen = Signal(object)  # a Result

    def __init__(self) -> None:
        super().__init__()
        self._trial: Trial | None = None
        self.setAccessibleName(tr("Checks"))
        self.setItemDelegate(_CellDelegate(self))
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.verticalHeader().hide()
        line = self.fontMetrics().height()
        self.verticalHeader().setDefaultSectionSize((line + LINE_GAP) * LINES + 2 * PADDING)
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        header.setMinimumSectionSize(line * 12)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._offer_runs)
        self.cellClicked.connect(self._choose)

    def show_cases(
        self, cases: Sequence[Case], profiles: Sequence[str], trial: Trial | None
    ) -> None:
        self._trial = trial
        self.setRowCount(len(cases) + bool(trial))
        self.setColumnCount(1 + len(profiles))
        self.setHorizontalHeaderLabels([tr("Case"), *map(profile_name, profiles)])
        for row, case in enumerate(cases):
            self._put(row, 0, [case.title, case.ask if case.name else "", _expectations(case)])
            for column in range(1, 1 + len(profiles)):
                self._show_cell(row, column)
        if trial:
            self._put(len(cases), 0, [tr("All cases"), tr("Figures are for one run, on average.")])
            self._show_totals(trial)

    def show_progress(self, cell: Cell) -> None:
        """Only what changed is set again, so a step of progress costs the same in any trial."""
        if trial := self._trial:
            column = trial.profiles.index(cell.profile)
            row = next(at for at, cells in enumerate(trial.rows) if cells[column] is cell)
            self._show_cell(row, column + 1)
            self._show_totals(trial)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._choose(self.currentRow(), self.currentColumn())
        else:
            super().keyPressEvent(event)

    def _cell(self, row: int, column: int) -> Cell | None:
        trial = self._trial
        inside = trial and 0 <= row < len(trial.rows) and column > 0
        return trial.rows[row][column - 1] if trial and inside else None

    def _show_cell(self, row: int, column: int) -> None:
        cell = self._cell(row, column)
        running = self._trial is not None and cell is self._trial.current
        if cell and (result := cell.run_to_show):
            reason = result.failure.reason if result.failure else ""
            self._put_results(row, column, cell.results, reason, running)
        elif running:
            self._put(row, column, [f"… {tr('running')}"], "accent")
        else:
            self._put(row, column, [tr("not run")], "muted")

    def _show_totals(self, trial: Trial) -> None:
        for column, profile in enumerate(trial.profiles, 1):
            if results := trial.results(profile):
                self._put_results(len(trial.rows), column, results)
            else:
                self._put(len(trial.rows), column, [tr("not run")], "muted")

    def _put_results(
        self, row: int, column: int, results: list[Result], reason: str = "", running: bool = False
    ) -> None:
        head = tr("{rate} passed", rate=rate(results)) + (f" · {tr('running')}" if running else "")
        tone = "good" if passes(results) == len(results) else "bad"
        self._put(row, column, [head, _costs(results), reason], tone)

    def _put(self, row: int, column: int, lines: list[str], tone: str = "text") -> None:
        item = QTableWidgetItem("\n".join(one_line(line, 300) for line in lines if line))
        item.setData(TONE, tone)
        item.setToolTip(tooltip("\n".join(line[:1000] for line in lines if line)))
        self.setItem(row, column, item)

    def _choose(self, row: int, column: int) -> None:
        if (cell := self._cell(row, column)) and cell.run_to_show:
            self.run_chosen.emit(cell.run_to_show)

    def _offer_runs(self, place: QPoint) -> None:
        cell = self._cell(self.currentRow(), self.currentColumn())
        if cell and cell.results:
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            runs = sorted(enumerate(cell.results, 1), key=lambda run: run[1].failure is None)
            for number, result in runs[:MAX_IN_MENU]:
                told = f"✕ {result.failure.reason}" if result.failure else f"✓ {_costs([result])}"
                text = no_mnemonic(one_line(f"{number}. {told}", 80))
                menu.addAction(text).triggered.connect(partial(self._chosen, result))
            menu.popup(self.viewport().mapToGlobal(place))

    def _chosen(self, result: Result, _checked: bool = False) -> None:
        self.run_chosen.emit(result)


class _CellDelegate(QStyledItemDelegate):
    """A first line in the cell's tone, and muted ones under it."""

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        painter.save()
        box, metrics = option.rect, option.fontMetrics
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(box, colour("selected"))
        painter.setPen(colour("border"))
        painter.drawLine(box.bottomLeft(), box.bottomRight())
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(colour("accent"))
            painter.drawRect(box.adjusted(0, 0, -1, -1))
        box = box.adjusted(PADDING + 3, PADDING, -PADDING, 0)
        for number, line in enumerate((index.data() or "").split("\n")):
            painter.setPen(colour("muted" if number else index.data(TONE) or "text"))
            text = metrics.elidedText(line, Qt.TextElideMode.ElideRight, box.width())
            painter.drawText(box.left(), box.top() + metrics.ascent(), text)
            box.translate(0, metrics.height() + LINE_GAP)
        painter.restore()


def _costs(results: Sequence[Result]) -> str:
    steps, tokens, time = means(results)
    if steps == "1":
        return tr("1 step · {tokens} tokens · {time}", tokens=tokens, time=time)
    return tr("{steps} steps · {tokens} tokens · {time}", steps=steps, tokens=tokens, time=time)


def _expectations(case: Case) -> str:
    tools = [] if case.calls is None else list(case.calls) or [tr("no tool")]
    texts = [f"“{text}”" for text in case.answer_contains]
    choices = " / ".join(f"“{text}”" for text in case.answer_contains_any)
    return " · ".join(filter(None, [*tools, *texts, choices]))
