"""Two runs side by side, from the first step where they differ."""

from itertools import zip_longest

from ..base.language import tr
from ..log.entries import Step
from ..log.history import History
from .formatting import status_mark
from .lookback import messages_before
from .sections import Section, format_arguments

MAX_EXCERPT_CHARS = 2000  # characters of a long text


def first_difference(left: History, right: History) -> int | None:
    """Return the first step that differs, or None. Times, ids and token counts are ignored."""
    pairs = enumerate(zip_longest(left.steps, right.steps), 1)
    return next((at for at, (a, b) in pairs if outline(left, a) != outline(right, b)), None)


def side_by_side(
    left: History, right: History, number: int
) -> list[tuple[Section | None, Section | None]]:
    """Pair the sections of one step in both runs."""
    a, b = (outline(run, step_at(run, number)) for run in (left, right))
    return [(a.get(key), b.get(key)) for key in sorted(a.keys() | b.keys())]


def step_at(history: History, number: int) -> Step | None:
    return history.steps[number - 1] if number <= len(history.steps) else None


def outline(history: History, step: Step | None) -> dict[tuple[int, ...], Section]:
    """Return a step's message, reply and tool calls, keyed by their position."""
    if step is None:
        return {}
    message = "\n\n".join(each.text for each in messages_before(history, step))
    failed = step.failure if step.status == "failed" else None
    sections: dict[tuple[int, ...], Section] = {
        (0,): Section(tr("Your message"), message),
        (1,): Section(tr("Model"), step.request.model if step.request else ""),
        (2,): Section(tr("Text"), step.text),
        (3,): Section(tr("Error"), failed.fault.message if failed else ""),
    }
    for at, call in enumerate(step.calls):
        call_text = f"{call.name} {format_arguments(call.effective_arguments, None)}"
        title = tr("Result, as you wrote it") if call.supplied else tr("Result")
        if call.status != "ok":
            title += f" ({status_mark(call.status).word})"
        sections[4, at, 0] = Section(tr("Tool call"), call_text, code=True)
        sections[4, at, 1] = Section(title, call.result or "—", code=True)
    return {key: section for key, section in sections.items() if section.text}


def differing_excerpts(left: str, right: str) -> tuple[str, str]:
    """Return both texts. Long texts are cut to the part where they begin to differ."""
    start = 0
    if left != right:
        while (
            left[start : start + MAX_EXCERPT_CHARS // 2]
            == right[start : start + MAX_EXCERPT_CHARS // 2]
        ):
            start += MAX_EXCERPT_CHARS // 2
    if max(len(left), len(right)) <= MAX_EXCERPT_CHARS:
        start = 0

    def excerpt(text: str) -> str:
        return (
            "…" * bool(start)
            + text[start : start + MAX_EXCERPT_CHARS]
            + "…" * (len(text) > start + MAX_EXCERPT_CHARS)
        )

    return excerpt(left), excerpt(right)
