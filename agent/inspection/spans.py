"""The bars of the time strip, and the time axis that they stand on."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, pairwise
from math import floor, log10
from typing import Literal, NamedTuple

from ..log import events as e
from ..log.entries import Attempt, Call, Step

# "asking" lasts until the first token, and "backoff" from a failure until the next try.
SpanKind = Literal["asking", "writing", "failed", "backoff", "tool", "approval", "delegated"]

MAX_WAIT_SHARE = 0.12  # of the working time: an hour's wait for approval must not flatten the rest


class Span(NamedTuple):
    kind: SpanKind
    start: float
    end: float

    @property
    def is_work(self) -> bool:
        """A delegate call's work is in the steps of its sub-agent."""
        return self.kind not in ("approval", "delegated")


def attempt_spans(attempt: Attempt, step: Step, now: float) -> list[Span]:
    start, last = attempt.requested.at, step.ended_at or now
    match attempt.ended:
        case e.ModelFailed(at=end, retry_in=wait):
            backoff = [Span("backoff", end, min(end + wait, last))] if wait else []
            return [Span("failed", start, end), *backoff]
        case e.ModelReplied(at=end, first_token=first):
            return [Span("asking", start, first or start), Span("writing", first or start, end)]
    return [Span("asking", start, last)]


def step_spans(step: Step, now: float) -> list[Span]:
    return [span for attempt in step.attempts for span in attempt_spans(attempt, step, now)]


def call_spans(call: Call, delegated: bool, now: float) -> list[Span]:
    spans, last = [], call.finished_at or now
    if call.planned_at:
        spans.append(Span("approval", call.planned_at, call.decision.at if call.decision else last))
    if call.status == "error":  # it may have failed before it could start
        spans.append(Span("failed", call.started_at or last, last))
    elif call.started_at:
        spans.append(Span("delegated" if delegated else "tool", call.started_at, last))
    return spans


class TimeAxis:
    """Maps time to the range 0 to 1. It omits idle time and shortens waits for approval."""

    def __init__(self, spans: Iterable[Span]) -> None:
        edges: dict[float, list[int]] = {}  # how many spans of work, and of waiting, begin here
        for span in spans:
            for at, change in ((span.start, 1), (max(span.start, span.end), -1)):
                edges.setdefault(at, [0, 0])[not span.is_work] += change
        self._times = sorted(edges)
        working = list(accumulate(edges[at][0] for at in self._times))
        waiting = list(accumulate(edges[at][1] for at in self._times))
        lengths = [end - start for start, end in pairwise(self._times)]
        work = (length if working[at] else 0 for at, length in enumerate(lengths))
        self._worked = list(accumulate(work, initial=0.0))
        self.seconds = self._worked[-1]
        longest = self.seconds * MAX_WAIT_SHARE or 1
        widths = (
            length if working[at] else min(length, longest) if waiting[at] else 0
            for at, length in enumerate(lengths)
        )
        self._places = list(accumulate(widths, initial=0.0))

    @property
    def moments(self) -> list[float]:
        """When any span starts or ends, in order."""
        return self._times

    def place(self, span: Span) -> tuple[float, float]:
        """Where one of its spans starts and ends."""
        start = self.place_of(span.start)
        return start, max(start, self.place_of(span.end))

    def place_of(self, moment: float) -> float:
        return _interpolate(moment, self._times, self._places) / (self._places[-1] or 1)

    def moment_at(self, place: float) -> float:
        return _interpolate(place * self._places[-1], self._places, self._times)

    def ticks(self, max_count: int) -> list[tuple[float, float]]:
        """Round numbers of working seconds, each with its place."""
        if not self.seconds:
            return []
        least = max(self.seconds / max(max_count, 1), 0.001)
        power = 10.0 ** floor(log10(least))
        gap = next(power * each for each in (1, 2, 5, 10) if power * each >= least)
        values = (gap * count for count in range(int(self.seconds / gap) + 1))
        whole = self._places[-1]
        return [
            (value, _interpolate(value, self._worked, self._places) / whole) for value in values
        ]


def _interpolate(x: float, xs: list[float], ys: list[float]) -> float:
    """Read `ys` at `x`. Both lists are in rising order, and an `x` outside gives the nearer end."""
    at = bisect_right(xs, x)
    if not xs or not ys:
        return 0
    if at in (0, len(xs)):
        return ys[-1] if at else ys[0]
    return ys[at - 1] + (ys[at] - ys[at - 1]) * (x - xs[at - 1]) / (xs[at] - xs[at - 1])
