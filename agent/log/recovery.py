"""Close what a stop, a new message or a crash left open, so that every call has its result."""

from ..base.language import tr
from ..tools.interrupted import outcome_after_crash, receipt_of
from ..tools.plan import Outcome
from . import events as e
from .entries import Call
from .history import History


def close_call(call: Call) -> e.ToolFinished:
    """The result of a call that will not be worked on any more."""
    status: e.CallOutcomeStatus
    if call.effect:
        text = tr("Stepglass was interrupted while doing this, so it may have happened.")
        return e.ToolFinished(call.id, "unknown", Outcome(text, False, receipt_of(call.plan)))
    if call.status == "running":
        status, text = "cancelled", tr("Stopped before it finished.")
    else:
        status, text = "skipped", tr("Skipped. Nothing was done.")
    return e.ToolFinished(call.id, status, Outcome(text, ok=False))


def after_crash(history: History) -> list[e.Event]:
    """The events that recover a chat whose status is "running" while nobody holds its lock.

    A call that had started never runs again. Queued calls, waiting calls and sub-agents stay open.
    """
    begun = (call for call in history.open_calls.values() if call.status == "running")
    closed = [_close_after_crash(call) for call in begun if call.id not in history.branches]
    waiting = len(history.waiting)
    # How long it ran is not known, and the time since the crash must not count against a limit.
    return [*closed, e.RunEnded("approval" if waiting else "interrupted", "", waiting, seconds=0)]


def _close_after_crash(call: Call) -> e.ToolFinished:
    found = outcome_after_crash(call.plan) if call.effect else None
    return e.ToolFinished(call.id, "unknown", found) if found else close_call(call)
