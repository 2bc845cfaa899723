"""The base of the Actions, Agents, Notes and Tools pages: a filtered list beside a details pane."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QFocusEvent, QPainter
from PySide6.QtWidgets import (
    QLayout,
    QLineEdit,
    QListView,
    QScrollArea,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from ...base.invisible import reveal_invisible
from ...base.language import tr
from ...base.text import one_line
from ..settings.status import Status
from ..widgets.basic import column, label, row
from ..widgets.theme import colour

T = TypeVar("T")
_Index = QModelIndex | QPersistentModelIndex
_Align = Qt.AlignmentFlag


@dataclass(frozen=True)
class Line:
    """The texts of one row."""

    title: str
    detail: str = ""
    state: str = ""
    tone: str = "muted"


class ListPage(QWidget, Generic[T]):
    chosen_changed = Signal()

    def __init__(
        self,
        title: str,
        empty: str,
        key: Callable[[T], object],
        line: Callable[[T], Line],
    ) -> None:
        super().__init__()
        self._key, self._nothing_yet = key, empty
        self._all: Sequence[T] = ()
        self._rows = _RowModel(line)
        self.filter = QLineEdit(placeholderText=tr("Filter"), clearButtonEnabled=True)
        self.filter.setAccessibleName(tr("Filter"))
        self.filter.textChanged.connect(self._apply_filter)
        self.view = QListView(uniformItemSizes=True)
        self.view.setProperty("role", "listing")
        self.view.setAccessibleName(title)
        self.view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.view.setModel(self._rows)
        self.view.setItemDelegate(_RowDelegate(self._rows, self.view))
        self.view.selectionModel().currentChanged.connect(self.chosen_changed)
        self.empty = label(tr("Loading…"), "muted", wrap=True)
        self.empty.setAlignment(_Align.AlignCenter)
        self.details = QScrollArea(widgetResizable=True)
        self.details.setProperty("role", "card")
        self.details.viewport().setAutoFillBackground(False)
        self.details.hide()
        self.head = row(label(title, "heading"), None)
        self.status = Status()
        body = row(column(self.filter, self.view), self.details, self.empty, spacing=16)
        for index, share in enumerate((2, 3, 3)):
            body.setStretch(index, share)
        page = column(self.head, self.status, body, spacing=10)
        page.setContentsMargins(24, 12, 24, 18)
        page.setStretch(2, 1)
        self.setLayout(page)

    @property
    def shown(self) -> Sequence[T]:
        return self._rows.items

    @property
    def chosen(self) -> T | None:
        index = self.view.currentIndex()
        return self.shown[index.row()] if index.isValid() else None

    def focusInEvent(self, event: QFocusEvent) -> None:
        if self._all:  # otherwise the filter is hidden, and the page keeps the focus
            self.filter.setFocus()

    def choose(self, key: object) -> None:
        keys = [self._key(item) for item in self.shown]
        self.view.setCurrentIndex(self._rows.index(keys.index(key) if key in keys else 0))

    def set_items(self, items: Sequence[T]) -> None:
        self._all = items
        scrolled = self.view.verticalScrollBar().value()
        self._apply_filter()
        self.view.verticalScrollBar().setValue(scrolled)

    def show_details(self, content: QLayout) -> None:
        holder = QWidget()
        content.setContentsMargins(16, 14, 16, 14)
        holder.setLayout(content)
        if old := self.details.takeWidget():
            old.deleteLater()  # one of its own buttons may have led here
        self.details.setWidget(holder)
        holder.setAutoFillBackground(False)

    def search_text(self, item: T) -> str:
        """The text of a row that the filter looks in."""
        line = self._rows.line(item)
        return f"{line.title} {line.detail} {line.state}"

    def _apply_filter(self) -> None:
        words, before = self.filter.text().casefold().split(), self.chosen

        def fits(item: T) -> bool:
            text = self.search_text(item).casefold()
            return all(word in text for word in words)

        self._rows.replace(list(filter(fits, self._all)) if words else self._all)
        self.empty.setText(tr("Nothing matches the filter.") if self._all else self._nothing_yet)
        self.empty.setVisible(not self.shown)
        self.details.setVisible(bool(self.shown))
        self.filter.setVisible(bool(self._all))
        if self._all and self.hasFocus():
            self.filter.setFocus()
        self.view.setVisible(bool(self._all))
        self.choose(None if before is None else self._key(before))


class _RowModel(QAbstractListModel):
    def __init__(self, line: Callable[[Any], Line]) -> None:
        super().__init__()
        self.line = line
        self.items: Sequence[Any] = ()

    def replace(self, items: Sequence[Any]) -> None:
        self.beginResetModel()
        self.items = items
        self.endResetModel()

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.items)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
            line = self.line(self.items[index.row()])
            return f"{line.title}, {line.state}, {line.detail}"
        return None


class _RowDelegate(QStyledItemDelegate):
    def __init__(self, rows: _RowModel, view: QListView) -> None:
        super().__init__(view)
        self._rows, self._view = rows, view

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        return QSize(100, option.fontMetrics.height() * 2 + 18)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        line, metrics = self._rows.line(self._rows.items[index.row()]), option.fontMetrics
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(colour("accent" if self._view.hasFocus() else "selected"))
            painter.setBrush(colour("selected"))
            painter.drawRoundedRect(option.rect.toRectF().adjusted(0.5, 1.5, -0.5, -1.5), 7, 7)
        box = option.rect.adjusted(10, 7, -10, -7)
        taken = metrics.horizontalAdvance(line.state) + 8
        for text, tone, width, place in (
            (line.title, "text", box.width() - taken, _Align.AlignTop),
            (line.state, line.tone, taken, _Align.AlignTop | _Align.AlignRight),
            (line.detail, "muted", box.width(), _Align.AlignBottom),
        ):
            shown = reveal_invisible(one_line(text, 200))
            painter.setPen(colour(tone))
            painter.drawText(
                box, place, metrics.elidedText(shown, Qt.TextElideMode.ElideRight, width)
            )
        painter.restore()
