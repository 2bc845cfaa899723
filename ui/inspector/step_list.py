"""The list of steps, in the side pane and in the loop view. Only what is in sight is laid out.

Rows are drawn in bands of differing heights. The position is a band and a distance into it, so
the heights of the other bands need never be known.
"""

from collections.abc import Callable, Iterator
from time import perf_counter
from typing import NamedTuple

from PySide6.QtCore import QEvent, QModelIndex, QPoint, QPointF, QRect, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QFont,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QFrame, QTableView

from ...base.language import tr
from ...inspection import Row
from ..widgets.theme import colour
from .drawing import Drawing
from .row_model import Index, RowModel

SCROLL_UNITS_PER_ROW = 100
SCROLL_BAR_WIDTH = 10  # always left free, so that no text wraps anew when the bar appears
MAX_CACHED_BANDS = 200
LAYOUT_SECONDS = 0.003  # in one turn of the event loop
_Key = Qt.Key


class Band(NamedTuple):
    """What a layout is given to draw."""

    model: RowModel
    rows: list[Row]
    previous: Row | None  # the row above
    font: QFont
    width: int
    headings: Drawing | None


class Position(NamedTuple):
    row: int  # the first row of the band at the top
    offset: int  # how many pixels of that band are above the top


class StepList(QTableView):
    """It is a table for the sake of screen readers. The geometry and the painting are our own."""

    picked = Signal(object)  # the user chose this Row
    opened = Signal(object)  # the user pressed Enter on this Row, or clicked it twice

    def __init__(
        self,
        rows: RowModel,
        lay_out: Callable[[Band], Drawing],
        headings: Callable[[QFont, int], Drawing] | None = None,
    ) -> None:
        """`headings` stay at the top once the list has scrolled."""
        super().__init__()
        self.rows, self._lay_out, self._headings = rows, lay_out, headings
        self.max_height = 400
        self._top, self._moving_in_code = Position(0, 0), False
        self._stays_at_end = False  # through a resize, as when the pane grows to fit a new step
        self._drawings: dict[tuple[int, ...], tuple[Row, Drawing]] = {}
        self._heading_drawing: Drawing | None = None
        self._seen = 0, 0  # the history's length and revisions at the last reading
        self._jump_value = self._jump_progress = 0
        self._jump_timer = QTimer(self, singleShot=True, interval=0)
        self._jump_timer.timeout.connect(self._jump)
        self.setAccessibleName(tr("Steps"))
        self.setProperty("role", "steps")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setTabKeyNavigation(False)
        self.setAutoScroll(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalHeader().hide()
        self.verticalHeader().hide()
        for corner in self.findChildren(QAbstractButton):
            corner.hide()
        self.setModel(rows)

    def show_rows(self, rows: RowModel) -> None:
        old, selection, self.rows = self.rows, self.selectionModel(), rows
        self._top = Position(0, 0)
        self._drawings.clear()
        self._jump_timer.stop()
        self._moving_in_code = True
        self.setModel(rows)
        self._moving_in_code = False
        selection.deleteLater()
        old.deleteLater()

    def read_later(self) -> None:
        history = self.rows.history
        self._moving_in_code = True  # Qt moves the current row off one that is removed
        first_changed = self.rows.read_later()
        self._moving_in_code = False
        before, self._seen = self._seen, (history.length, history.revisions)
        if before[1] != history.revisions:
            first_changed = 0
        for key, (row, _) in list(self._drawings.items()):
            changed = before != self._seen and row.step.number >= first_changed
            if changed or row.step.status == "running":
                del self._drawings[key]
        self._show_from(self._top)
        self.updateGeometry()

    def read_earlier(self) -> None:
        """Load older rows without moving the visible ones."""
        added = self.rows.read_earlier()
        self._show_from(self._top._replace(row=self._top.row + added))
        self.updateGeometry()

    def show_moment(self, moment: float | None) -> None:
        """Show the steps as they stood at that time or, for None, as they stand."""
        self.rows.moment = moment
        self.lay_out_again()

    def toggle_fold(self, row: Row) -> None:
        if row.call and row.delegated:
            self.rows.folded ^= {row.call.id}
            self.lay_out_again()
            self.updateGeometry()

    def mark(self, at: int | None, *, scroll: bool) -> None:
        """Select a row without emitting `picked`."""
        index = QModelIndex() if at is None else self.rows.index(at)
        self._moving_in_code = True
        self.setCurrentIndex(index)
        self._moving_in_code = self._stays_at_end = False
        if scroll:
            self.scrollTo(index)

    def keep_at_end(self) -> None:
        """Show the last rows, as far as the selected one stays in sight."""
        self._show_from(self._end())
        self.scrollTo(self.currentIndex())
        self._stays_at_end = True

    # Geometry

    def sizeHint(self) -> QSize:
        height = 0
        for band in self._bands(len(self.rows.rows), -1):
            if (height := height + self._drawing(band).height) >= self.max_height:
                break
        return QSize(200, min(height, self.max_height))

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 0)

    def visualRect(self, index: Index) -> QRect:
        for band, drawing, top in self.in_sight():
            for area, row in drawing.targets if index.row() in band else ():
                if row.item is self.rows.rows[index.row()].item:
                    return area.translated(0, top).toRect()
        return QRect()

    def indexAt(self, point: QPoint) -> QModelIndex:
        for band, drawing, top in self.in_sight():
            for area, row in drawing.targets:
                if area.contains(point.x(), point.y() - top):
                    return self.rows.index(
                        next(x for x in band if self.rows.rows[x].item is row.item)
                    )
        return QModelIndex()

    def scrollTo(self, index: Index, hint: object = None) -> None:
        if not index.isValid() or not self.rows.is_shown(index.row()):
            return
        band, headings = self.rows.band(index.row()), self._heading()
        at_top = self._moved(Position(band.start, 0), -headings.height if headings else 0)
        below = self._drawing(band).height - self.viewport().height()
        at_bottom = self._moved(Position(band.start, 0), below)
        self._show_from(min(max(self._top, at_bottom), at_top))

    def updateGeometries(self) -> None:
        self._show_from(self._top)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        if not self._moving_in_code and not self._jump_timer.isActive():
            self._jump_value, self._stays_at_end = self.verticalScrollBar().value(), False
            self._jump_timer.start()

    def _jump(self) -> None:
        """Follow the scroll bar. A new screen is laid out over a few turns, then shown whole."""
        bar, deadline = self.verticalScrollBar(), perf_counter() + LAYOUT_SECONDS
        place = self._jump_value / SCROLL_UNITS_PER_ROW
        band = next(self._bands(int(place), -1), None)
        if band is None or self._jump_value >= bar.maximum():
            top = self._end()
        else:
            share = min((place - band.start) / len(band), 1)
            top = Position(band.start, int(share * self._drawing(band).height))
        for done, _ in enumerate(self.in_sight(top), 1):
            if done > self._jump_progress and perf_counter() > deadline:
                self._jump_progress = done
                self._jump_timer.start()
                return
        self._top, self._jump_progress = top, 0
        self.viewport().update()
        if bar.value() != self._jump_value:
            self.scrollContentsBy(0, 0)

    def _bands(self, at: int, direction: int) -> Iterator[range]:
        while (found := self.rows.next_shown(at, direction)) is not None:
            band = self.rows.band(found)
            yield band
            at = band.stop if direction > 0 else band.start - 1

    def in_sight(self, start: Position | None = None) -> Iterator[tuple[range, Drawing, int]]:
        """Each band on the screen, with its drawing and its top."""
        start = start or self._top
        top, height = -start.offset, self.viewport().height()
        for band in self._bands(start.row, 1):
            if top >= height:
                return
            yield band, (drawing := self._drawing(band)), top
            top += drawing.height

    def _moved(self, start: Position, pixels: int) -> Position:
        row, offset = start.row, start.offset + pixels
        if offset < 0:
            for band in self._bands(row - 1, -1):
                row, offset = band.start, offset + self._drawing(band).height
                if offset >= 0:
                    break
            return Position(row, max(offset, 0))
        for band in self._bands(row, 1):
            if offset < (height := self._drawing(band).height):
                return Position(band.start, offset)
            row, offset = band.stop, offset - height
        return Position(row, 0)

    def _end(self) -> Position:
        """The position at which the last band stands at the bottom."""
        return self._moved(Position(len(self.rows.rows), 0), -self.viewport().height())

    def _show_from(self, position: Position) -> None:
        end = self._end()
        self._top = min(self._moved(position, 0), end)
        bar, moving, self._moving_in_code = self.verticalScrollBar(), self._moving_in_code, True
        bar.setRange(0, self._bar_value(end))
        shown = (self.rows.next_shown(len(self.rows.rows), -1) or 0) + 1
        bar.setPageStep(max(shown * SCROLL_UNITS_PER_ROW - bar.maximum(), SCROLL_UNITS_PER_ROW))
        if not self._jump_timer.isActive():
            bar.setValue(self._bar_value(self._top))
        self._moving_in_code = moving
        self.viewport().update()

    def _bar_value(self, position: Position) -> int:
        if (band := next(self._bands(position.row, 1), None)) is None:
            return 0
        share = position.offset / self._drawing(band).height
        return round((band.start + share * len(band)) * SCROLL_UNITS_PER_ROW)

    # Drawing

    def _drawing(self, band: range) -> Drawing:
        rows = self.rows.rows
        previous = rows[band.start - 1] if band.start else None
        key = id(rows[band.start].item), len(band), id(previous and previous.item)
        if (entry := self._drawings.pop(key, None)) is None:
            shown = [rows[at] for at in band if self.rows.is_shown(at)]
            width = self.width() - SCROLL_BAR_WIDTH
            wanted = Band(self.rows, shown, previous, self.font(), width, self._heading())
            entry = shown[0], self._lay_out(wanted)
            if len(self._drawings) >= MAX_CACHED_BANDS:
                del self._drawings[next(iter(self._drawings))]  # the one unused for longest
        self._drawings[key] = entry
        return entry[1]

    def _heading(self) -> Drawing | None:
        if self._headings and not self._heading_drawing:
            self._heading_drawing = self._headings(self.font(), self.width() - SCROLL_BAR_WIDTH)
        return self._heading_drawing

    def lay_out_again(self) -> None:
        self._drawings.clear()
        self._heading_drawing = None
        self._show_from(self._top)

    def paintEvent(self, event: QPaintEvent) -> None:
        current = self.currentIndex()
        selected = self.rows.rows[current.row()] if current.isValid() else None
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            headings = self._heading() if self._top > (0, 0) else None
            for _, drawing, top in self.in_sight():
                painter.translate(0, top)
                drawing.paint(painter, selected, self.hasFocus())
                painter.translate(0, -top)
                if headings and drawing.has_headings and 0 <= top < 3 * headings.height:
                    headings = None  # they would stand there twice
            if headings:
                painter.fillRect(0, 0, self.width(), headings.height, colour("panel"))
                headings.paint(painter, None, False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._drawings.clear()
            self._heading_drawing = None
        if self._stays_at_end:
            self.keep_at_end()
        else:
            self._show_from(self._top)
            self.scrollTo(self.currentIndex())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.FontChange, QEvent.Type.StyleChange) and self.model():
            self.lay_out_again()
            self.updateGeometry()
        super().changeEvent(event)

    # The user's input

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        self.viewport().update()
        if not self._moving_in_code and current.isValid():
            self.picked.emit(self.rows.rows[current.row()])

    def moveCursor(self, action: QAbstractItemView.CursorAction, _: object) -> QModelIndex:
        """The keys are handled in `keyPressEvent`."""
        return self.currentIndex()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        at, key = self.currentIndex().row(), _Key(event.key())
        row = self.rows.rows[at] if at >= 0 else None
        if (wanted := self._row_for_key(key, at)) is not None:
            self.setCurrentIndex(self.rows.index(wanted))
            self.scrollTo(self.currentIndex())
        elif row and key in (_Key.Key_Return, _Key.Key_Enter):
            self.opened.emit(row)
        elif row and row.call and key in (_Key.Key_Space, _Key.Key_Left, _Key.Key_Right):
            if key != (_Key.Key_Left if row.call.id in self.rows.folded else _Key.Key_Right):
                self.toggle_fold(row)
        else:
            event.ignore()

    def _row_for_key(self, key: Qt.Key, at: int) -> int | None:
        rows, page = self.rows, max(sum(len(band) for band, _, _ in self.in_sight()) - 2, 1)
        last = rows.next_shown(len(rows.rows), -1) or 0
        match key:
            case _Key.Key_Down:
                return rows.next_shown(at + 1, 1)
            case _Key.Key_Up:
                return rows.next_shown(at - 1, -1)
            case _Key.Key_PageDown | _Key.Key_End:
                return rows.next_shown(last if key == _Key.Key_End else min(at + page, last), 1)
            case _Key.Key_PageUp | _Key.Key_Home:
                return rows.next_shown(0 if key == _Key.Key_Home else max(at - page, 0), -1)
        return None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if row := self._fold_at(event.position()):
            self.toggle_fold(row)
        if index.isValid():
            self.mark(index.row(), scroll=False)
            self.picked.emit(self.rows.rows[index.row()])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Dragging selects nothing."""

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """The press has done all."""

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if row := self._fold_at(event.position()):
            self.toggle_fold(row)
        elif index.isValid():
            self.opened.emit(self.rows.rows[index.row()])

    def wheelEvent(self, event: QWheelEvent) -> None:
        pixels = (
            event.pixelDelta().y() or event.angleDelta().y() * self.fontMetrics().height() // 30
        )
        self._stays_at_end = False
        self._show_from(self._moved(self._top, -pixels))

    def _fold_at(self, point: QPointF) -> Row | None:
        for _, drawing, top in self.in_sight():
            for area, row in drawing.folds:
                if area.contains(point.x(), point.y() - top):
                    return row
        return None
