"""Decide whether a run passed its case, as a pure function of its log."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

from ..base.language import tr
from ..log.history import History
from .cases import Case


@dataclass(frozen=True)
class Failure:
    reason: str
    step: int  # where to look; 0 if no request was made
    call: str = ""


def judge(case: Case, history: History, offered: Collection[str]) -> Failure | None:
    """A run that waits for approval is judged on its plans, in place of an answer."""
    last = len(history.steps)
    if history.status not in ("answered", "approval"):
        return Failure(history.error or tr("The run was stopped before it answered."), last)
    return _check_calls(case, history, offered) or _check_texts(case, history)


def _check_calls(case: Case, history: History, offered: Collection[str]) -> Failure | None:
    calls = list(history.calls.values())
    if case.calls == () and calls:
        reason = tr("It asked for {tool}, and should have used no tool.", tool=calls[0].name)
        return Failure(reason, calls[0].step, calls[0].id)
    asked = {call.name for call in calls}
    missing = [name for name in case.calls or () if name not in asked]
    if absent := [name for name in missing if name not in offered]:
        reason = tr(
            "The model was not offered {tools}. Check the spelling, or switch it on under Tools.",
            tools=", ".join(absent),
        )
    elif missing:
        reason = tr("It did not ask for {tools}.", tools=", ".join(missing))
    else:
        return None
    return Failure(reason, len(history.steps))


def _check_texts(case: Case, history: History) -> Failure | None:
    waiting = history.waiting
    plans = "\n".join(call.plan.text() for call in waiting if call.plan)
    actual = _normalise(plans if waiting else history.answer or "")
    missing = [f"“{text}”" for text in case.answer_contains if _normalise(text) not in actual]
    choices = case.answer_contains_any
    if choices and not any(_normalise(text) in actual for text in choices):
        missing.append(" / ".join(f"“{text}”" for text in choices))
    if not missing:
        return None
    if waiting:
        reason = tr("The plan lacks {texts}.", texts=", ".join(missing))
        return Failure(reason, waiting[0].step, waiting[0].id)
    return Failure(tr("The answer lacks {texts}.", texts=", ".join(missing)), len(history.steps))


def _normalise(text: str) -> str:
    """Ignore letter case, full-width forms, curly apostrophes and line breaks."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())
