"""One step: fit the chat into the model's context, ask, and record the reply."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from ..base.errors import StepglassError
from ..base.language import tr
from ..context import compaction
from ..context.builder import PromptParts, estimate_once, system_message
from ..context.rendering import tokens_of
from ..log.entries import Branch, Step
from ..log.events import Purpose
from ..models.messages import Message, Model, ModelError, NullObserver, Prompt, Reply
from . import guided, stops
from .recording import StepRecorder
from .state import Run

MAX_OVERFLOW_RETRIES = 10  # how often running we believe that a smaller request will be accepted


async def ask_model(run: Run, branch: Branch) -> None:
    refused: tuple[ModelError, int] | None = None
    for left in reversed(range(MAX_OVERFLOW_RETRIES)):
        try:
            model, frame = await _fit_context(run, branch, retry_smaller=left > 2)
            prompt, size = build_prompt(frame, model)
            read = None
            if model.profile.protocol == "guided":
                step = guided.next_step(frame, model.profile, run.writes)
                prompt, read = step.prompt, step.read
                size = sum(map(tokens_of, prompt.messages))
            if refused and size >= refused[1]:
                break
            await _ask(run, model, frame, "reply", prompt, size, read)
            return
        except ModelError as error:
            own = (step for step in reversed(run.history.steps) if step.parent == branch.parent)
            if error.fault.kind != "context" or not (asked := next(own).request):
                raise
            # The log now holds the refusal, and the next budget is worked out from it.
            refused = error, asked.sizing.estimate
    assert refused
    raise refused[0]


async def _fit_context(run: Run, branch: Branch, retry_smaller: bool) -> tuple[Model, PromptParts]:
    async def summariser(prompt: Prompt, size: int) -> str:
        try:
            return await _ask(run, model, frame, "summary", prompt, size)
        except ModelError as error:
            if retry_smaller and error.fault.kind == "context":
                raise  # smaller pieces are better than dropped steps
            return ""

    run.about_to_ask += 1
    try:
        model = await run.model()
        frame = build_parts(run, branch, model)
        await compaction.fit(frame, run.journal, summariser)
    finally:
        run.about_to_ask -= 1
    return model, frame


async def summarise_now(run: Run) -> None:
    """Summarise the whole chat, because the person asked for it."""
    model, branch = await run.model(), run.history.main
    frame = build_parts(run, branch, model)

    async def summariser(prompt: Prompt, size: int) -> str:
        if summary := await _ask(run, model, frame, "summary", prompt, size):
            return summary
        raise StepglassError(tr("The model wrote no summary. Try again, or try another model."))

    await compaction.summarise(
        frame, run.journal, summariser, branch.compaction, len(branch.entries)
    )


async def warm_up(run: Run, progress: Callable[[float], None]) -> None:
    """Have the model read what the next request will begin with, so that it is in its cache."""
    model, branch = await run.model(), run.history.main
    frame = build_parts(run, branch, model)
    if (shown := frame.shown(branch.compaction)).tokens > frame.room:
        return  # the next request begins with a summary that is not written yet
    if model.profile.protocol == "guided":
        prompts = guided.warm_up_prompts(frame, run.writes)
    else:
        messages = (frame.system, *shown.messages, Message("user", "…"))
        prompts = [Prompt(messages, frame.tools, fixed=(system_message(),))]
    for prompt in prompts:
        await model.ask(replace(prompt, max_reply_tokens=1), NullObserver(progress))


def build_parts(run: Run, branch: Branch, model: Model) -> PromptParts:
    specs = tuple(tool.spec for tool in run.tools_for(branch.parent).values())
    if model.profile.protocol == "guided":
        overhead = guided.overhead(specs)
    else:
        overhead = estimate_once(model.overhead(specs))
    return run.context.frame(branch, model, specs, run.began, overhead)


def build_prompt(frame: PromptParts, model: Model) -> tuple[Prompt, int]:
    branch = frame.branch
    shown = frame.shown(branch.compaction)
    if shown.tokens > frame.room:
        raise frame.too_small()
    prompt = Prompt(
        (frame.system, *shown.messages),
        frame.tools,
        first=not branch.parent and not _has_called(branch),
        # A small model that asks twice for the same thing would go on asking.
        must_answer=bool(model.profile.builtin and stops.repeated_call(branch.counted, 2)),
        fixed=(system_message(),),
    )
    return prompt, frame.fixed + shown.tokens


def _has_called(branch: Branch) -> bool:
    for entry in reversed(branch.entries):
        if entry is branch.goal:
            break
        if isinstance(entry, Step) and entry.calls:
            return True
    return False


async def _ask(
    run: Run,
    model: Model,
    frame: PromptParts,
    purpose: Purpose,
    prompt: Prompt,
    size: int,
    read: Callable[[Reply], Reply] | None = None,
) -> str:
    recorder = StepRecorder(run, model.profile, frame, size, purpose, prompt.stage)
    with recorder.queued():
        try:
            reply = await model.ask(prompt, recorder)
        except asyncio.CancelledError:
            recorder.stopped()
            raise
    return recorder.replied(read(reply) if read else reply).text.strip()
