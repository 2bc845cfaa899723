"""The waterfall. Only the visible rows are painted, and the time axis fits just those."""

from time import time

from PySide6.QtCore import QModelIndex, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QFrame,
    QHeaderView,
    QSizePolicy,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from ...base.language import tr
from ...inspection import Row, SpanKind, TimeAxis
from ...log import UserTurn
from ..widgets.theme import code_font, colour
from .row_model import Index, RowModel

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_NO_CLIP = Qt.TextFlag.TextDontClip
_BARS: dict[SpanKind, tuple[str, float]] = {
    "asking": ("accent", 0.35),
    "writing": ("accent", 1),
    "failed": ("bad", 1),
    "backoff": ("bad", 0.3),
    "tool": ("good", 1),
    "delegated": ("good", 0.35),
    "approval": ("amber", 1),
}


class Waterfall(QTableView):
    """A table of one column: unlike a list, it lays out none of the rows that it hides."""

    picked = Signal(object)  # the person chose this Row

    def __init__(self, rows: RowModel) -> None:
        super().__init__()
        self.axis, self.now = TimeAxis(()), 0.0
        self.max_rows, self.row_height = 10, self.fontMetrics().height() + 9
        self._selecting_in_code = False
        self.setAccessibleName(tr("Steps"))
        self.setProperty("role", "waterfall")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerItem)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setItemDelegate(_Painter(self))
        self.horizontalHeader().hide()
        self.horizontalHeader().setStretchLastSection(True)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.row_height)
        self.clicked.connect(self._pick)
        self.rows = rows
        self.setModel(rows)

    def show_rows(self, rows: RowModel) -> None:
        old, selection, self.rows = self.rows, self.selectionModel(), rows
        self.setModel(rows)
        selection.deleteLater()
        old.deleteLater()

    def read_later(self) -> None:
        self._selecting_in_code = True  # Qt moves the current row off one that is removed
        self.rows.read_later()
        self._selecting_in_code = False
        self.updateGeometry()
        self.viewport().update()

    def read_earlier(self) -> None:
        """Load older rows without moving the visible ones."""
        top = self.verticalScrollBar().value()
        added = self.rows.read_earlier()
        self.updateGeometry()
        self.updateGeometries()
        self.verticalScrollBar().setValue(top + added)

    def mark(self, at: int | None, *, scroll: bool) -> None:
        """Select a row without emitting `picked`."""
        index = QModelIndex() if at is None else self.rows.index(at)
        self._selecting_in_code = True
        self.setAutoScroll(False)
        self.setCurrentIndex(index)
        self.setAutoScroll(True)
        self._selecting_in_code = False
        if scroll:
            self.updateGeometries()
            self.scrollTo(index)

    def keep_at_end(self) -> None:
        """Show the last rows, as far as the selected one stays in sight."""
        self.verticalScrollBar().setValue(self.currentIndex().row())

    def sizeHint(self) -> QSize:
        count = min(len(self.rows.rows), self.max_rows)
        return QSize(200, count * self.row_height)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        if not self._selecting_in_code and current.isValid():
            self._pick(current)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self.viewport().update()  # the time axis depends on which rows are visible

    def paintEvent(self, event: QPaintEvent) -> None:
        top = max(self.rowAt(0), 0)
        visible = self.rows.rows[top : top + self.max_rows + 2]
        self.now = time()
        self.axis = TimeAxis(span for row in visible for span in row.spans(self.now))
        super().paintEvent(event)

    def _pick(self, index: Index) -> None:
        self.picked.emit(self.rows.rows[index.row()])


class _Painter(QStyledItemDelegate):
    def __init__(self, view: Waterfall) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view = self._view
        row, box = view.rows.rows[index.row()], QRectF(view.visualRect(index))
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if index.row() == view.currentIndex().row():
            painter.setPen(colour("accent") if view.hasFocus() else colour("selected"))
            painter.setBrush(colour("selected"))
            painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 7, 7)
        unit, width = view.fontMetrics().horizontalAdvance("0"), box.width()

        def cell(left: float, right: float) -> QRectF:
            return QRectF(box.left() + left, box.top(), right - left, box.height())

        painter.setFont(view.font())
        painter.setPen(colour(row.mark.tone))
        painter.drawText(cell(0, unit * 3), Qt.AlignmentFlag.AlignCenter, row.mark.sign)
        left, right = unit * (3 + 1.4 * row.depth), width - unit * 0.8
        if isinstance(row.item, UserTurn):
            self._name(painter, row, cell(left, right))
        else:
            tokens = unit * 6.7 * (width > unit * 42)  # a narrow pane keeps its room for the bars
            bars = max(width * 0.44, min(unit * 21, width * 0.54))
            self._name(painter, row, cell(left, bars - 4))
            self._bars(painter, row, cell(bars, right - tokens - unit * 7))
            painter.setPen(colour("muted"))
            spent = row.time(view.now)
            if view.fontMetrics().horizontalAdvance(spent) > unit * 7:  # a long word takes both
                tokens = 0
            painter.drawText(cell(bars, right - tokens), _RIGHT, spent)
            painter.drawText(
                cell(right - tokens, right), _RIGHT | _NO_CLIP, row.tokens * (tokens > 0)
            )
        painter.restore()

    def _name(self, painter: QPainter, row: Row, box: QRectF) -> None:
        view = self._view
        signs = " ✎" * row.edited + " ⚠" * bool(view.rows.diagnoses(row))
        room = box.width() - view.fontMetrics().horizontalAdvance(signs)
        font = code_font() if row.call else QFont(view.font())
        if row.item is row.step:
            font.setWeight(QFont.Weight.Medium)
        painter.setFont(font)
        painter.setPen(colour("text" if row.call or row.item is row.step else "muted"))
        name = painter.fontMetrics().elidedText(row.title, Qt.TextElideMode.ElideRight, int(room))
        painter.drawText(box, _LEFT, name)
        box.setLeft(box.left() + painter.fontMetrics().horizontalAdvance(name))
        painter.setFont(view.font())
        painter.setPen(colour("warn"))
        painter.drawText(box, _LEFT | _NO_CLIP, signs)

    def _bars(self, painter: QPainter, row: Row, box: QRectF) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        for span in row.spans(self._view.now):
            start, end = (box.left() + at * box.width() for at in self._view.axis.place(span))
            name, opacity = _BARS[span.kind]
            shade = colour(name)
            shade.setAlphaF(opacity)
            painter.setBrush(shade)
            painter.drawRoundedRect(
                QRectF(start, box.center().y() - 4, max(end - start, 3), 8), 2, 2
            )
