"""How the replies to a step fall: a bar for each decision, with its variants under it."""

from dataclasses import dataclass, field

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
)

from ...base.invisible import reveal_invisible
from ...base.language import tr
from ...chats import StepReply
from ...inspection import content_of, decision_of, describe_replies, describe_variant, group_replies
from ..widgets.theme import colour

BAR, COUNT, REPLY, NOTE = range(4)
_SHARE, _COLOUR = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1


@dataclass
class Batch:
    """The tries from one press of the button."""

    times: int
    number: int
    title: str = ""
    replies: list[StepReply] = field(default_factory=list)


class _Row(QTreeWidgetItem):
    reply: StepReply
    is_group: bool


class _Bar(QStyledItemDelegate):
    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        super().paint(painter, option, index)
        if share := index.data(_SHARE):
            cell = QRectF(option.rect).adjusted(6, 0, -2, 0)
            bar = QRectF(cell.left(), cell.center().y() - 4, max(cell.width() * share, 4), 8)
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour(index.data(_COLOUR)))
            painter.drawRoundedRect(bar, 3, 3)
            painter.restore()


class ReplyTree(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "replies")
        self.setAccessibleName(tr("How the replies differ"))
        self.setColumnCount(4)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setAllColumnsShowFocus(True)
        self.setItemDelegateForColumn(BAR, _Bar(self))
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(BAR, QHeaderView.ResizeMode.Fixed)
        header.setSectionResizeMode(REPLY, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(BAR, self.fontMetrics().height() * 5)
        self._rows: list[_Row] = []

    @property
    def chosen(self) -> StepReply | None:
        item = self.currentItem()
        return item.reply if isinstance(item, _Row) else None

    def show_batches(self, batches: list[Batch], original: StepReply, *, keep_choice: bool) -> None:
        """The newest batch comes first. Its largest group is chosen, unless the choice is kept."""
        before, scrolled = self.currentItem(), self.verticalScrollBar().value()
        kept = (before.reply, before.is_group) if keep_choice and isinstance(before, _Row) else None
        self.blockSignals(True)
        self.clear()
        self._rows = []
        for batch in batches:
            self._add_heading(batch.title)
            for group in group_replies(batch.replies, decision_of):
                share, newest = len(group) / batch.times, batch is batches[0]
                self._add_row(describe_replies(group), group, original, share, newest)
                if len(variants := group_replies(group, content_of)) > 1:
                    for variant in variants:
                        text = f"    {describe_variant(variant[0], group)}"
                        self._add_row(text, variant, original, 0, newest)
        same = [row for row in self._rows if (row.reply, row.is_group) == kept]
        for row in (same or self._rows)[:1]:
            self.setCurrentItem(row)
        self.verticalScrollBar().setValue(scrolled if keep_choice else 0)
        self.blockSignals(False)

    def _add_heading(self, title: str) -> None:
        item, font = QTreeWidgetItem(self, [title]), self.font()
        font.setBold(True)
        item.setFont(0, font)
        item.setFirstColumnSpanned(True)
        item.setFlags(Qt.ItemFlag.ItemIsEnabled)

    def _add_row(
        self, text: str, replies: list[StepReply], original: StepReply, share: float, newest: bool
    ) -> None:
        """A variant has no `share`, and no bar."""
        first, note = replies[0], ""
        if all(content_of(each) == content_of(original) for each in replies):
            note = tr("same as the original")
        elif share and decision_of(first) == decision_of(original):
            note = tr("like the original")
        text = reveal_invisible(text)
        row = _Row(self, ["", str(len(replies)), text, note])
        row.reply, row.is_group = first, bool(share)
        row.setData(BAR, _SHARE, share)
        row.setData(BAR, _COLOUR, "bad" if first.error else "accent" if newest else "muted")
        row.setData(BAR, Qt.ItemDataRole.AccessibleTextRole, f"{len(replies)} × {text} {note}")
        row.setTextAlignment(COUNT, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        for column in (NOTE,) if share else (COUNT, REPLY, NOTE):
            row.setForeground(column, colour("muted"))
        self._rows.append(row)
