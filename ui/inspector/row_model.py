"""The timeline's rows for Qt: filtered, read a slice at a time, and diagnosed only when asked."""

from collections.abc import Callable
from time import time
from typing import Any, Literal

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
)

from ...inspection import Diagnosis, Row, Timeline, diagnose
from ...log import Attempt, History
from ..widgets.basic import tooltip

Index = QModelIndex | QPersistentModelIndex
RowFilter = Literal["all", "requests", "calls", "problems"]

_ROOT = QModelIndex()


class RowModel(QAbstractListModel):
    def __init__(self, parent: QObject, history: History, only: RowFilter, words: str) -> None:
        super().__init__(parent)
        self.history, self.timeline = history, Timeline(history)
        self.filtered = only != "all" or bool(words)
        self.rows: list[Row] = []
        self._only, self._words = only, words.lower()
        self._settled = 0  # the rows before this one stay as they are
        self._diagnosed: dict[int, list[Diagnosis]] = {}

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        """The delegate paints from `rows`. This is for screen readers and tooltips."""
        if role not in (Qt.ItemDataRole.AccessibleTextRole, Qt.ItemDataRole.ToolTipRole):
            return None
        row = self.rows[index.row()]
        titles = [each.title for each in self.diagnoses(row)]
        parts = dict.fromkeys([row.title, row.mark.word, row.time(time()), *titles])
        text = ", ".join(filter(None, parts))
        return tooltip(text) if role == Qt.ItemDataRole.ToolTipRole else text

    def diagnoses(self, row: Row) -> list[Diagnosis]:
        """Return the row's own diagnoses. A step's do not include those of its tool calls."""
        if row.item is not row.step and not row.call:
            return []
        if row.step.number not in self._diagnosed:
            self._diagnosed[row.step.number] = diagnose(self.history, row.step)
        about = row.call.id if row.call else ""
        return [each for each in self._diagnosed[row.step.number] if each.call == about]

    def find(self, wanted: Callable[[Row], bool]) -> int | None:
        return next((at for at in reversed(range(len(self.rows))) if wanted(self.rows[at])), None)

    def read_earlier(self) -> int:
        """Insert a batch of older rows at the top, and return their number."""
        if rows := list(filter(self._matches_filter, self.timeline.earlier())):
            self.beginInsertRows(_ROOT, 0, len(rows) - 1)
            self.rows[:0] = rows
            self._settled += len(rows)
            self.endInsertRows()
        return len(rows)

    def read_later(self) -> None:
        self._diagnosed.clear()
        settled, live = (list(filter(self._matches_filter, rows)) for rows in self.timeline.later())
        start, fresh = self._settled, settled + live
        pairs = enumerate(zip(self.rows[start:], fresh, strict=False))
        shared = min(len(self.rows) - start, len(fresh))
        same = next((at for at, (old, new) in pairs if old.item is not new.item), shared)
        if start + same < len(self.rows):
            self.beginRemoveRows(_ROOT, start + same, len(self.rows) - 1)
            del self.rows[start + same :]
            self.endRemoveRows()
        self.rows[start:] = fresh[:same]
        if same < len(fresh):
            self.beginInsertRows(_ROOT, start + same, start + len(fresh) - 1)
            self.rows += fresh[same:]
            self.endInsertRows()
        self._settled += len(settled)

    def _matches_filter(self, row: Row) -> bool:
        match self._only:
            case "requests":
                wanted = row.item is row.step or isinstance(row.item, Attempt)
            case "calls":
                wanted = row.call is not None
            case "problems":
                has_problem = row.mark.tone in ("bad", "warn") and row.mark.sign != "●"
                wanted = has_problem or bool(self.diagnoses(row))
            case _:
                wanted = True
        return wanted and (not self._words or row.contains(self._words))
