"""One step as Think, Act and Observe, in plain text of a bounded length.

The loop view, the side pane and the HTML export all draw this. What the model wrote is kept apart
from what Stepglass says about it, so that no view can pass one off as the other.
"""

import json
from typing import NamedTuple

from ..base.invisible import reveal_invisible
from ..base.language import tr
from ..base.text import one_line, storable
from ..log import events as e
from ..log.entries import Attempt, Call, Step
from ..models.messages import Reply
from .formatting import StatusMark, Tone, format_duration, status_mark
from .result_table import table_summary
from .totals import Totals, format_tokens

MAX_TEXT_CHARS = 600
MAX_VALUE_CHARS = 160
MAX_ARGUMENTS = 6


class Think(NamedTuple):
    text: str  # the model's own words
    reasoning: str  # the model's own too
    remark: str  # ours: what it did where it wrote no words, or why there is no reply
    tone: Tone  # of the remark
    added: str  # guided protocol: the report of a write, which Stepglass added to the answer
    facts: str  # time, tokens, and whether the loop ends here


class Argument(NamedTuple):
    name: str
    value: str
    before: str = ""  # the model's value, if the user changed it


class Act(NamedTuple):
    tool: str
    arguments: tuple[Argument, ...]
    more_arguments: int  # how many are left out
    decision: str  # what the user did, or has yet to do


class Observe(NamedTuple):
    mark: StatusMark
    text: str  # the start of the result; "" until there is one
    lines: int  # in the whole result
    facts: str


class StepContent(NamedTuple):
    retries: tuple[str, ...]  # the attempts that failed before the reply
    think: Think
    calls: tuple[tuple[Act, Observe], ...]  # in the order of `step.calls`


def step_content(step: Step) -> StepContent:
    retries = tuple(filter(None, map(retry_text, step.attempts)))
    return StepContent(retries, think(step), tuple((act(c), observe(c)) for c in step.calls))


def think(step: Step, streamed: Reply | None = None) -> Think:
    """`streamed` is what has come so far of a running step's reply. Its end is shown."""
    reply = streamed or step.reply
    text, reasoning = reply.text.removesuffix(reply.added), reply.reasoning
    if streamed:
        text, reasoning = _end_of(text), _end_of(reasoning)
    text, reasoning = excerpt(text), excerpt(reasoning)
    remark, tone = _remark(step, has_words=bool(text or reasoning or reply.added))
    return Think(text, reasoning, remark, tone, excerpt(reply.added), _step_facts(step))


def act(call: Call) -> Act:
    asked, used = call.arguments or {}, call.effective_arguments or {}
    changed = [name for name in asked | used if asked.get(name) != used.get(name)]
    decision = _decision(call, changed)
    if kept := _kept_items(call, changed):
        decision, changed = kept, []  # two long lists would not show the difference
    names = list(asked | used)
    if len(names) > MAX_ARGUMENTS:  # an edit must not be among those left out
        names.sort(key=lambda name: name not in changed)
    arguments = [
        Argument(
            _value(name),
            _value(used[name]) if name in used else "",
            _value(asked[name]) if name in changed and name in asked else "",
        )
        for name in names[:MAX_ARGUMENTS]
    ]
    if call.effective_arguments is None and call.asked:
        arguments = [Argument(tr("unreadable"), _value(call.asked.raw))]
    more = max(len(names) - MAX_ARGUMENTS, 0)
    return Act(_value(call.name), tuple(arguments), more, decision)


def observe(call: Call) -> Observe:
    mark, result, facts = status_mark(call.status), call.result, []
    if call.started_at and call.finished_at:
        facts.append(format_duration(call.finished_at - call.started_at))
    if call.status == "error":
        facts.append(tr("the model is told of the failure"))
    elif call.status != "ok":
        facts += [] if call.open else [mark.word]
    elif call.undone:
        facts.append(tr("you undid it"))
    elif call.effect and call.outcome:
        facts.append(tr("can be undone") if call.outcome.undo else tr("cannot be undone"))
    if call.supplied:
        facts.append(tr("you wrote this result"))
    if call.settled:
        happened = call.settled.happened
        facts.append(tr("you found that it did") if happened else tr("you found that it did not"))
    lines = result.count("\n", 0, len(result) - 1) + bool(result)
    if call.outcome and call.outcome.table:
        result = table_summary(call) or result
    elif call.outcome and call.outcome.sources:  # the best passage says more than its path
        found = result.partition("\n")[0]
        result = f"{found} · “{one_line(call.outcome.sources[0].text, MAX_TEXT_CHARS // 2)}”"
    return Observe(mark, excerpt(result), lines, " · ".join(facts))


def retry_text(attempt: Attempt) -> str:
    """Why an attempt failed and what came next; "" unless another attempt was to follow."""
    failed = attempt.ended
    if not isinstance(failed, e.ModelFailed) or failed.retry_in is None:
        return ""
    then = failed.change or tr("Asked again after {time}.", time=format_duration(failed.retry_in))
    return f"{then} {_value(failed.fault.message)}"


def excerpt(text: str) -> str:
    """The start of a text, with no empty lines and nothing invisible."""
    if not text:
        return ""
    start = text[:MAX_TEXT_CHARS] + "…" * (len(text) > MAX_TEXT_CHARS)
    lines = (" ".join(line.split()) for line in storable(start).split("\n"))
    return reveal_invisible("\n".join(filter(None, lines)))


def _end_of(text: str) -> str:
    keep = MAX_TEXT_CHARS // 3
    return text if len(text) <= keep else "…" + text[-keep:]


def _value(value: object) -> str:
    text = value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
    return reveal_invisible(storable(one_line(text, MAX_VALUE_CHARS)))


def _remark(step: Step, has_words: bool) -> tuple[str, Tone]:
    if step.purpose == "manual":
        return tr("You ran this tool yourself. No model was asked."), "muted"
    if step.status == "failed" and step.failure:
        return excerpt(step.failure.fault.message), "bad"
    if step.status == "running":
        doing = tr("The model is writing…") if step.first_token_at else tr("Waiting for the model…")
        return ("" if has_words else doing), "muted"
    if step.status != "ok":
        return tr("The reply was stopped before its end."), "warn"
    if step.stage == "plan":
        if tools := _value(" → ".join(step.reply.planned) or " "):
            return tr("It chose: {tools}", tools=tools), "accent"
        return tr("It chose to answer without a tool."), "accent"
    if step.reply.problem:
        return tr("The reply was empty or unreadable."), "warn"
    if has_words:
        return "", "muted"
    if step.stage == "fill":
        return tr("It filled in the arguments, and wrote no words."), "muted"
    return (tr("It wrote no words, only the call.") if step.calls else ""), "muted"


def _step_facts(step: Step) -> str:
    if step.request is None or step.ended_at is None:
        return ""
    facts, totals = [format_duration(step.ended_at - step.at)], Totals()
    totals.count(step)
    if totals.input:
        sent, written = (format_tokens(n, totals.estimated) for n in (totals.input, totals.output))
        facts.append(tr("{sent} in, {written} out", sent=sent, written=written))
    if step.purpose == "summary":
        facts.append(tr("a summary, to stand in for older messages"))
    elif step.stage == "plan":
        facts.append(tr("this step only chooses tools"))
    elif step.is_answer and step.parent:
        facts.append(tr("the sub-agent's answer, which becomes the call's result"))
    elif step.is_answer and step.stage:
        facts.append(tr("the loop ends: this is the answer"))
    elif step.is_answer:
        facts.append(tr("it asked for no tool, so the loop ends: this is the answer"))
    return " · ".join(facts)


def _kept_items(call: Call, changed: list[str]) -> str:
    """What the user did, if that was to untick some items of a batch and approve the rest."""
    if not (call.approved and call.plan and changed == [call.plan.list_argument]):
        return ""
    asked, used = ((each or {}).get(changed[0]) for each in (call.arguments, call.edited))
    if not (isinstance(asked, list) and isinstance(used, list)):
        return ""
    remaining = iter(asked)
    is_part = all(each in remaining for each in used)
    words = tr("You approved {count:,} of {total:,}", count=len(used), total=len(asked))
    return words if is_part else ""


def _decision(call: Call, changed: list[str]) -> str:
    names = _value(", ".join(changed)) if changed else ""
    if call.status == "waiting":
        return tr("It waits for your approval.")
    if call.approved:
        return tr("You edited {names}, and approved", names=names) if names else tr("You approved")
    if call.decision and call.decision.reason:
        return tr("You rejected it: {reason}", reason=_value(call.decision.reason))
    if call.decision:
        return tr("You rejected it")
    return tr("You edited {names}", names=names) if names else ""
