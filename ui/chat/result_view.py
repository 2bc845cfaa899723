"""A query's result under its call: the table, its chart, its notes and its SQL."""

from pathlib import Path

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    QStandardPaths,
    Qt,
    QTimer,
)
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFileDialog, QFrame, QPushButton, QSizePolicy, QTableView

from ...base.atomic import save_as
from ...base.errors import StepglassError
from ...base.invisible import reveal_invisible
from ...base.language import tr
from ...base.text import one_line
from ...base.threads import in_thread
from ...inspection import ShownTable, chart_of
from ..shell.controller import Controller
from ..widgets.basic import button, column, label, row, tooltip
from ..widgets.file_dialogs import FileDialog
from ..widgets.theme import code_font
from .result_chart import ResultChart

VISIBLE_ROWS = 8
MEASURED_CELLS = 200
MAX_COLUMN_LINES = 16  # a column's width, in heights of a line
CELL_PADDING = 12  # as in tables.qss

Index = QModelIndex | QPersistentModelIndex
_Role, _Align = Qt.ItemDataRole, Qt.AlignmentFlag
_ROOT = QModelIndex()


class ResultModel(QAbstractTableModel):
    def __init__(self, table: ShownTable, parent: QTableView) -> None:
        super().__init__(parent)
        self._table, self._names = table, table.names

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._table.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._names)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> object:
        if role == _Role.DisplayRole:
            return one_line(self._table.cell(index.row(), index.column()), 200)
        if role == _Role.ToolTipRole:
            text = self._table.cell(index.row(), index.column())
            return tooltip(text[:2000]) if len(text) > 15 else None
        return self._alignment(index.column()) if role == _Role.TextAlignmentRole else None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole
    ) -> object:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role in (_Role.DisplayRole, _Role.ToolTipRole):
            name = one_line(reveal_invisible(self._names[section]), 200)
            return name if role == _Role.DisplayRole else tooltip(name)
        return self._alignment(section) if role == _Role.TextAlignmentRole else None

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        side = _Align.AlignRight if self._table.is_number(column) else _Align.AlignLeft
        return side | _Align.AlignVCenter


class ResultGrid(QTableView):
    """As high as its first rows. The columns share the width, and scroll if they need more."""

    def __init__(self, table: ShownTable) -> None:
        super().__init__()
        self._table = table
        self.setModel(ResultModel(table, self))
        self.setAccessibleName(tr("Result"))
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.verticalHeader().hide()
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)
        self._row_height = self.fontMetrics().height() + 13
        self.verticalHeader().setDefaultSectionSize(self._row_height)
        self.horizontalHeader().setFixedHeight(self._row_height)
        self._widths = [self._needed_width(at) for at in range(len(table.names))]
        self._scrolls_across = False

    def sizeHint(self) -> QSize:
        rows = min(len(self._table.rows), VISIBLE_ROWS)
        bar = self.horizontalScrollBar().sizeHint().height()
        width = sum(self._widths) + bar * (len(self._table.rows) > rows)
        return QSize(width, (rows + 1) * self._row_height + bar * self._scrolls_across)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.sizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        # Beside a chart, a few rows spread over its height.
        share = self.height() // (len(self._table.rows) + 1)
        height = min(max(share, self._row_height), self._row_height * 3 // 2)
        self.verticalHeader().setDefaultSectionSize(height)
        spare = self.viewport().width() - sum(self._widths)
        for at, width in enumerate(self._widths):
            self.setColumnWidth(at, width + max(spare + at, 0) // len(self._widths) * (spare > 0))
        if self._scrolls_across != (spare < 0):
            self._scrolls_across = spare < 0
            self.updateGeometry()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.matches(QKeySequence.StandardKey.Copy):
            return super().keyPressEvent(event)
        chosen = self.selectionModel().selection()
        spans = [chosen.at(at) for at in range(chosen.count())]
        rows = sorted({at for span in spans for at in range(span.top(), span.bottom() + 1)})
        columns = sorted({at for span in spans for at in range(span.left(), span.right() + 1)})
        text = self._table.for_clipboard(rows, columns, header=False)
        return QGuiApplication.clipboard().setText(text.removesuffix("\n"))

    def _needed_width(self, at: int) -> int:
        table, metrics = self._table, self.fontMetrics()
        count = min(len(table.rows), max(MEASURED_CELLS // len(table.stored.columns), 1))
        rows = [*range(count)]
        if table.is_number(at) and table.rows:  # a number must never be cut short
            rows.append(max(range(len(table.rows)), key=lambda row: len(table.rows[row][at])))
        texts = [table.stored.columns[at].name, *(table.cell(row, at) for row in rows)]
        widest = max(metrics.horizontalAdvance(text[:80]) for text in texts)
        return min(widest, metrics.height() * MAX_COLUMN_LINES) + CELL_PADDING * 2 + 4


class ResultView(QFrame):
    def __init__(self, controller: Controller, table: ShownTable) -> None:
        super().__init__()
        self._controller, self._table = controller, table
        self.grid, self.chart = ResultGrid(table), None
        self._beside = row(self.grid, spacing=0)
        notes = [*table.stored.notes]
        if chart := chart_of(table):
            self.chart = ResultChart(chart)
            self._beside.addWidget(self.chart)
            notes += filter(None, [chart.note])
        self.sql = label(reveal_invisible(table.stored.sql), "result-sql", wrap=True)
        self.sql.setFont(code_font())
        self.sql.hide()
        self.notes = label(reveal_invisible("\n".join(notes)), "result-notes", wrap=True)
        for text in (self.sql, self.notes):  # a long word must not widen the chat
            text.setMinimumWidth(1)
        if not notes:
            self.notes.hide()
        layout = column(self.sql, self._beside, self.notes, spacing=0)
        layout.setContentsMargins(0, 0, 0, 0 if notes else 4)
        self.setLayout(layout)

    def buttons(self) -> list[QPushButton]:
        """For the row of the call."""
        sql = button("SQL", lambda: self.sql.setVisible(self.sql.isHidden()), "link")
        copy = button(tr("Copy"), lambda: self._copy(copy), "link")
        return [sql, copy, button(tr("Save…"), self._choose_file, "link")]

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The chart goes below a table that leaves it no room."""
        if self.chart:
            needed = self.grid.sizeHint().width()
            fits = needed + self.chart.sizeHint().width() * 0.8 <= self.width()
            direction = QBoxLayout.Direction
            self._beside.setDirection(direction.LeftToRight if fits else direction.TopToBottom)
            share = max(needed * 100 // max(self.width(), 1) + 1, 45)
            self._beside.setStretch(0, share * fits)
            self._beside.setStretch(1, (100 - share) * fits)

    def _copy(self, pressed: QPushButton) -> None:
        rows, columns = range(len(self._table.rows)), range(len(self._table.names))
        QGuiApplication.clipboard().setText(self._table.for_clipboard(rows, columns, header=True))
        pressed.setText(tr("Copied"))
        QTimer.singleShot(1200, pressed, lambda: pressed.setText(tr("Copy")))

    def _choose_file(self) -> None:
        stored, title = self._table.stored, tr("Save the table")
        if stored.rows < stored.total_rows:
            title = tr("Save the first {count:,} rows", count=stored.rows)
        folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
        dialog = FileDialog(self.window(), title, folder, "Excel (*.xlsx);;CSV (*.csv)")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix("xlsx")
        dialog.selectFile(tr("Result"))
        dialog.filterSelected.connect(
            lambda chosen: dialog.setDefaultSuffix("csv" if "csv" in chosen else "xlsx")
        )
        controller, table = self._controller, self._table
        dialog.fileSelected.connect(
            lambda name: controller.spawn(in_thread(save, table, Path(name)))
        )
        dialog.open()


def save(table: ShownTable, path: Path) -> None:
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise StepglassError(tr("A table is saved as .xlsx or .csv. Change the end of the path."))
    save_as(path, table.file_bytes(is_workbook=path.suffix.lower() == ".xlsx"))
