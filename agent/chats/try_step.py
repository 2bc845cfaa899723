"""Ask a step again, several times, to see how the replies vary.

The request is built by the loop's own code, from the chat as it stood before the step. It is
recorded in memory only, and no tool runs. A fork can then take one reply, with its exact bytes.
"""

import asyncio
import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from ..base.errors import StepglassError, UsageError
from ..base.language import tr
from ..base.records import Json
from ..base.threads import uncancellable
from ..config.agent import NO_AGENT, Agent
from ..log import events as e
from ..log import forks
from ..log.background import finish_with_own_store, with_own_store
from ..log.bodies import Chain, no_such_chat
from ..log.entries import Step
from ..log.history import History
from ..log.scratch import ScratchJournal
from ..log.store import Store
from ..models.messages import ModelError, Reply, Stage
from ..run import model_step
from ..run.recording import StepRecorder
from .chat import LiveChat
from .engine import Engine

MAX_TRIES = 100
MAX_TRIES_AT_ONCE = 4


class AskedCall(NamedTuple):
    name: str
    arguments: Json | None  # None if they were unreadable, or if a plan has only chosen the tool


@dataclass(frozen=True, eq=False)
class StepReply:
    """What the model replied to a step: at the time, or in one try."""

    reply: Reply = field(default_factory=Reply)
    calls: tuple[AskedCall, ...] = ()
    stage: Stage = ""
    error: str = ""  # why there is no reply
    events: tuple[e.Event, ...] = ()  # of a try: what a fork stores, along with `bodies`
    bodies: tuple[Chain, ...] = ()
    options: e.Options = field(default_factory=e.Options)

    @classmethod
    def of(cls, step: Step) -> "StepReply":
        if step.status != "ok":
            failure = step.failure if step.status == "failed" else None
            error = failure.fault.message if failure else tr("The reply did not finish.")
            return cls(step.reply, (), step.stage, error)
        calls = [AskedCall(call.name, call.arguments) for call in step.calls]
        return cls(step.reply, (*calls, *_planned(step.reply)), step.stage)


def why_not_try(step: Step) -> str:
    if step.purpose == "manual":
        return tr(
            "In step {step} you ran a tool by hand, so there is no request to try again.",
            step=step.number,
        )
    if step.purpose == "summary":
        return tr(
            "Step {step} wrote a summary, which cannot be tried again. "
            "Correct the summary, or try the step after it.",
            step=step.number,
        )
    return ""


def why_not_fork(step: Step) -> str:
    if not step.parent:
        return ""
    return tr("This step belongs to a sub-agent, so its replies cannot become a fork.")


class StepRetry:
    def __init__(self, engine: Engine, chat: LiveChat, step: int) -> None:
        if not 1 <= step <= len(chat.history.steps):
            raise forks.no_such_step(chat.history, step)
        self._engine, self._chat, self.step = engine, chat, chat.history.steps[step - 1]

    async def options_then(self) -> e.Options:
        """The chat's options, and its agent's values, as they were at the step."""
        events = await with_own_store(self._engine.store, self._events_before)
        changes = (each.options for each in reversed(events) if isinstance(each, e.Configured))
        return next(changes, e.Options())

    async def options_now(self) -> e.Options:
        """The options that the chat's next message would get, with its agent's file read again."""
        options = self._chat.history.options
        if not (agent := options.agent):
            return options
        changes = await self._chat.agent_options(self._engine.agents.find(agent.name) or agent)
        return replace(options, agent=changes["agent"])

    async def changed(
        self,
        options: e.Options,
        agent: Agent | str | None = None,
        profile: str = "",
        temperature: float | None = None,
    ) -> e.Options:
        """The options with whichever of these are given. The agent "" stands for no agent."""
        if agent is not None:
            options = replace(options, **await self._chat.agent_options(agent))
        if profile:
            if not (settings := self._engine.require_settings()).find_profile(profile):
                raise UsageError(
                    tr(
                        "No profile is named “{name}”. Choose from: {names}.",
                        name=profile,
                        names=", ".join(settings.profiles) or "—",
                    )
                )
            options = replace(options, profile=profile)
        if temperature is not None:
            warmed = replace(options.agent or NO_AGENT, temperature=temperature)
            options = replace(options, agent=warmed)
        return options

    async def ask(
        self,
        options: e.Options,
        times: int,
        replied: Callable[[StepReply], object],
        report_wait: Callable[[str, float | None], None] = lambda _text, _done: None,
    ) -> None:
        """Call `replied` as each try ends. If the first fails, its error is raised."""
        if problem := why_not_try(self.step):
            raise UsageError(problem)
        if not 1 <= times <= MAX_TRIES:
            raise UsageError(tr("A step can be tried 1 to {most} times at once.", most=MAX_TRIES))
        history, steps_before = await with_own_store(self._engine.store, self._history_before)
        shared = ScratchJournal(history, read_only=False)
        shared.record(e.Configured(options))
        run = await self._chat.run_for(history)
        run = dataclasses.replace(run, journal=shared, report_wait=report_wait)
        run.steps_before = steps_before
        temperature = (options.agent or NO_AGENT).temperature
        model = await self._engine.models.model(options.chosen_profile, report_wait, temperature)
        # A smaller model may need a summary first. All the tries then share that one.
        branch = history.branches[self.step.parent]
        parts = await model_step.fit_context(run, branch, model, model_step.OverflowRetry())
        messages = (parts.system, *parts.chat_messages())
        request = model_step.build_request(run, model, parts, messages, parts.tools)
        stage = request.prompt.stage

        async def try_once() -> StepReply:
            own = ScratchJournal(history, read_only=True)
            own_run = dataclasses.replace(run, journal=own)
            try:
                with StepRecorder(own_run, model.profile, parts, request.tokens, stage) as recorder:
                    reply = await model.ask(request.prompt, recorder)
            except ModelError as error:
                return StepReply(stage=stage, error=run.keys.mask(str(error)))
            reply = recorder.replied(request.parse_reply(reply))
            events, bodies = (*shared.events, *own.events), (*shared.bodies, *own.bodies)
            return StepReply(reply, _calls(own.events[-1]), stage, "", events, bodies, options)

        # The first goes alone: it finds a wrong key once, and fills the provider's prompt cache.
        if (first := await try_once()).error:
            raise StepglassError(first.error)
        replied(first)
        left = iter(range(times - 1))

        async def work() -> None:
            for _ in left:
                replied(await try_once())

        at_once = 1 if model.profile.builtin else MAX_TRIES_AT_ONCE
        workers = [asyncio.ensure_future(work()) for _ in range(at_once)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await uncancellable(asyncio.gather(*workers, return_exceptions=True))

    async def fork(self, tried: StepReply) -> LiveChat:
        """A copy of the chat in which the step got this reply. Its calls have not run."""
        if problem := why_not_fork(self.step) or tried.error:
            raise UsageError(problem)
        began, ended = tried.events[0].at, tried.events[-1].at
        events = (
            e.RunEnded("paused", seconds=0, at=self.step.at),
            e.RunStarted(at=began),
            *tried.events,
            e.RunEnded("paused", seconds=ended - began, at=ended),
        )
        self._chat.refresh()
        chat, length, number = self._chat.id, self._chat.history.length, self.step.number
        options = replace(tried.options, title=self._chat.history.options.title, listed=True)
        options = replace(options, remembered=self._chat.history.options.remembered)

        def store_fork(store: Store) -> str:
            return forks.fork(store, chat, length, number, options, {}, None, events, tried.bodies)

        return await self._engine.load_chat(
            await finish_with_own_store(self._engine.store, store_fork)
        )

    def _events_before(self, store: Store) -> list[e.Event]:
        events = store.events(self._chat.id)
        if len(events) < self.step.seq:
            raise no_such_chat(self._chat.id)
        return events[: self.step.seq - 1]

    def _history_before(self, store: Store) -> tuple[History, int]:
        """The chat before the step, and how many steps it had when that step's run began."""
        history, steps_before = History(), 0
        for event in self._events_before(store):
            history.apply(event)
            if isinstance(event, e.RunStarted):
                steps_before = len(history.steps)
        return history, steps_before


def _calls(event: e.Event) -> tuple[AskedCall, ...]:
    assert isinstance(event, e.ModelReplied)
    pairs = zip(event.reply.calls, event.calls, strict=True)
    return (*(AskedCall(raw.name, read.arguments) for raw, read in pairs), *_planned(event.reply))


def _planned(reply: Reply) -> list[AskedCall]:
    """In a guided plan step, the tools chosen are the reply."""
    return [AskedCall(name, None) for name in reply.planned]
