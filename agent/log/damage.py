"""A chat with a damaged event can be read up to that event, and deleted. It cannot go on."""

from collections.abc import Iterable

from ..base.errors import StepglassError
from ..base.language import tr
from ..tools.plan import Outcome
from . import events as e
from .history import History


class DamagedChat(StepglassError):
    """Something that is stored for one chat cannot be read."""


def apply_readable(history: History, events: Iterable[e.Event]) -> tuple[int, str]:
    """Apply events up to the first damaged one. Return how many are good, and what is wrong."""
    for event in events:
        good = history.length
        if isinstance(event, e.Unreadable):
            return good, _explain(good + 1, event.newer)
        try:
            history.apply(event)
        except (LookupError, ValueError):
            return good, _explain(good + 1, newer=False)
    return history.length, ""


def readable_part(events: list[e.Event], problem: str) -> History:
    """The history of the events before the damage. It ends as a failure, in memory only."""
    history = History.of(events)
    at = events[-1].at if events else 0
    for id in list(history.open_calls):
        history.apply(unreadable_result(id, at))
    history.apply(e.RunEnded("failed", problem, at=at))
    history.length = len(events)
    return history


def unreadable_result(call: str, at: float) -> e.ToolFinished:
    text = tr("The record of this call cannot be read, so it may have happened.")
    return e.ToolFinished(call, "unknown", Outcome(text, ok=False), at=at)


def _explain(number: int, newer: bool) -> str:
    if newer:
        return tr(
            "Event {number} of this chat holds a value that is from a newer Stepglass, or damaged. "
            "Only the part before it can be read. Update Stepglass, or delete the chat. "
            "Other chats are not affected.",
            number=number,
        )
    return tr(
        "Event {number} of this chat is damaged, so only the part before it can be read. "
        "Export that part as Markdown, restore a backup, or delete the chat. "
        "Other chats are not affected.",
        number=number,
    )
