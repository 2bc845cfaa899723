"""The agent: ask the model, run the tool calls in its reply, and repeat until it answers.

The loop keeps no state. Each pass reads the chat's log to see what comes next, so calling
`run_agent` again continues a chat after an approval, a pause, a fork or a crash.
"""

from .log.entries import Branch, Step
from .run import approval, model_step, stops, tool_calls
from .run.recording import StepRecorder
from .run.state import Run
from .run.stops import RunResult


async def run_agent(run: Run, branch: Branch) -> RunResult:
    """Run one agent until it answers, waits for the user, or reaches a limit."""
    while True:
        match branch.last:
            case Step() as step if step.open_calls:  # The model asked for tools.
                if result := await run_tool_calls(run, step):
                    return result
            case Step() as step if step.is_answer or step.purpose == "manual":
                return stops.ANSWERED
            case _:  # There is a new message or a tool result for the model to read.
                if result := stops.limit_reached(run.limits, run.usage, branch, run.agent):
                    return result
                await model_step.retry_on_overflow(ask_model, run, branch)
        if stops.should_pause(branch, run.pausing, run.history.options.breakpoints):
            return stops.PAUSED


async def ask_model(run: Run, branch: Branch, retry: model_step.OverflowRetry) -> None:
    """Send the messages and the tool schemas, and write the reply to the log."""
    model = await run.model()
    parts = await model_step.fit_context(run, branch, model, retry)
    messages = (parts.system, *parts.chat_messages())  # user, assistant and tool messages
    request = model_step.build_request(run, model, parts, messages, parts.tools)
    retry.require_smaller(request.tokens)
    with StepRecorder(run, model.profile, parts, request.tokens, request.prompt.stage) as recorder:
        reply = await model.ask(request.prompt, recorder)
    recorder.replied(request.parse_reply(reply))  # Its tool calls become `step.open_calls`.


async def run_tool_calls(run: Run, step: Step) -> RunResult | None:
    """Give each tool call a result, in order. Return early if the run must wait."""
    while calls := step.open_calls:
        call = calls[0]
        if call.status == "waiting":  # The run ends here, and starts again when the user decides.
            return stops.APPROVAL
        if call.approved:
            await approval.commit(run, call)
        else:  # A read runs at once. A write gets a plan, and then waits for approval.
            reads = await approval.prepare_calls(run, calls)
            if result := await tool_calls.run_reads(run, reads, sub_agent=run_agent):
                return result
    return None
