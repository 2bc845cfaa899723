"""A step or a call as it stood at an earlier moment, worked out from the times in its events."""

from collections.abc import Container
from dataclasses import replace

from ..log.entries import Attempt, Call, Step, UserTurn
from ..models.messages import Reply
from .rows import Row


def exists_at(row: Row, moment: float) -> bool:
    match row.item:
        case Call():
            since = row.step.ended_at
        case Attempt(ended=ended):
            since = ended.at if ended else None
        case Step() | UserTurn():
            since = row.step.at
    return since is not None and since <= moment


def step_as_of(step: Step, moment: float | None) -> Step:
    """Single tokens are not stored, so a reply that was under way has no text yet."""
    if moment is None or step.ended_at is None or step.ended_at <= moment:
        return step
    first_token_at = _by(step.first_token_at, moment)
    return replace(
        step,
        status="running",
        reply=Reply(),
        calls=[],
        ended_at=None,
        first_token_at=first_token_at,
    )


def call_as_of(call: Call, moment: float | None) -> Call:
    if moment is None:
        return call
    then = replace(
        call,
        decision=call.decision if call.decision and call.decision.at <= moment else None,
        undone=call.undone if call.undone and call.undone.at <= moment else None,
        settled=call.settled if call.settled and call.settled.at <= moment else None,
        started_at=_by(call.started_at, moment),
        finished_at=_by(call.finished_at, moment),
    )
    if then.finished_at:
        return then
    then.outcome, then.supplied = None, False
    if then.started_at:
        then.status = "running"
    elif then.decision:
        then.status = "queued"
    else:  # an edit has no time of its own, so it appears with the decision or the start
        then.status = "waiting" if _by(call.planned_at, moment) else "queued"
        then.edited = None
    return then


def as_listed(call: Call, listed: Container[str]) -> Call:
    """A call in a list of changes waits for the user too, though the log has it as queued."""
    return (
        replace(call, status="waiting") if call.status == "queued" and call.id in listed else call
    )


def _by(time: float | None, moment: float) -> float | None:
    return time if time is not None and time <= moment else None
