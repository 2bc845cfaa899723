"""The list of chats or search results. Rows are painted, so a long list stays fast."""

from datetime import date
from typing import TYPE_CHECKING

from PySide6.QtCore import (
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QSize,
    QStringListModel,
    Qt,
    QTimer,
)
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QPainter, QShowEvent
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from ...base.language import tr
from ...base.text import one_line
from ...chats import LiveChat
from ...inspection import status_mark
from ..shell.controller import Controller
from ..widgets.theme import colour
from . import chat_menu
from .chat_list_lines import Line, lines_for

if TYPE_CHECKING:
    from ...search.searcher import Hit

Index = QModelIndex | QPersistentModelIndex
_MIDDLE = Qt.AlignmentFlag.AlignVCenter


class ChatList(QListView):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.controller = controller
        self.lines: list[Line] = []
        self.hits: list[Hit] | None = None
        self._menu_position = QPoint()
        self._unfolded: set[str] = set()
        self._names = QStringListModel(self)  # for screen readers, and for typing to find
        self.setModel(self._names)
        self.setItemDelegate(_Painter(self))
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName(tr("Chats"))
        self._refresh_timer = QTimer(self, singleShot=True, interval=60)
        self._refresh_timer.timeout.connect(self.refresh)
        controller.chats_changed.connect(self._refresh_soon)
        controller.listed_changed.connect(self._refresh_soon)
        controller.chat_opened.connect(self._unfold_current)
        self._unfold_current()

    def show_hits(self, hits: list["Hit"] | None) -> None:
        self.hits = hits
        self.refresh()
        self.scrollToTop()

    def refresh(self) -> None:
        chats = self.controller.engine.chats()
        if self.hits is None:
            changes = {id: sum(calls.values()) for id, calls in self.controller.listed.items()}
            lines = lines_for(chats, self._unfolded, date.today(), changes)
            lines = lines or [Line(tr("No chats yet"))]
        else:
            existing = {chat.id for chat in chats}
            found = (hit for hit in self.hits if hit.chat in existing)
            lines = [Line(x.title, x.chat, passage=one_line(x.text, 200), seq=x.seq) for x in found]
            lines = lines or [Line(tr("No chat matches"))]
        if lines != self.lines:
            current, scrolled = (
                self._line(self.currentIndex()).chat,
                self.verticalScrollBar().value(),
            )
            self.lines = lines
            self._names.setStringList([_accessible_text(line) for line in lines])
            self._make_current(current or self.controller.chat.id)
            self.doItemsLayout()
            self.verticalScrollBar().setValue(scrolled)
        self.viewport().update()

    def open_neighbour(self, by: int) -> None:
        self.refresh()
        chats = [line for line in self.lines if line.chat]
        ids = [line.chat for line in chats]
        current = self.controller.opening or self.controller.chat.id
        place = ids.index(current) + by if current in ids else 0
        if chats:
            self.open(chats[place % len(chats)])

    def open(self, line: Line) -> None:
        if line.chat:
            self._make_current(line.chat)
            self.controller.open_at_entry(line.chat, line.seq)
            self.viewport().update()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh_soon()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        line = self._line(self.indexAt(event.position().toPoint()))
        if event.button() != Qt.MouseButton.LeftButton:
            return
        if line.forks and event.position().x() > self.viewport().width() - 44:
            self._fold(line, not line.unfolded)
        else:
            self.open(line)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        line, key = self._line(self.currentIndex()), event.key()
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.open(line)
        elif key in (Qt.Key.Key_Left, Qt.Key.Key_Right) and line.forks:
            self._fold(line, key == Qt.Key.Key_Right)
        elif key == Qt.Key.Key_F2 and line.chat:
            self.controller.with_chat(line.chat, self._rename)
        elif key == Qt.Key.Key_Delete and line.chat:
            self.controller.with_chat(line.chat, self._delete)
        else:
            super().keyPressEvent(event)
            at = self.currentIndex().row()
            if not self._line(self.currentIndex()).chat and len(self.lines) > 1:  # a heading
                self.setCurrentIndex(
                    self._names.index(at - 1 if key == Qt.Key.Key_Up and at else at + 1)
                )

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_key = event.reason() == QContextMenuEvent.Reason.Keyboard
        if id := self._line(self.currentIndex() if by_key else self.indexAt(event.pos())).chat:
            self._menu_position = event.globalPos()
            self.controller.with_chat(id, self._show_menu)

    def _rename(self, chat: LiveChat) -> None:
        chat_menu.rename(self, chat)

    def _delete(self, chat: LiveChat) -> None:
        chat_menu.delete(self, self.controller, chat)

    def _show_menu(self, chat: LiveChat) -> None:
        chat_menu.chat_menu(self, self.controller, chat).popup(self._menu_position)

    def _line(self, index: Index) -> Line:
        return self.lines[index.row()] if index.isValid() else Line("")

    def _make_current(self, chat: str) -> None:
        at = next((at for at, line in enumerate(self.lines) if line.chat == chat), 1)
        self.setCurrentIndex(self._names.index(at))

    def _refresh_soon(self) -> None:
        if self.isVisible() and not self._refresh_timer.isActive():
            self._refresh_timer.start()

    def _unfold_current(self) -> None:
        inherited = self.controller.chat.history.inherited
        if inherited and inherited.origin:
            self._unfolded.add(self.controller.chat.id)

    def _fold(self, line: Line, unfolded: bool) -> None:
        at = self.lines.index(line)
        family = {each.chat for each in self.lines[at : at + 1 + line.forks * line.unfolded]}
        self._unfolded = self._unfolded | family if unfolded else self._unfolded - family
        self.refresh()


def _accessible_text(line: Line) -> str:
    return (
        line.text if line.status == "answered" else f"{line.text}, {status_mark(line.status).word}"
    )


class _Painter(QStyledItemDelegate):
    def __init__(self, view: ChatList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        lines = 1 if self._view.hits is None else 2
        return QSize(0, self._view.fontMetrics().height() * lines + 16)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        line, box = self._view.lines[index.row()], option.rect.adjusted(0, 1, 0, -1)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if line.chat:
            self._paint_chat(painter, option, line, box)
        else:
            font = painter.font()
            font.setPointSizeF(font.pointSizeF() * 0.88)
            painter.setFont(font)
            _draw_text(painter, box.adjusted(10, 8, 0, 0), line.text, "muted")
        painter.restore()

    def _paint_chat(
        self, painter: QPainter, option: QStyleOptionViewItem, line: Line, box: QRect
    ) -> None:
        controller = self._view.controller
        visible = line.chat == (controller.opening or controller.chat.id)
        hovered = option.state & QStyle.StateFlag.State_MouseOver
        focused = option.state & QStyle.StateFlag.State_HasFocus
        painter.setBrush(colour("selected" if visible else "hover" if hovered else "panel"))
        painter.setPen(colour("accent") if focused else painter.brush().color())
        painter.drawRoundedRect(box.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 7, 7)
        box = box.adjusted(22 if line.is_fork else 10, 0, -8, 0)
        for text, tone in _marks(line):
            painter.setPen(colour(tone))
            painter.drawText(box, _MIDDLE | Qt.AlignmentFlag.AlignRight, text)
            box.setRight(box.right() - painter.fontMetrics().horizontalAdvance(text) - 8)
        if line.passage:
            half = box.height() // 2 - 4
            _draw_text(painter, box.adjusted(0, half, 0, 0), line.passage, "muted")
            box = box.adjusted(0, 0, 0, -half)
        text = f"↳ {line.text}" if line.is_fork else line.text
        _draw_text(painter, box, text, "muted" if line.is_fork and not visible else "text")


def _marks(line: Line) -> list[tuple[str, str]]:
    """Return the marks at the end of a row, from right to left."""
    marks = [(f"{'▾' if line.unfolded else '▸'} {line.forks}", "muted")] if line.forks else []
    if line.waiting:
        marks.append((f"● {line.waiting}", "warn"))
    elif line.status != "answered":
        marks.append((status_mark(line.status).sign, status_mark(line.status).tone))
    return marks


def _draw_text(painter: QPainter, box: QRect, text: str, tone: str) -> None:
    painter.setPen(colour(tone))
    fitting = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, box.width())
    painter.drawText(box, _MIDDLE, fitting)
