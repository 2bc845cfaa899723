"""Several changes of one reply, shown together and decided at once.

Only the first of them is waiting. The others are planned ahead, only to be shown. Each is planned
again in its turn, and its approval holds only if that plan is the one that was shown.
"""

from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..base.errors import UsageError
from ..base.language import tr
from ..base.records import Json
from ..log import events as e
from ..log.entries import Call
from ..log.history import History
from ..run import approval
from ..run.state import Run
from ..tools.plan import Outcome, Plan

MAX_CHANGES = 100  # in one list; the rest of a longer reply follows in the next


@dataclass(frozen=True)
class Change:
    """A call with the plan that the user is shown."""

    call: str
    tool: str
    arguments: Json
    plan: Plan

    @classmethod
    def of(cls, waiting: Call) -> "Change":
        if waiting.status != "waiting" or waiting.plan is None:
            raise _plan_changed()
        return cls(waiting.id, waiting.name, waiting.effective_arguments or {}, waiting.plan)


@dataclass(frozen=True)
class Decision:
    listed: Change
    approved: Change | None  # the same, or the same with fewer items; None rejects it
    allow_host: bool = False


class Review:
    """Makes the plans to show. Nothing here is stored, and nothing is carried out."""

    def __init__(self, history: History, new_run: Callable[[], Awaitable[Run]]) -> None:
        self._history, self._new_run = history, new_run

    async def changes(self, waiting: Call) -> tuple[list[Change], int]:
        """The waiting call, the later ones that need approval, and how many writes are left out.

        A write is left out if it has no plan yet, as when it edits a file that is still to be made.
        """
        found = [Change.of(waiting)]
        later = [x for x in self._history.step_of(waiting).open_calls if x is not waiting]
        run, left_out = await self._new_run(), 0
        for call in later:
            change, is_readable = None, call.edited is not None or not _problem(call)
            if is_readable and len(found) < MAX_CHANGES:
                with suppress(UsageError):  # In its turn, the model is told what is wrong.
                    change = await _plan(run, call, call.effective_arguments or {})
            found += [change] if change else []
            left_out += change is None and call.name in run.writes
        return found, left_out

    async def replan(self, change: Change, arguments: Json) -> Change | None:
        """What other arguments would do. None means that they need no approval."""
        return await _plan(await self._new_run(), self._history.calls[change.call], arguments)

    async def without(self, change: Change, unticked: Collection[int]) -> Change:
        """A new plan that leaves out some of the items, and shows the others just as before."""
        name, items = change.plan.list_argument, change.plan.items
        kept = [index for index in range(len(items)) if index not in unticked]
        arguments = change.arguments | {name: [change.arguments[name][index] for index in kept]}
        smaller = await self.replan(change, arguments)
        if smaller is None or smaller.plan.items != [items[index] for index in kept]:
            raise _plan_changed()
        return smaller


def decision_events(history: History, decisions: Sequence[Decision], reason: str) -> list[e.Event]:
    """The record of the decisions. Raises UsageError if a call is no longer as it was listed."""
    events: list[e.Event] = []
    for decision in decisions:
        listed, approved = decision.listed, decision.approved
        call = history.calls[listed.call]
        is_waiting = call.status == "waiting" and call.plan == listed.plan
        is_queued = call.status == "queued" and call.plan is None
        if not (is_waiting or is_queued) or call.effective_arguments != listed.arguments:
            raise _plan_changed()
        if approved is None:
            if is_queued:  # so that the record shows what was rejected
                events.append(
                    e.ApprovalRequested(call.id, call.name, listed.arguments, listed.plan)
                )
            events += rejection_events(call.id, reason)
            continue
        host = approved.plan.host if decision.allow_host else ""
        if is_waiting and approved == listed:
            events.append(e.ApprovalDecided(call.id, True, allow_host=host))
            continue
        if approved.arguments != listed.arguments or is_waiting:
            events.append(e.CallEdited(call.id, approved.arguments))
        events.append(e.ApprovedAhead(call.id, approved.plan.digest(), host))
    return events


def rejection_events(call: str, reason: str) -> list[e.Event]:
    result = " ".join(filter(None, [tr("Rejected. Nothing was done."), reason]))
    finished = e.ToolFinished(call, "rejected", Outcome(result, ok=False))
    return [e.ApprovalDecided(call, False, reason), finished]


async def _plan(run: Run, call: Call, arguments: Json) -> Change | None:
    try:
        request = await approval.prepare(run, call, arguments)
    except (Exception, SystemExit) as error:
        raise UsageError(approval.describe_error(error)) from error
    return Change(call.id, call.name, arguments, request.plan) if request else None


def _problem(call: Call) -> str:
    return call.reading.problem if call.reading else ""


def _plan_changed() -> UsageError:
    return UsageError(tr("The plan changed after it was shown. Review it again."))
