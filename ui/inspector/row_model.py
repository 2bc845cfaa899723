"""The timeline's rows for Qt: filtered, read a slice at a time, and diagnosed only when asked."""

from bisect import bisect_right
from collections.abc import Callable
from typing import Any, Literal

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
)

from ...base.language import tr
from ...chats import LiveChat
from ...inspection import (
    Act,
    Diagnosis,
    Observe,
    Row,
    Think,
    Timeline,
    act,
    as_listed,
    call_as_of,
    diagnose,
    exists_at,
    observe,
    retry_text,
    step_as_of,
    think,
)
from ...log import Attempt, Call, Step

Index = QModelIndex | QPersistentModelIndex
RowFilter = Literal["all", "requests", "calls", "problems"]

STREAMED_PIECES = 1000  # only the end of a stream is shown, and a long one is slow to join
_ROOT = QModelIndex()


class RowModel(QAbstractListModel):
    def __init__(self, parent: QObject, chat: LiveChat, only: RowFilter, words: str) -> None:
        super().__init__(parent)
        self._chat, self.history, self.timeline = chat, chat.history, Timeline(chat.history)
        self.folded: set[str] = set()  # the calls whose sub-agent's steps are hidden
        self.moment: float | None = None  # in a replay, the time that is shown
        self.listed: dict[str, int] = {}  # as in the controller
        self.filtered = only != "all" or bool(words)
        self.rows: list[Row] = []
        self._only, self._words = only, words.lower()
        self._settled = 0  # the rows before this one stay as they are
        self._diagnosed: dict[int, list[Diagnosis]] = {}

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        """The view paints from `rows`. This is the same content for screen readers."""
        if role != Qt.ItemDataRole.AccessibleTextRole:
            return None
        row = self.rows[index.row()]
        parts = [row.title]
        if call := row.call:
            asked, found = self.act_and_observe(call)
            parts = [tr("Act"), *parts, *(f"{a.name} {a.value}" for a in asked.arguments)]
            parts += [asked.decision, tr("Observe"), found.mark.word, found.text, found.facts]
            parts += [tr("folded")] if call.id in self.folded else []
        elif isinstance(row.item, Attempt):
            parts.append(retry_text(row.item))
        elif row.item is row.step:
            said = self.think(row.step)
            parts += [tr("Think"), said.reasoning, said.text, said.remark, said.added, said.facts]
        return ", ".join(filter(None, [*parts, *(each.title for each in self.diagnoses(row))]))

    def think(self, step: Step) -> Think:
        if self.moment is None and step.status == "running":
            return think(step, self._chat.partial_reply(step.number, STREAMED_PIECES))
        return think(step_as_of(step, self.moment))

    def act_and_observe(self, call: Call) -> tuple[Act, Observe]:
        then = self.as_shown(call)
        return act(then), observe(then)

    def as_shown(self, call: Call) -> Call:
        now = self.moment is None
        return as_listed(call, self.listed) if now else call_as_of(call, self.moment)

    def is_shown(self, at: int) -> bool:
        row = self.rows[at]
        in_time = self.moment is None or exists_at(row, self.moment)
        return in_time and row.step.parent not in self.folded

    def next_shown(self, at: int, direction: int) -> int | None:
        """The nearest row that is neither folded away nor yet to come, from `at` on."""
        end = len(self.rows)
        if self.moment is not None:
            end = bisect_right(self.rows, self.moment, key=lambda row: self._top_step(row).at)
        places = range(max(at, 0), end) if direction > 0 else range(min(at, end - 1), -1, -1)
        return next(filter(self.is_shown, places), None)

    def band(self, at: int) -> range:
        """The rows that are drawn together: a step with its failed attempts and its first call."""
        start, end = at, at + 1
        while self._joins_previous(start):
            start -= 1
        while self._joins_previous(end):
            end += 1
        return range(start, end)

    def _joins_previous(self, at: int) -> bool:
        if not 0 < at < len(self.rows):
            return False
        row, previous = self.rows[at], self.rows[at - 1]
        joins = isinstance(row.item, Attempt) or (row.call and row.call is row.step.calls[0])
        return (
            bool(joins) and previous.step is row.step and isinstance(previous.item, Step | Attempt)
        )

    def _top_step(self, row: Row) -> Step:
        parent = row.step.parent
        return self.history.step_of(self.history.calls[parent]) if parent else row.step

    def diagnoses(self, row: Row) -> list[Diagnosis]:
        """Return the row's own diagnoses. A step's do not include those of its tool calls."""
        if row.item is not row.step and not row.call:
            return []
        ended_at = row.call.finished_at if row.call else row.step.ended_at
        if self.moment is not None and (ended_at is None or ended_at > self.moment):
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

    def read_later(self) -> int:
        """Take in new rows, and return the number of the first step that may have changed."""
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
        return min((row.step.number for row in fresh), default=0)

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
