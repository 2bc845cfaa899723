"""Draws steps as rows of Think, Act and Observe in HTML, with no script. All text is escaped."""

from collections.abc import Iterator, Sequence
from functools import cache
from html import escape

from .. import resources
from ..base.language import tr
from ..log.entries import Call, Step
from ..log.history import History
from .call_sentences import call_sentence
from .diagnosis import diagnose
from .step_content import Act, Observe, Think, step_content

MAX_RESULT_LINES = 4
_ARROW = '<span class="arrow" aria-hidden="true">→</span>'


def loop_html(history: History, steps: Sequence[Step]) -> Iterator[str]:
    """The steps that answer one message. A sub-agent's come after the step that started it."""
    headings = [
        (tr("THINK"), tr("the model replies")),
        (tr("ACT"), tr("it asks for a tool")),
        (tr("OBSERVE"), tr("the result goes back")),
    ]
    cells = "".join(f"<span><b>{escape(a)}</b> {escape(b)}</span>" for a, b in headings)
    yield f'<div class="loop"><div class="columns">{cells}</div>'
    last = {step.parent: step for step in steps}
    for step in steps:
        yield _step_html(history, step, goes_on=step is not last[step.parent])
    yield "</div>"


def _step_html(history: History, step: Step, goes_on: bool) -> str:
    content = step_content(step)
    calls = "".join(
        f"{_ARROW}{_act_html(call, act)}{_ARROW}{_observe_html(observe)}"
        for call, (act, observe) in zip(step.calls, content.calls, strict=True)
    )
    notes = [_line("warn", f"↻ {each}") for each in content.retries]
    # A failed call is already red where it happened.
    found = (each for each in diagnose(history, step) if each.kind != "failing_tool")
    notes += [_line("warn", f"⚠ {each.title}") for each in found]
    who = _line("facts", tr("Sub-agent") if step.parent else "")
    think = f'<div class="card">{who}{_think_html(content.think)}{"".join(notes)}</div>'
    kind = "step" + " nested" * bool(step.parent) + " alone" * (not calls)
    return (
        f'<div class="{kind}"><span class="number">{step.number}</span>{think}'
        + (f'<div class="calls">{calls}</div>' if calls else "")
        + ('<div class="back"></div>' if calls and goes_on else "")
        + "</div>"
    )


def _think_html(think: Think) -> str:
    added = think.added and tr("Added by Stepglass: {text}", text=think.added)
    return (
        _line("reasoning", think.reasoning)
        + _line("words", think.text)
        + _line(f"remark {think.tone}", think.remark)
        + _line("muted", added)
        + _line("facts", think.facts)
    )


def _act_html(call: Call, act: Act) -> str:
    sentence = call_sentence(call.name, None)
    arguments = "".join(
        f'<p class="argument"><span class="muted">{escape(name)}</span> '
        + (f"<del>{escape(before)}</del> " if before else "")
        + f"{escape(value)}</p>"
        for name, value, before in act.arguments
    )
    return (
        f'<div class="card"><p>{_icon(sentence.icon)}<b>{escape(sentence.title)}</b> '
        f'<code class="muted">{escape(act.tool)}</code></p>{arguments}'
        f"{_line('muted', '…' * bool(act.more_arguments))}{_line('decision', act.decision)}</div>"
    )


def _observe_html(observe: Observe) -> str:
    mark, lines = observe.mark, observe.text.split("\n")
    text = "\n".join(lines[:MAX_RESULT_LINES]) + " …" * (len(lines) > MAX_RESULT_LINES)
    return (
        f'<div class="card{" error" * (mark.tone == "bad")}"><p>'
        f'<span class="{mark.tone}" title="{escape(mark.word)}">{mark.sign}</span> '
        f"{escape(text or mark.word)}</p>{_line('facts', observe.facts)}</div>"
    )


def _line(kind: str, text: str) -> str:
    return f'<p class="{kind}">{escape(text)}</p>' if text else ""


@cache
def _icon(name: str) -> str:
    svg = resources.read(f"icons/{name}.svg").strip()
    return svg.replace('xmlns="http://www.w3.org/2000/svg"', 'class="icon" aria-hidden="true"')
