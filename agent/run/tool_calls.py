"""Run the tool calls that need no approval: reads, and tasks for sub-agents."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.threads import uncancellable
from ..log import events as e
from ..log.database import StorageError
from ..log.entries import Branch, Call, Step
from ..tools.builtin.delegate import delegate
from ..tools.plan import Outcome
from . import approval, stops
from .state import Run
from .stops import RunResult

RunAgent = Callable[[Run, Branch], Awaitable[RunResult]]


async def run_reads(run: Run, calls: list[Call], sub_agent: RunAgent) -> RunResult | None:
    """Run the calls in parallel. Return a result only if a sub-agent makes the whole run wait."""
    work = [
        _delegate(run, call, sub_agent) if _delegates(run, call) else approval.run_read(run, call)
        for call in calls
    ]
    return stops.most_urgent(await _gather(work))


def _delegates(run: Run, call: Call) -> bool:
    if call.id in run.history.branches:
        return True
    return call.name == delegate.name and not run.tools[call.name].spec.replaces_built_in


async def _delegate(run: Run, call: Call, sub_agent: RunAgent) -> RunResult | None:
    """A sub-agent is the same loop on a new branch. While it waits, so does its call."""
    try:
        if call.id not in run.history.branches:
            task = (call.effective_arguments or {}).get("task")
            if not isinstance(task, str) or not task.strip():
                raise StepglassError(tr("delegate needs a task, stated in full."))
            run.journal.record(e.Delegated(call.id, task))
        branch = run.history.branches[call.id]
        result = await sub_agent(run, branch)
        if result.stuck:
            raise StepglassError(result.error)
    except StorageError:
        raise
    except StepglassError as error:
        approval.fail(run, call, error)
        return None
    if result != stops.ANSWERED or not isinstance(branch.last, Step):
        return result
    approval.finish(run, call, Outcome(branch.last.text))
    return None


async def _gather(work: Sequence[Awaitable[RunResult | None]]) -> list[RunResult | None]:
    """Like `asyncio.gather`, but no task is left running after an error or a Stop."""
    if len(work) < 2:
        return [await each for each in work]
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await uncancellable(asyncio.gather(*tasks, return_exceptions=True))
