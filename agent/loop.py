"""The agent: ask the model, run the calls it asks for, and repeat until something ends the run.

Nothing is remembered here. Each turn of the loop looks at the chat's log and does what comes next,
so going on after an approval, a pause, a fork or a crash is just calling `run_agent` again.
"""

from .log.entries import Branch, Step
from .run import stops
from .run.model_step import ask_model
from .run.state import Run
from .run.stops import RunResult
from .run.tool_calls import run_tool_calls


async def run_agent(run: Run, branch: Branch) -> RunResult:
    """Carry a branch forward until it answers, waits for the person, or reaches a limit."""
    while True:
        match branch.last:
            case Step() as step if step.open_calls:
                # A call that needs approval ends the run: nothing is held while a person thinks.
                if ending := await run_tool_calls(run, step, sub_agent=run_agent):
                    return ending
            case Step() as step if step.is_answer or step.purpose == "manual":
                return stops.ANSWERED
            case _:
                if ending := stops.limit_reached(run.limits, run.spent, branch):
                    return ending
                await ask_model(run, branch)
        if stops.should_pause(branch, run.pausing, run.history.options.breakpoints):
            return stops.PAUSED
