"""The bars of the waterfall, and the time axis that they stand on."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, pairwise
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
    if call.started_at:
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
        self.seconds = sum(length for length, busy in zip(lengths, working, strict=False) if busy)
        longest = self.seconds * MAX_WAIT_SHARE or 1
        widths = (
            length if working[at] else min(length, longest) if waiting[at] else 0
            for at, length in enumerate(lengths)
        )
        self._places = list(accumulate(widths, initial=0.0))

    def place(self, span: Span) -> tuple[float, float]:
        """Where one of its spans starts and ends."""
        whole = self._places[-1] or 1
        start, end = (
            self._places[max(bisect_right(self._times, at) - 1, 0)] / whole
            for at in (span.start, span.end)
        )
        return start, max(start, end)
