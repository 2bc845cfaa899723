"""One step: fit the chat into the model's context, ask, and record the reply."""

import asyncio
from functools import partial

from . import stops
from .log.entries import Branch
from .memory import compaction
from .memory.context import Frame
from .models.exchange import Message, Model, ModelError, Prompt, Reply, Unwatched
from .recording import StepRecorder
from .run import Run

OVERFLOWS = 6  # how often running we believe that a smaller request will be accepted


async def ask_model(run: Run, branch: Branch) -> None:
    refused: tuple[ModelError, int] | None = None
    for left in reversed(range(OVERFLOWS)):
        run.about_to_ask += 1
        try:
            model = await run.model()
            frame = frame_for(run, branch, model)
            await compaction.fit(frame, run.journal, partial(_summarise, run, model, frame))
        finally:
            run.about_to_ask -= 1
        prompt, size = prompt_for(run, frame, model)
        if refused and size >= refused[1]:
            raise refused[0]
        try:
            await _ask(StepRecorder(run, model.profile, frame, size, "reply"), model, prompt)
            return
        except ModelError as error:
            # The log now holds the refusal, and the next budget is worked out from it.
            if error.fault.kind != "context" or not left:
                raise
            refused = error, size


async def summarise_now(run: Run) -> None:
    """Summarise the whole chat, because the person asked for it."""
    model, branch = await run.model(), run.history.main
    frame = frame_for(run, branch, model)

    async def summariser(prompt: Prompt, size: int) -> str:  # a failure is shown, and drops nothing
        reply = await _ask(StepRecorder(run, model.profile, frame, size, "summary"), model, prompt)
        return reply.text.strip()

    await compaction.summarise(
        frame, run.journal, summariser, branch.compaction, len(branch.entries)
    )


async def warm_up(run: Run) -> None:
    """Have the model read what the next request will begin with, so that it is in its cache."""
    model, branch = await run.model(), run.history.main
    frame = frame_for(run, branch, model)
    messages = (frame.system, *frame.shown(branch.compaction).messages, Message("user", "…"))
    await model.ask(Prompt(messages, frame.tools, max_reply_tokens=1), Unwatched())


def frame_for(run: Run, branch: Branch, model: Model) -> Frame:
    specs = tuple(tool.spec for tool in run.tools_for(branch.parent).values())
    return run.context.frame(branch, model, specs, run.began)


def prompt_for(run: Run, frame: Frame, model: Model) -> tuple[Prompt, int]:
    branch = frame.branch
    shown = frame.shown(branch.compaction)
    if shown.tokens > frame.room:
        raise frame.too_small()
    prompt = Prompt(
        (frame.system, *shown.messages),
        frame.tools,
        first=not branch.parent and not _has_called(branch),
        # A small model that asks twice for the same thing would go on asking.
        must_answer=bool(model.profile.builtin and stops.repeats(branch.counted, 2)),
    )
    return prompt, frame.fixed + shown.tokens


def _has_called(branch: Branch) -> bool:
    for entry in reversed(branch.entries):
        if entry is branch.goal:
            break
        if getattr(entry, "calls", None):
            return True
    return False


async def _summarise(run: Run, model: Model, frame: Frame, prompt: Prompt, size: int) -> str:
    try:
        reply = await _ask(StepRecorder(run, model.profile, frame, size, "summary"), model, prompt)
    except ModelError:
        return ""
    return reply.text.strip()


async def _ask(recorder: StepRecorder, model: Model, prompt: Prompt) -> Reply:
    with recorder.queued():
        try:
            reply = await model.ask(prompt, recorder)
        except asyncio.CancelledError:
            recorder.stopped()
            raise
    return recorder.replied(reply)
