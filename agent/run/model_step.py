"""The details of one model step: fit the chat into the context, and build the request."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from msgspec import structs

from ..base.errors import StepglassError
from ..base.language import tr
from ..config.agent import NO_AGENT
from ..context import compaction
from ..context.builder import PromptParts, estimate_once, first_kept, system_message
from ..context.rendering import tokens_of
from ..log.entries import Branch, Step
from ..models.compat.guesses import may_hide_a_refusal
from ..models.messages import Message, Model, ModelError, NullObserver, Prompt, Reply, ToolSpec
from ..tools.builtin.catalogue import BUILT_IN
from . import guided, stops
from .recording import StepRecorder
from .state import Run
from .withholding import offer_to_withhold

MAX_OVERFLOW_RETRIES = 10
_OVERFLOWS = ("context", "body_size")


@dataclass(frozen=True)
class StepRequest:
    prompt: Prompt
    tokens: int  # our estimate of its size
    parse_reply: Callable[[Reply], Reply] = lambda reply: reply


@dataclass
class OverflowRetry:
    """What one step knows about its requests that the provider refused as too long."""

    tries_left: int = MAX_OVERFLOW_RETRIES
    error: ModelError | None = None
    refused_tokens: int = 0

    def require_smaller(self, tokens: int) -> None:
        """Give up if the new request is no smaller than the one that was refused."""
        if self.error and tokens >= self.refused_tokens:
            raise self.error


async def retry_on_overflow(
    ask: Callable[[Run, Branch, OverflowRetry], Awaitable[None]], run: Run, branch: Branch
) -> None:
    """Call `ask`, and call it again each time the provider says that the request is too long."""
    retry = OverflowRetry()
    while True:
        retry.tries_left -= 1
        try:
            with run.reserve_step(branch):
                return await ask(run, branch, retry)
        except ModelError as error:
            if (offer := offer_to_withhold(run.journal, branch, error.fault)) is not error.fault:
                raise ModelError(offer) from None
            if error is retry.error or error.fault.kind not in _OVERFLOWS or not retry.tries_left:
                raise
            steps = (step for step in reversed(run.history.steps) if step.parent == branch.parent)
            if not (refused := next(steps).request):
                raise
            # The log now holds the refusal, and the next token budget is worked out from it.
            retry.error, retry.refused_tokens = error, refused.sizing.estimate


async def fit_context(run: Run, branch: Branch, model: Model, retry: OverflowRetry) -> PromptParts:
    """Measure the chat for this model, and shorten or summarise it if it is too long."""
    parts = build_parts(run, branch, model)

    async def summariser(prompt: Prompt, tokens: int) -> str:
        try:
            return await _ask_for_summary(run, model, parts, prompt, tokens)
        except ModelError as error:
            if retry.tries_left > 2 and error.fault.kind in _OVERFLOWS:
                raise  # Summarising in smaller pieces is better than leaving steps out.
            return ""

    await compaction.fit(parts, run.journal, summariser)
    return parts


def build_request(
    run: Run,
    model: Model,
    parts: PromptParts,
    messages: tuple[Message, ...],
    tools: tuple[ToolSpec, ...],
) -> StepRequest:
    """The guided protocol rewrites the chat as one small question. The others send it as it is."""
    if model.profile.protocol == "guided":
        step = guided.next_step(parts, model.profile, run.writes)
        prompt = replace(step.prompt, adapted=run.adapted)
        return StepRequest(prompt, sum(map(tokens_of, prompt.messages)), step.read)
    branch = parts.branch
    prompt = Prompt(
        messages,
        tools,
        first=not branch.parent and not _has_called_a_tool(branch),
        # A small model that asks twice for the same thing would go on asking.
        must_answer=bool(model.profile.builtin and stops.repeated_call(branch.counted, 2)),
        fixed=_fixed(parts),
        added_tools=frozenset(name for name, x in run.tools.items() if x not in BUILT_IN),
        after_refusal=_follows_a_refusal(branch),
        adapted=run.adapted,
    )
    return StepRequest(prompt, parts.fixed + parts.shown(branch.compaction).tokens)


async def summarise_now(run: Run) -> None:
    """Summarise the whole chat, because the user asked for it."""
    model, branch = await run.model(), run.history.main
    parts = build_parts(run, branch, model)
    summariser = partial(_ask_for_summary, run, model, parts)
    if not await compaction.summarise_all(parts, run.journal, summariser):
        raise StepglassError(tr("The model wrote no summary. Try again, or try another model."))


async def warm_up(run: Run, progress: Callable[[float], None]) -> None:
    """Have the model read the start of the next request, so that it is in the prompt cache."""
    model, branch = await run.model(), run.history.main
    parts = build_parts(run, branch, model)
    if keep_turns := parts.agent.keep_turns:
        parts.first = first_kept(branch, keep_turns - 1)  # The next message is one of them.
    if (shown := parts.shown(branch.compaction)).tokens > parts.room:
        return  # The next request begins with a summary that is not written yet.
    if model.profile.protocol == "guided":
        prompts = guided.warm_up_prompts(parts, run.writes)
    else:
        messages = (parts.system, *shown.messages, Message("user", "…"))
        prompts = [Prompt(messages, parts.tools, fixed=_fixed(parts))]
    for prompt in prompts:
        await model.ask(replace(prompt, max_reply_tokens=1), NullObserver(progress))


def build_parts(run: Run, branch: Branch, model: Model) -> PromptParts:
    own = (run.context.history.options.agent or NO_AGENT).descriptions
    tools = run.tools_for(branch.parent).values()
    usual = [tool.spec for tool in tools]
    described = frozenset(x.name for x in usual if own.get(x.name, x.description) != x.description)
    specs = tuple(
        structs.replace(spec, description=own[spec.name]) if spec.name in described else spec
        for spec in usual
    )
    advice: tuple[str, ...] = ()
    if model.profile.protocol == "guided":
        overhead = guided.overhead(specs, described)
    else:
        overhead = estimate_once(model.overhead(specs))
        advice = tuple(dict.fromkeys(x.instructions for x in tools if x.instructions))
    return run.context.prompt_parts(
        branch, model, specs, run.steps_before, overhead, described, advice
    )


def _fixed(parts: PromptParts) -> tuple[Message, ...]:
    """What a built-in model may keep on disk, along with the tools. An agent's words never are."""
    return () if parts.described or parts.agent.instructions is not None else (system_message(),)


def _follows_a_refusal(branch: Branch) -> bool:
    step = next((each for each in reversed(branch.entries) if isinstance(each, Step)), None)
    fault = step.failure.fault if step and step.failure else None
    return fault is not None and may_hide_a_refusal(fault.kind, fault.status)


def _has_called_a_tool(branch: Branch) -> bool:
    for entry in reversed(branch.entries):
        if entry is branch.goal:
            break
        if isinstance(entry, Step) and entry.calls:
            return True
    return False


async def _ask_for_summary(
    run: Run, model: Model, parts: PromptParts, prompt: Prompt, tokens: int
) -> str:
    with StepRecorder(run, model.profile, parts, tokens, prompt.stage, "summary") as recorder:
        reply = await model.ask(prompt, recorder)
    reply = recorder.replied(reply)
    return "" if reply.cut_off else reply.text.strip()
