"""An open chat, and everything that the user can do with it."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from ..base.errors import NotFound, StepglassError, UsageError
from ..base.language import tr
from ..base.records import Json
from ..base.text import storable
from ..config.agent import NO_AGENT, Agent
from ..config.keys import Keys
from ..config.settings import Profile
from ..context.builder import ContextBuilder
from ..log import events as e
from ..log import forks
from ..log.bodies import Chain
from ..log.database import StorageError
from ..log.entries import Call
from ..log.history import History
from ..log.journal import Journal, Update, Waiting
from ..log.large_values import with_undo_copy
from ..log.locks import ChatLock
from ..log.recovery import close_call
from ..log.store import Store
from ..models.messages import Model
from ..run import approval, stops
from ..run.state import Run
from ..tools.plan import Outcome, Plan
from ..tools.tool import Tool
from .agent_provider import AgentProvider
from .attachments import MAX_ATTACHMENTS, storable_attachments
from .live_settings import LiveSettings
from .model_provider import ModelProvider
from .review import Decision, Review, decision_events, rejection_events
from .runner import Runner, Work
from .tool_provider import ToolProvider

MAX_MESSAGE_CHARS = 10_000_000


async def _run_main_agent(run: Run) -> stops.RunResult:
    from ..loop import run_agent  # imported late, for a faster start

    return await run_agent(run, run.history.main)


class LiveChat:
    """Methods that run the chat return when the run has ended; `history` then says how.

    They raise only if nothing could be started or stored. A model's failure is a status.
    """

    def __init__(
        self,
        journal: Journal,
        lock: ChatLock,
        keys: Keys,
        settings: LiveSettings,
        models: ModelProvider,
        tools: ToolProvider,
        agents: AgentProvider,
        open_chat: Callable[[str], "LiveChat"],
    ) -> None:
        self.id, self._store, self._lock, self._keys = journal.chat, journal.store, lock, keys
        self._settings, self._models, self._tools = settings, models, tools
        self._agents = agents
        self._open_chat = open_chat  # for its forks
        self._journal = journal
        self.history = self._journal.history
        self._context = ContextBuilder(self.history)
        self._runner = Runner(self._journal, self._lock, keys)
        self._exclusive = self._runner.exclusive
        self.review = Review(self.history, self._new_run)
        self.waiting_for = Waiting("")
        self.partial_reply = self._journal.partial_reply

    # Reading the chat

    @property
    def damage(self) -> str:
        """Why only the start of the chat can be read, or "". A damaged chat cannot go on."""
        return self._journal.damage

    @property
    def running(self) -> bool:
        """Whether this process is running the chat. `history.status` covers other processes too."""
        return self._runner.busy

    @property
    def end_is_unsaved(self) -> bool:
        return self._runner.end_is_unsaved

    @property
    def profile(self) -> Profile | None:
        return self._models.profile(self.history.options.chosen_profile)

    def listen(self, listener: Callable[[Update], object]) -> Callable[[], None]:
        """Call `listener` after each update to `history`. Returns a function that unsubscribes."""
        self._journal.listeners.append(listener)
        return lambda: self._journal.listeners.remove(listener)

    def body(self, id: str) -> bytes:
        """The exact bytes of a request or reply. `id` comes from its event."""
        return self._store.bodies.get(self.id, id)

    def events(self, after: int = 0) -> list[e.Event]:
        return self._store.events(self.id, after)

    def call(self, id: str) -> Call:
        if id not in self.history.calls:
            raise NotFound(tr("This chat has no call “{call}”.", call=id))
        return self.history.calls[id]

    async def tools(self, *, start_servers: bool = True) -> dict[str, Tool]:
        """The tools that this chat offers to its model."""
        return await self._tools.enabled(self.history, self.profile, start_servers=start_servers)

    def refresh(self) -> None:
        """Load other processes' events, and recover the chat if one died while running it."""
        self._runner.refresh()

    # Running the chat

    async def send(
        self, text: str, attachments: Sequence[e.Attachment] = (), *, step: bool = False
    ) -> None:
        """Add a message and run. Calls that were still waiting are skipped and never run."""
        _check_message(text, attachments)
        async with self._exclusive():
            await self._load_keys()
            files, originals = await storable_attachments(attachments, self._keys.mask)
            message = e.UserMessage(e.new_id(), self._sanitise(text), files)
            skipped = map(close_call, self.history.open_calls.values())
            await self._start_run([*skipped, message], fresh=True, step=step, originals=originals)

    async def resume(self, *, step: bool = False) -> None:
        async with self._exclusive():
            status = self.history.status
            if self.history.open_calls:
                self._settings.require()  # a run that cannot begin would skip them
                await self._tools.require_switched_on(self.history.open_calls.values())
            if status != "answered":
                await self._start_run([], fresh=status not in ("approval", "paused"), step=step)

    async def approve(
        self,
        call: str,
        *,
        shown: Plan | None = None,
        arguments: Json | None = None,
        allow_host: bool = False,
        step: bool = False,
    ) -> None:
        """Run a waiting call at once. If `shown` is given, only that exact plan is approved."""
        async with self._exclusive():
            waiting = self._waiting_call(call)
            if shown is not None and shown != waiting.plan:
                raise UsageError(tr("The plan changed after it was shown. Review it again."))
            if arguments is not None:
                await self._edit(waiting, arguments)
            host = waiting.plan.host if allow_host and waiting.plan else ""
            decision = e.ApprovalDecided(call, True, allow_host=host)
            await self._start_run([decision] if waiting.plan else [], step=step)

    async def reject(self, call: str, reason: str = "", *, step: bool = False) -> None:
        async with self._exclusive():
            waiting = self._waiting_call(call)
            await self._load_keys()
            events = rejection_events(call, self._sanitise(reason.strip()))
            await self._go_on_after(waiting, events, step)

    async def decide(
        self, decisions: Sequence[Decision], reason: str = "", *, step: bool = False
    ) -> None:
        """Decide the changes that `review` listed, all at once. `reason` goes with a rejection."""
        async with self._exclusive():
            waiting = self._waiting_call(decisions[0].listed.call)
            await self._load_keys()
            events = decision_events(self.history, decisions, self._sanitise(reason.strip()))
            await self._go_on_after(waiting, events, step)

    async def call_by_hand(self, tool: str, arguments: Json) -> None:
        """Run a tool with no model. A write still waits for approval."""
        async with self._exclusive():
            self.configure(tools_on=(*self.history.options.tools_on, tool))
            message = e.UserMessage(e.new_id(), tr("Run {tool} by hand", tool=tool))
            call = e.CalledByHand(len(self.history.steps) + 1, e.new_id(), tool, arguments)
            skipped = map(close_call, self.history.open_calls.values())
            await self._start_run([*skipped, message, call], fresh=True)

    async def summarise(self) -> None:
        """Have the model summarise the chat so far, and send only the summary from now on."""
        from ..run.model_step import summarise_now  # imported late, for a faster start

        async with self._exclusive():
            if self.history.open_calls:
                raise UsageError(tr("Let the tool calls finish first, or stop the chat."))
            status, error = self.history.status, self.history.error

            async def work(run: Run) -> stops.RunResult:
                await summarise_now(run)
                return stops.RunResult(status, error)

            await self._start_run([], work=work)

    def pause(self) -> None:
        """End the run at the next boundary: after the reply, or after its calls."""
        self._runner.pause()

    async def stop(self, *, give_up_after: float | None = None) -> None:
        """Cancel the model and reads, skip what has not begun, and let a commit finish.

        A commit that takes more than `give_up_after` further seconds is given up.
        """
        await self._runner.stop(give_up_after)

    def give_up(self) -> None:
        """Stop the run without waiting. A commit under way is recorded as "may have happened"."""
        self._runner.give_up()

    async def warm(self) -> None:
        """Start a built-in model and have it read the start of the prompt. Nothing is stored."""
        with suppress(StepglassError):  # the first real request will report the error
            await self.prepare_model()

    async def prepare_model(self) -> None:
        """Like `warm`, but a failure is raised."""
        from ..run.model_step import warm_up  # imported late, for a faster start

        if self.profile and self.profile.builtin and not self.running:
            label = tr("The model is reading…")
            try:
                await warm_up(await self._new_run(), lambda done: self._report_wait(label, done))
            finally:
                self._report_wait("", None)

    # Changing the chat

    def configure(self, **changes: Any) -> None:
        """Change its `Options`: title, profile, instructions, tools, breakpoints or memory."""
        self._journal.catch_up()
        if (options := replace(self.history.options, **changes)) != self.history.options:
            self._journal.record(e.Configured(options))

    async def use_agent(self, agent: Agent | str | None) -> None:
        """Go on with an agent, or with the agent of that name. None and "" stand for no agent."""
        async with self._exclusive():
            self.configure(**await self.agent_options(agent))

    async def agent_options(self, agent: Agent | str | None) -> dict[str, Any]:
        """The changes to `Options` that choose an agent. What it sets replaces the chat's own."""
        chosen = await self._storable_agent(agent)
        changes: dict[str, Any] = {"agent": chosen}
        if chosen and chosen.profile:
            changes["profile"] = ""
        if chosen and chosen.instructions is not None:
            changes["instructions"] = None
        if chosen and chosen.tools is not None:
            changes |= {"tools_on": (), "tools_off": ()}
        return changes

    async def run_for(self, history: History) -> Run:
        """A run that builds requests from another state of this chat, under that state's options.

        Give it to `model_step.build_parts` and `build_request`, which store nothing.
        """
        options = history.options
        self._settings.require()
        await self._models.load_key(options.chosen_profile)
        tools = await self._tools.enabled(history, self._models.profile(options.chosen_profile))
        context = self._context if history is self.history else ContextBuilder(history)
        model, tool_context = partial(self._model, history), self._tools.context(self.id)
        return Run(self._journal, context, tool_context, tools, model, self._report_wait)

    async def edit_call(self, call: str, arguments: Json) -> None:
        """Give an open call other arguments. If it was waiting, it now waits with a new plan."""
        async with self._exclusive():
            await self._edit(self._unstarted_call(call), arguments)
            self._end_after_edit()

    async def supply_result(self, call: str, text: str) -> None:
        """Answer an open call in the tool's place. The tool does not run."""
        async with self._exclusive():
            self._unstarted_call(call)
            await self._load_keys()
            self._journal.record(
                e.ToolFinished(call, "ok", Outcome(self._sanitise(text)), supplied=True)
            )
            self._end_after_edit()

    async def correct_summary(self, text: str) -> None:
        async with self._exclusive():
            now = self.history.main.compaction
            if not now.start:
                raise UsageError(tr("This chat has no summary yet."))
            await self._load_keys()
            summary = self._sanitise(text)
            self._journal.record(
                replace(now, at=time.time(), summary=summary, edited=True, quoted=())
            )

    async def undo(self, call: str) -> str:
        """Undo a call's side effect, and return a description of what was done."""
        async with self._exclusive():
            done = self.call(call)
            tool = (await self._tools.registry.tools(start_servers=False)).get(done.name)
            if done.undone:
                raise StepglassError(tr("This action has been undone already."))
            if done.inherited:
                raise StepglassError(tr("This was done in another chat. Undo it from there."))
            if tool is None or done.outcome is None or done.outcome.undo is None:
                raise StepglassError(tr("This action cannot be undone."))
            receipt = with_undo_copy(done.outcome.undo, self._store.bodies, self.id)
            try:
                result = await tool.undo(receipt, self._tools.context(self.id))
            except Exception as error:
                raise StepglassError(approval.describe_error(error)) from error
            try:
                self._journal.record(e.Undone(call, self._sanitise(result)))
            except StorageError as error:
                undone = tr("{tool} was undone, but that could not be recorded.", tool=done.name)
                raise StorageError(f"{undone}\n{error}") from error
            return result

    def settle(self, call: str, happened: bool) -> None:
        """Record whether a call with an unknown outcome took effect, as the user found out."""
        self._journal.catch_up()
        if self.call(call).status != "unknown":
            raise UsageError(tr("The outcome of this call is known already."))
        self._journal.record(e.Settled(call, happened))

    def fork(self, step: int, **changes: Any) -> "LiveChat":
        """Fork in this thread. `Engine.fork` does the same without blocking the event loop."""
        return self._open_chat(self.prepare_fork(step, **changes)(self._store))

    def prepare_fork(
        self,
        step: int,
        *,
        results: Mapping[str, str] | None = None,
        message: str | None = None,
        **options: Any,
    ) -> Callable[[Store], str]:
        """Return a function that stores a paused copy of the chat before `step`, and gives its id.

        `message` replaces the copy's last message.
        """
        self.refresh()
        if results or message:
            self._keys.load_blocking(self._settings.secret_names())
        chosen = replace(self.history.options, **{"listed": True, **options})
        edits = {call: self._sanitise(text) for call, text in (results or {}).items()}
        message, length = message and self._sanitise(message), self.history.length
        return lambda store: forks.fork(store, self.id, length, step, chosen, edits, message)

    async def _start_run(
        self,
        first_events: list[e.Event],
        *,
        fresh: bool = False,
        step: bool = False,
        work: Work = _run_main_agent,
        originals: Sequence[Chain] = (),
    ) -> None:
        if agent := self.history.options.agent:  # Its file may have been edited since the last run.
            self.configure(agent=await self._storable_agent(self._agents.latest(agent)))
        if self.history.messages and not self.history.options.listed:
            self.configure(listed=True)  # a check's run joins the list once it is continued
        self._journal.record(*first_events, e.RunStarted(fresh), originals=originals)
        await self._runner.execute(self._new_run, work, self._settings.current.limits, step)

    async def _go_on_after(self, call: Call, decided: list[e.Event], step: bool) -> None:
        reply = self.history.step_of(call)
        rejected = sum(isinstance(each, e.ToolFinished) for each in decided)
        if step and reply.purpose == "reply" and len(reply.open_calls) == rejected:
            self._journal.record(*decided)
            self._end_after_edit()  # a request would come next, and step mode pauses before it
        else:
            await self._start_run(decided, step=step)

    async def _new_run(self) -> Run:
        return await self.run_for(self.history)

    async def _model(self, history: History) -> Model:
        options = history.options
        temperature = (options.agent or NO_AGENT).temperature
        return await self._models.model(options.chosen_profile, self._report_wait, temperature)

    async def _storable_agent(self, agent: Agent | str | None) -> Agent | None:
        if (chosen := await self._agents.resolve(agent)) is None:
            return None
        await self._load_keys()
        return replace(
            chosen,
            instructions=chosen.instructions and self._sanitise(chosen.instructions),
            descriptions={name: self._sanitise(x) for name, x in chosen.descriptions.items()},
        )

    async def _load_keys(self) -> None:
        """`_sanitise` can mask only the keys that were read from the keyring."""
        await self._keys.load(self._settings.secret_names())

    def _sanitise(self, text: str) -> str:
        """Make the user's text safe to store. An API key that was pasted by mistake is masked."""
        return self._keys.mask(storable(text))

    def _report_wait(self, text: str, done: float | None) -> None:
        if (waiting := Waiting(text, done if text else None)) != self.waiting_for:
            self.waiting_for = waiting
            self._journal.notify(waiting)

    def _end_after_edit(self) -> None:
        """After an edit: the chat waits for approval if a call still does, else it is paused."""
        self._runner.end(stops.APPROVAL if self.history.waiting else stops.PAUSED)

    async def _edit(self, call: Call, arguments: Json) -> None:
        events: list[e.Event] = [e.CallEdited(call.id, arguments)]
        if call.status == "waiting":
            try:  # before anything is stored, so that a bad edit leaves the old plan waiting
                approval_request = await approval.prepare(await self._new_run(), call, arguments)
            except Exception as error:
                raise UsageError(approval.describe_error(error)) from error
            events += [approval_request] if approval_request else []
        self._journal.record(*events)

    def _waiting_call(self, id: str) -> Call:
        self._settings.require()  # a run that cannot begin would skip the call
        call = self.call(id)
        if call.status == "queued" and self.history.status == "paused":
            raise UsageError(tr("Call {call} has no plan yet. Resume the chat first.", call=id))
        if call.status != "waiting":
            raise UsageError(
                tr(
                    "Call {call} is not waiting for approval: it is {status}.",
                    call=id,
                    status=call.status,
                )
            )
        return call

    def _unstarted_call(self, id: str) -> Call:
        call = self.call(id)
        if call.status not in ("queued", "waiting"):
            raise UsageError(tr("That tool call has already started. Fork the chat to change it."))
        return call


def _check_message(text: str, attachments: Sequence[e.Attachment]) -> None:
    if not text.strip() and not attachments:
        raise UsageError(tr("The message is empty. Type something first."))
    if len(text) > MAX_MESSAGE_CHARS:
        raise UsageError(
            tr(
                "A message can hold {most:,} characters. Attach it as a file.",
                most=MAX_MESSAGE_CHARS,
            )
        )
    if len(attachments) > MAX_ATTACHMENTS:
        raise UsageError(
            tr("A message can carry {most} files. Send the rest in another.", most=MAX_ATTACHMENTS)
        )
