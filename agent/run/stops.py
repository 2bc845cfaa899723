"""Why a run ends. Every rule is here, as a pure function of the log."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ..base.language import tr
from ..config.agent import Agent
from ..config.settings import Limits
from ..log.entries import Branch, Call, Step
from ..log.events import ChatStatus
from ..log.history import RunUsage

MAX_REPEATS = 3  # how many times in a row a model may repeat itself or fail


@dataclass(frozen=True)
class RunResult:
    status: ChatStatus
    error: str = ""
    stuck: bool = False  # only this branch must stop; a sub-agent's parent can continue


ANSWERED, APPROVAL = RunResult("answered"), RunResult("approval")
PAUSED, STOPPED = RunResult("paused"), RunResult("stopped")


def limit_reached(
    limits: Limits, spent: RunUsage, branch: Branch, agent: Agent
) -> RunResult | None:
    """Return why no further request may be sent, or None if one may."""
    if result := _stuck(branch.counted[-MAX_REPEATS:]):
        return result
    if agent.max_steps and spent.steps >= agent.max_steps:
        reason = tr(
            "Stopped after {count} steps, this agent's limit for one message. "
            "Continue, or raise the agent's max_steps.",
            count=agent.max_steps,
        )
        return RunResult("limit", reason)
    if not agent.max_steps and spent.steps >= limits.max_steps:
        reason = tr(
            "Stopped after {count} steps, the limit for one message. "
            "Continue, or raise max_steps in Settings.",
            count=limits.max_steps,
        )
        return RunResult("limit", reason)
    if limits.max_tokens and spent.tokens >= limits.max_tokens:
        reason = tr(
            "Stopped after {count} tokens; the budget for one message is {limit}. "
            "Continue, or raise max_tokens in Settings.",
            count=spent.tokens,
            limit=limits.max_tokens,
        )
        return RunResult("limit", reason)
    return None


def out_of_time(limits: Limits) -> RunResult:
    reason = tr(
        "Stopped after {seconds:g} seconds, the time limit for one message. "
        "Continue, or raise max_seconds in Settings.",
        seconds=limits.max_seconds,
    )
    return RunResult("limit", reason)


def should_pause(branch: Branch, pausing: bool, breakpoints: Collection[str]) -> bool:
    """Whether step mode, Pause or a breakpoint holds the run after a reply or its tool calls."""
    step = branch.last
    if not isinstance(step, Step) or step.is_answer or step.purpose == "manual":
        return False
    return pausing or any(call.name in breakpoints for call in step.open_calls)


def most_urgent(results: Iterable[RunResult | None]) -> RunResult | None:
    """Choose the run's result when several sub-agents have stopped for different reasons."""
    order = ("approval", "limit", "paused")
    return min(filter(None, results), key=lambda each: order.index(each.status), default=None)


def repeated_call(steps: list[Step], times: int) -> str | None:
    """The tool that each of the last `times` steps called with the same arguments and result."""
    if len(steps) < times:
        return None
    first, *rest = (
        [(x.name, x.arguments, _read_result(x)) for x in step.calls if x.arguments is not None]
        for step in steps[-times:]
    )
    return first[0][0] if first and all(calls == first for calls in rest) else None


def _read_result(call: Call) -> object:
    """What a read found. A model that waits for a job reads again, and learns something new."""
    is_write = call.plan is not None and not call.plan.host
    if is_write or call.name == "get_current_time" or call.outcome is None:
        return None  # the clock always differs, and a write is repeated whatever it answers
    return call.outcome.text, call.outcome.images


def _stuck(steps: list[Step]) -> RunResult | None:
    problems = [step.reply.problem for step in steps]
    if problems[-1:] == ["empty"] and steps[-1].reply.cut_off:
        reason = tr(
            "The model used up its tokens before it wrote anything. "
            "Raise the reply token limit, or lower the reasoning effort, in Settings."
        )
        return RunResult("failed", reason, stuck=True)
    if problems[-2:] == ["markup", "markup"]:
        reason = tr(
            "The model wrote a tool call as plain text, so nothing ran. "
            "Try the JSON action protocol or another model in Settings."
        )
        return RunResult("failed", reason, stuck=True)
    if len(steps) < MAX_REPEATS:
        return None
    if set(problems) == {"empty"}:
        reason = tr("The model sent three empty replies in a row. Try again, or try another model.")
        return RunResult("failed", reason, stuck=True)
    if all(problems):
        reason = tr("Stopped after three unreadable replies in a row. Continue, or switch models.")
    elif failing := sorted(set.intersection(*map(_failed_tools, steps))):
        reason = tr(
            "Stopped because {tool} failed three times in a row. "
            "Look at its error on the timeline, then continue.",
            tool=failing[0],
        )
    elif tool := repeated_call(steps, MAX_REPEATS):
        reason = tr(
            "Stopped because the model repeated the same call to {tool} three times in a row. "
            "Continue, or rephrase your request.",
            tool=tool,
        )
    else:
        return None
    return RunResult("limit", reason, stuck=True)


def _failed_tools(step: Step) -> set[str]:
    failed = {call.name for call in step.calls if call.status == "error"}
    return failed - {call.name for call in step.calls if call.status == "ok"}
