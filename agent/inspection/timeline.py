"""A chat's rows and totals, kept current at a cost that does not grow with the chat.

Only the last of the chat's own steps can still gain rows, so only it is read again at an event.
Older steps are read once, a slice at a time and the newest first.
"""

import time
from collections.abc import Sequence
from copy import deepcopy

from ..log.entries import Step
from ..log.history import History
from .formatting import status_mark
from .rows import Row, rows_of
from .spans import TimeAxis
from .totals import Totals

STEPS_PER_BATCH = 100  # steps


def totals_of(history: History, now: float) -> Totals:
    totals = Totals()
    _add(totals, history.steps, list(rows_of(history, history.steps)), now)
    return totals


def overview(history: History) -> str:
    return f"{totals_of(history, time.time()).text()} · {status_mark(history.status).word}"


class Timeline:
    def __init__(self, history: History) -> None:
        self._history = history
        self._first = self._tail = self._top_level_step(len(history.steps) - 1)
        self._finished_totals = Totals()  # of the steps from `_first` up to `_tail`

    @property
    def complete(self) -> bool:
        return self._first == 0

    def earlier(self) -> list[Row]:
        """Return the next batch of older rows."""
        end, self._first = self._first, self._top_level_step(self._first - STEPS_PER_BATCH)
        return self._finish_rows(self._first, end)

    def later(self) -> tuple[list[Row], list[Row]]:
        """Return the rows that became final since the last call, and those that may change."""
        start, self._tail = self._tail, self._top_level_step(len(self._history.steps) - 1)
        live = rows_of(self._history, self._history.steps[self._tail :])
        return self._finish_rows(start, self._tail), list(live)

    def totals(self, now: float) -> Totals:
        totals, steps = deepcopy(self._finished_totals), self._history.steps[self._tail :]
        _add(totals, steps, list(rows_of(self._history, steps)), now)
        return totals

    def _top_level_step(self, index: int) -> int:
        """Return the nearest step at or before `index` that does not belong to a sub-agent."""
        while index > 0 and self._history.steps[index].parent:
            index -= 1
        return max(index, 0)

    def _finish_rows(self, start: int, end: int) -> list[Row]:
        steps = self._history.steps[start:end]
        rows = list(rows_of(self._history, steps))
        _add(self._finished_totals, steps, rows, 0)
        return rows


def _add(totals: Totals, steps: Sequence[Step], rows: list[Row], now: float) -> None:
    for step in steps:
        totals.count(step)
    totals.seconds += TimeAxis(span for row in rows for span in row.spans(now)).seconds
