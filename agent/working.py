"""Work through the calls of one reply, in order. Only neighbouring reads overlap."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from . import gate, stops
from .errors import StepglassError
from .language import tr
from .log import events as e
from .log.database import StorageError
from .log.entries import Branch, Call, Step
from .run import Run
from .stops import Ending
from .threads import to_the_end
from .tools.delegate import delegate
from .tools.plan import Outcome

Drive = Callable[[Run, Branch], Awaitable[Ending]]


async def work_through(run: Run, step: Step, sub_agent: Drive) -> Ending | None:
    """None once every call has its result; else why the rest must wait."""
    while calls := step.open_calls:
        if calls[0].status == "waiting":
            return stops.APPROVAL
        if calls[0].approved:
            await gate.commit(run, calls[0])
            continue
        reads = await gate.let_through(run, calls)
        work = [
            _delegate(run, call, sub_agent) if call.name == delegate.name else gate.read(run, call)
            for call in reads
        ]
        if ending := stops.most_urgent(await _together(work)):
            return ending
    return None


async def _delegate(run: Run, call: Call, sub_agent: Drive) -> Ending | None:
    """A sub-agent is the same loop on a new branch. While it waits, so does its call."""
    try:
        if call.id not in run.history.branches:
            task = (call.effective_arguments or {}).get("task")
            if not isinstance(task, str) or not task.strip():
                raise StepglassError(tr("delegate needs a task, stated in full."))
            run.journal.record(e.Delegated(call.id, task))
        branch = run.history.branches[call.id]
        ending = await sub_agent(run, branch)
        if ending.stuck:
            raise StepglassError(ending.error)
    except StorageError:
        raise
    except StepglassError as error:
        gate.fail(run, call, error)
        return None
    if ending != stops.ANSWERED or not isinstance(branch.last, Step):
        return ending
    gate.finish(run, call, Outcome(branch.last.text))
    return None


async def _together(work: Sequence[Awaitable[Ending | None]]) -> list[Ending | None]:
    """Like `gather`, but however it is left, nothing of it is still running."""
    if len(work) < 2:
        return [await each for each in work]
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await to_the_end(asyncio.gather(*tasks, return_exceptions=True))
