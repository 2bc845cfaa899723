"""One line of the timeline: a message, a step, one of its failed attempts, or a call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..base.invisible import reveal_invisible
from ..base.language import tr
from ..base.text import one_line
from ..log import events as e
from ..log.entries import Attempt, Call, Step, UserTurn
from ..log.history import History
from .formatting import StatusMark, format_duration, stage_name, status_mark
from .lookback import messages_before
from .spans import Span, attempt_spans, call_spans, step_spans
from .totals import format_tokens_short, request_size, tokens_in


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    """A row refers to live objects of the history, so its values are always current."""

    step: Step
    item: UserTurn | Step | Attempt | Call
    depth: int = 0
    delegated: bool = False  # a call with a sub-agent under it

    @property
    def call(self) -> Call | None:
        return self.item if isinstance(self.item, Call) else None

    @property
    def title(self) -> str:
        match self.item:
            case UserTurn(text=text, attachments=attachments):
                return one_line(text, 200) or one_line(" ".join(a.name for a in attachments), 200)
            case Call(name=name):
                return reveal_invisible(one_line(name, 80))
            case Attempt(ended=e.ModelFailed(change=change, retry_in=wait)):
                if change:
                    return tr("Adapted")
                return tr("Gave up") if wait is None else tr("Retried")
        if self.step.purpose == "reply":
            name = (
                tr("Sub-agent") if self.step.parent else stage_name(self.step.stage) or tr("Model")
            )
        else:
            name = tr("Summary") if self.step.purpose == "summary" else tr("By hand")
        return f"{self.step.number} {name}"

    @property
    def mark(self) -> StatusMark:
        match self.item:
            case UserTurn():
                return StatusMark("›", tr("Message"), "muted")
            case Attempt(ended=e.ModelFailed(retry_in=wait)) if wait is not None:
                return StatusMark("↻", tr("failed"), "warn")
            case Call(status=status) | Step(status=status):
                return status_mark(status)
        return status_mark("failed")

    @property
    def edited(self) -> bool:
        """Whether the user changed it."""
        if call := self.call:
            return call.supplied or call.edited is not None
        return isinstance(self.item, UserTurn) and self.item.edited

    @property
    def tokens(self) -> str:
        """The size of a step's request, or of a call's result."""
        if self.item is self.step and self.step.attempts:
            return format_tokens_short(*request_size(self.step))
        result = self.call.result if self.call else ""
        return format_tokens_short(tokens_in(result), True) if result else ""

    def spans(self, now: float) -> list[Span]:
        match self.item:
            case Step():
                return step_spans(self.step, now)
            case Attempt() as attempt:
                return attempt_spans(attempt, self.step, now)
            case Call() as call:
                return call_spans(call, self.delegated, now)
        return []

    def time(self, now: float) -> str:
        """Return the working time or, for a tool call that did not run, its status."""
        call = self.call
        if call and call.status not in ("ok", "error", "running"):
            return self.mark.word
        if call and not call.started_at:
            return ""
        spans = [span for span in self.spans(now) if span.kind != "approval"]
        return format_duration(spans[-1].end - spans[0].start) if spans else ""

    def contains(self, words: str) -> bool:
        """Whether its text has these lower-case words in it."""
        texts = [self.title]
        match self.item:
            case UserTurn(text=text):
                texts.append(text)
            case Step(reply=reply):
                texts += [reply.text, reply.reasoning]
            case Attempt(ended=e.ModelFailed(fault=fault, change=change)):
                texts += [fault.message, change]
            case Call() as call:
                texts += [call.id, str(call.effective_arguments or ""), call.result]
        return any(words in text.lower() for text in texts)


def rows_of(history: History, steps: Sequence[Step]) -> Iterator[Row]:
    """The rows of a run of steps, with each sub-agent's under the call that started it."""
    branches: dict[str, list[Step]] = {}
    for step in steps:
        branches.setdefault(step.parent, []).append(step)

    def branch(parent: str, depth: int) -> Iterator[Row]:
        for step in branches.get(parent, ()):
            if not parent:
                yield from (Row(step, message) for message in messages_before(history, step))
            yield Row(step, step, depth)
            for attempt in step.attempts:
                if isinstance(attempt.ended, e.ModelFailed):
                    yield Row(step, attempt, depth + 1)
            for call in step.calls:
                yield Row(step, call, depth + 1, call.id in history.branches)
                yield from branch(call.id, depth + 2)

    return branch("", 0)
