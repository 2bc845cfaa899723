"""The approval gate, which every tool call passes through.

A call with no plan runs without approval. A call with a plan runs only after the user approves
that plan. `commit` is the only code that carries a plan out. It first writes a claim to disk, so
no call can run twice.
"""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import TypeVar

from msgspec.structs import replace

from ..base.errors import OutcomeUnknown, StepglassError
from ..base.language import tr, translating_into
from ..base.records import Json
from ..base.text import storable
from ..base.threads import uncancellable
from ..log import events as e
from ..log.entries import Call
from ..tools.interrupted import receipt_of
from ..tools.plan import Outcome, Plan
from ..tools.tool import Tool
from ..tools.tracebacks import format_traceback
from .state import Run

T = TypeVar("T")


async def prepare_calls(run: Run, calls: list[Call]) -> list[Call]:
    """Return the leading calls that need no approval. If the first call needs it, request it."""
    reads: list[Call] = []
    for call in calls:
        if call.id in run.history.branches:  # A sub-agent that has begun goes on to its end,
            reads.append(call)  # even if its tool is off by now. Its own calls still need results.
            continue
        tool = run.tools.get(call.name)
        if reads and (call.plan or (tool and tool.kind == "write")):
            break  # prepared only when its turn comes, so that its preview is fresh
        try:
            request = await prepare(run, call, _arguments(call))
        except (Exception, SystemExit) as error:
            fail(run, call, error)
            continue
        if request:
            if not reads:
                run.journal.record(*_with_earlier_approval(call, request))
            break
        reads.append(call)
    return reads


def _with_earlier_approval(call: Call, request: e.ApprovalRequested) -> list[e.Event]:
    """An approval that was given ahead holds only for the very plan that was shown."""
    if (ahead := call.approved_ahead) is None:
        return [request]
    if ahead.digest == request.plan.digest():
        return [request, e.ApprovalDecided(call.id, True, allow_host=ahead.allow_host)]
    changed = tr("This plan has changed since you approved it, so it needs a new approval.")
    return [
        replace(request, plan=replace(request.plan, warnings=(changed, *request.plan.warnings)))
    ]


async def prepare(run: Run, call: Call, arguments: Json) -> e.ApprovalRequested | None:
    tool = _tool(run, call)
    plan = await _with_timeout(run, tool.prepare(arguments, run.tool_context))
    if plan is None and tool.kind != "write":
        return None
    if plan is None:
        raise TypeError(f"{tool.name} is a write, yet made no plan")
    warnings = _warnings(run, call.name, arguments, plan)
    if call.restored:
        warnings.append(tr("This call comes from a backup, and may have been done since."))
    plan = replace(plan, warnings=(*plan.warnings, *warnings))
    return e.ApprovalRequested(call.id, call.name, arguments, plan)


async def run_read(run: Run, call: Call) -> None:
    from . import guided  # imported late, for a faster start

    run.journal.record(e.ToolStarted(call.id))
    try:
        with translating_into(guided.result_language(run.history, call)):
            work = _tool(run, call).run(_arguments(call), run.tool_context)
            outcome = await _with_timeout(run, work)
    except (Exception, SystemExit) as error:
        fail(run, call, error)
    else:
        finish(run, call, outcome)


async def commit(run: Run, call: Call) -> None:
    """Carry out an approved plan. Stop waits for it, unless the user gives it up."""
    assert call.approved and call.plan
    try:
        tool = _tool(run, call)
    except StepglassError as error:
        return fail(run, call, error)
    run.journal.record(e.ToolStarted(call.id, effect=True))
    task = asyncio.ensure_future(_commit_and_record(run, call, tool, call.plan))
    try:
        await uncancellable(task)
    finally:
        task.result()  # A failure to record matters more than a Stop.


async def _commit_and_record(run: Run, call: Call, tool: Tool, plan: Plan) -> None:
    work = asyncio.ensure_future(_commit_plan(run, call, tool, plan))
    given_up = asyncio.ensure_future(run.given_up.wait())
    await asyncio.wait([work, given_up], return_when=asyncio.FIRST_COMPLETED)
    given_up.cancel()
    if work.done():
        result = work.result()
    else:
        work.cancel()  # A thread cannot be cancelled, so the effect may still come.
        text = tr("Given up before it finished. It may have happened, or may still happen.")
        result = _result(run, call, Outcome(text, ok=False, undo=receipt_of(plan)), "unknown")
    run.effects.append(result)
    run.journal.record(result)


async def _commit_plan(run: Run, call: Call, tool: Tool, plan: Plan) -> e.ToolFinished:
    try:
        return _result(run, call, await tool.commit(plan, run.tool_context))
    except (Exception, SystemExit) as error:
        return _failure(run, call, error)


def finish(run: Run, call: Call, outcome: Outcome) -> None:
    run.journal.record(_result(run, call, outcome))


def fail(run: Run, call: Call, error: BaseException) -> None:
    """A tool's failure is a result that the model reads, not the end of the run."""
    run.journal.record(_failure(run, call, error))


def _result(
    run: Run, call: Call, outcome: Outcome, status: e.CallOutcomeStatus | None = None
) -> e.ToolFinished:
    outcome = replace(outcome, text=run.keys.mask(storable(outcome.text)))
    sources = (replace(each, text=run.keys.mask(each.text)) for each in outcome.sources)
    outcome = replace(outcome, sources=tuple(sources))
    return e.ToolFinished(call.id, status or ("ok" if outcome.ok else "error"), outcome)


def _failure(run: Run, call: Call, error: BaseException) -> e.ToolFinished:
    unknown = call.effect and isinstance(error, OutcomeUnknown)
    traceback = run.keys.mask(format_traceback(error))
    outcome = Outcome(describe_error(error), ok=False, traceback=traceback)
    return _result(run, call, outcome, "unknown" if unknown else "error")


def describe_error(error: BaseException) -> str:
    return str(error) if isinstance(error, StepglassError) else f"{type(error).__name__}: {error}"


def unknown_tool(name: str, available: Iterable[str]) -> str:
    return tr(
        "Unknown tool: {tool}. The tools that are set up and switched on: {tools}.",
        tool=name,
        tools=", ".join(available) or "—",
    )


def _arguments(call: Call) -> Json:
    if call.edited is None and call.reading and call.reading.problem:
        raise StepglassError(call.reading.problem)
    return call.effective_arguments or {}


def _tool(run: Run, call: Call) -> Tool:
    tools = run.tools_for(run.history.step_of(call).parent)
    if call.name not in tools:
        raise StepglassError(unknown_tool(call.name, tools))
    return tools[call.name]


async def _with_timeout(run: Run, work: Awaitable[T]) -> T:
    seconds = run.limits.tool_seconds
    try:
        async with asyncio.timeout(seconds) as limit:
            return await work
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise RuntimeError("CancelledError") from None  # raised by the tool, not by Stop
    except TimeoutError:
        if not limit.expired():
            raise
        raise StepglassError(
            tr(
                "Timed out after {seconds:g} seconds. "
                "Try again, or raise tool_seconds in Settings.",
                seconds=seconds,
            )
        ) from None


def _warnings(run: Run, tool: str, arguments: Json, plan: Plan) -> list[str]:
    """Warn if the plan repeats an earlier action, or sends mail to a new address."""
    earlier = run.journal.store.similar_calls(tool, arguments, plan.recipients)
    inherited = (c for c in run.history.calls.values() if c.inherited and c.name == tool)
    done = [call for call in (*earlier, *inherited) if call.took_effect]
    warnings = []
    if any(call.effective_arguments == arguments for call in done):
        warnings.append(tr("This repeats an earlier action."))
    known = {to.lower() for call in done if call.plan for to in call.plan.recipients}
    if new := [to for to in plan.recipients if to.lower() not in known]:
        warnings.append(tr("First mail to {addresses}.", addresses=", ".join(new)))
    return warnings
