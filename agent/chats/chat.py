"""An open chat, and all that a person can do with it."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from msgspec.structs import replace

from ..base.errors import NotFound, StepglassError, UsageError
from ..base.language import tr
from ..base.records import Json
from ..base.text import storable
from ..config.keys import Keys
from ..config.settings import Profile
from ..context.builder import ContextBuilder
from ..log import events as e
from ..log import forks
from ..log.entries import Call
from ..log.journal import Journal, Update, Waiting
from ..log.locks import ChatLock
from ..log.recovery import close_call
from ..log.store import Store
from ..loop import run_agent
from ..models.messages import Model
from ..run import approval, stops
from ..run.model_step import summarise_now, warm_up
from ..run.state import Run
from ..tools.plan import Outcome, Plan
from ..tools.tool import Tool
from .attachments import MAX_ATTACHMENTS
from .live_settings import LiveSettings
from .model_provider import ModelProvider
from .runner import Runner, Work
from .tool_provider import ToolProvider

MAX_MESSAGE_CHARS = 10_000_000  # characters


async def _drive(run: Run) -> stops.RunResult:
    return await run_agent(run, run.history.main)


class LiveChat:
    """Methods that run the chat return when the run has ended; `history` then says how.

    They raise only if nothing could be started or stored. A model's failure is a status.
    """

    def __init__(
        self,
        id: str,
        store: Store,
        lock: ChatLock,
        keys: Keys,
        settings: LiveSettings,
        models: ModelProvider,
        tools: ToolProvider,
        open_chat: Callable[[str], "LiveChat"],
    ) -> None:
        self.id, self._store, self._lock, self._keys = id, store, lock, keys
        self._settings, self._models, self._tools = settings, models, tools
        self._open_chat = open_chat  # for its forks
        self._journal = Journal(store, id)
        self.history = self._journal.history
        self._context = ContextBuilder(self.history)
        self._runner = Runner(self._journal, self._lock, keys)
        self._holding = self._runner.holding
        self.waiting_for = Waiting("")
        self.so_far = self._journal.so_far

    # Looking

    @property
    def running(self) -> bool:
        """Whether this process is working on it. The status may also tell of another's run."""
        return self._runner.busy

    @property
    def profile(self) -> Profile | None:
        return self._models.profile(self.history.options.profile)

    def listen(self, listener: Callable[[Update], object]) -> Callable[[], None]:
        """Hear of each update, after `history` has taken it in. Returns the way to stop."""
        self._journal.listeners.append(listener)
        return lambda: self._journal.listeners.remove(listener)

    def body(self, id: str) -> bytes:
        """A request or reply as it crossed the wire, by the id in its event."""
        return self._store.bodies.get(self.id, id)

    def events(self, after: int = 0) -> list[e.Event]:
        return self._store.events(self.id, after)

    def call(self, id: str) -> Call:
        if id not in self.history.calls:
            raise NotFound(tr("This chat has no call “{call}”.", call=id))
        return self.history.calls[id]

    async def tools(self, *, start_servers: bool = True) -> dict[str, Tool]:
        """The tools that its model is offered."""
        options = self.history.options
        return await self._tools.enabled(options, self.profile, start_servers=start_servers)

    def refresh(self) -> None:
        """Take in what other processes did, and recover if one of them died running this chat."""
        self._runner.refresh()

    # Running

    async def send(
        self, text: str, attachments: Sequence[e.Attachment] = (), *, step: bool = False
    ) -> None:
        """Add a message and run. Calls that were still waiting are skipped for good."""
        files = [replace(each, text=self._safe(each.text)) for each in attachments]
        message = _message(self._safe(text), files)
        async with self._holding():
            skipped = map(close_call, self.history.open_calls.values())
            await self._go([*skipped, message], fresh=True, step=step)

    async def resume(self, *, step: bool = False) -> None:
        async with self._holding():
            status = self.history.status
            if self.history.open_calls:
                self._settings.require()  # a run that cannot begin would skip them
            if status != "answered":
                await self._go([], fresh=status not in ("approval", "paused"), step=step)

    async def approve(
        self,
        call: str,
        *,
        shown: Plan | None = None,
        arguments: Json | None = None,
        allow_host: bool = False,
        step: bool = False,
    ) -> None:
        """Run a waiting call at once. If `shown` is given, only that very plan is approved."""
        async with self._holding():
            waiting = self._waiting(call)
            if shown is not None and shown != waiting.plan:
                raise UsageError(tr("The plan changed after it was shown. Review it again."))
            if arguments is not None:
                await self._edit(waiting, arguments)
            host = waiting.plan.host if allow_host and waiting.plan else ""
            decision = e.ApprovalDecided(call, True, allow_host=host)
            await self._go([decision] if waiting.plan else [], step=step)

    async def reject(self, call: str, reason: str = "", *, step: bool = False) -> None:
        async with self._holding():
            asked = self.history.step_of(self._waiting(call))
            reason = self._safe(reason.strip())
            said = " ".join(filter(None, [tr("Rejected. Nothing was done."), reason]))
            finished = e.ToolFinished(call, "rejected", Outcome(said, ok=False))
            events: list[e.Event] = [e.ApprovalDecided(call, False, reason), finished]
            if step and asked.purpose == "reply" and len(asked.open_calls) == 1:
                self._journal.record(*events)
                self._rest()  # a request would come next, and step mode pauses before it
            else:
                await self._go(events, step=step)

    async def call_by_hand(self, tool: str, arguments: Json) -> None:
        """Run a tool with no model. It passes the same gate, so a write ends in "approval"."""
        async with self._holding():
            self.configure(tools_on=(*self.history.options.tools_on, tool))
            message = _message(tr("Run {tool} by hand", tool=tool), ())
            call = e.CalledByHand(len(self.history.steps) + 1, e.new_id(), tool, arguments)
            skipped = map(close_call, self.history.open_calls.values())
            await self._go([*skipped, message, call], fresh=True)

    async def summarise(self) -> None:
        """Have the model summarise the chat so far, and show it only that from now on."""
        async with self._holding():
            if self.history.open_calls:
                raise UsageError(tr("Let the open calls finish first, or stop the chat."))
            status, error = self.history.status, self.history.error

            async def work(run: Run) -> stops.RunResult:
                await summarise_now(run)
                return stops.RunResult(status, error)

            await self._go([], work=work)

    def pause(self) -> None:
        """End the run at the next boundary: after the reply, or after its calls."""
        self._runner.pause()

    async def stop(self) -> None:
        """Cancel the model and reads, skip what has not begun, and let a commit finish."""
        await self._runner.stop()

    async def warm(self) -> None:
        """Start a built-in model and have it read the start of the prompt. Nothing is stored."""
        with suppress(StepglassError):  # the first real request will tell the person
            await self.prepare_model()

    async def prepare_model(self) -> None:
        """Like `warm`, but a failure is raised."""
        if self.profile and self.profile.builtin and not self.running:
            doing = tr("The model is reading…")
            try:
                await warm_up(await self._new_run(), lambda done: self._wait_for(doing, done))
            finally:
                self._wait_for("", None)

    # Changing

    def configure(self, **changes: Any) -> None:
        """Change its `Options`: title, profile, instructions, tools, breakpoints or memory."""
        self._journal.catch_up()
        if (options := replace(self.history.options, **changes)) != self.history.options:
            self._journal.record(e.Configured(options))

    async def edit_call(self, call: str, arguments: Json) -> None:
        """Give an open call other arguments. If it was waiting, it now waits with a new plan."""
        async with self._holding():
            await self._edit(self._not_begun(call), arguments)
            self._rest()

    async def supply_result(self, call: str, text: str) -> None:
        """Answer an open call in the tool's place. The tool does not run."""
        async with self._holding():
            self._not_begun(call)
            self._journal.record(
                e.ToolFinished(call, "ok", Outcome(self._safe(text)), supplied=True)
            )
            self._rest()

    async def correct_summary(self, text: str) -> None:
        async with self._holding():
            now = self.history.main.compaction
            if not now.start:
                raise UsageError(tr("This chat has no summary yet."))
            fields = now.parent, now.shortened, now.start, self._safe(text), now.dropped
            self._journal.record(e.Compacted(*fields, edited=True))

    async def undo(self, call: str) -> str:
        """Take an effect back, and say what was done."""
        async with self._holding():
            done = self.call(call)
            tool = (await self._tools.registry.tools(start_servers=False)).get(done.name)
            if done.undone:
                raise StepglassError(tr("This action has been undone already."))
            if done.inherited:
                raise StepglassError(tr("This was done in another chat. Undo it from there."))
            if tool is None or done.outcome is None or done.outcome.undo is None:
                raise StepglassError(tr("This action cannot be undone."))
            try:
                said = await tool.undo(done.outcome.undo, self._tools.context(self.id))
            except Exception as error:
                raise StepglassError(approval.describe_error(error)) from error
            self._journal.record(e.Undone(call, self._safe(said)))
            return said

    def settle(self, call: str, happened: bool) -> None:
        """Record what the person found out about an unknown outcome."""
        self._journal.catch_up()
        if self.call(call).status != "unknown":
            raise UsageError(tr("The outcome of this call is known already."))
        self._journal.record(e.Settled(call, happened))

    def fork(
        self,
        step: int,
        *,
        results: Mapping[str, str] | None = None,
        message: str | None = None,
        **options: Any,
    ) -> "LiveChat":
        """A paused copy of all before `step`. `message` replaces the request current there."""
        self.refresh()
        chosen = replace(self.history.options, **{"listed": True, **options})
        edits = {call: self._safe(text) for call, text in (results or {}).items()}
        id = forks.fork(self._store, self.id, step, chosen, edits, message and self._safe(message))
        return self._open_chat(id)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Keep every process from running it, as while it is deleted."""
        async with self._lock.hold():
            yield
        self._lock.remove()

    async def _go(
        self,
        opening: list[e.Event],
        *,
        fresh: bool = False,
        step: bool = False,
        work: Work = _drive,
    ) -> None:
        if self.history.messages and not self.history.options.listed:
            self.configure(listed=True)  # a check's run that the person carries on is theirs now
        self._journal.record(*opening, e.RunStarted(fresh))
        await self._runner.go(self._new_run, work, self._settings.current.limits, step)

    async def _new_run(self) -> Run:
        self._settings.require()
        await self._models.load_key(self.history.options.profile)
        tool_context = self._tools.context(self.id)
        tools = await self.tools()
        return Run(self._journal, self._context, tool_context, tools, self._model, self._wait_for)

    async def _model(self) -> Model:
        return await self._models.model(self.history.options.profile, self._wait_for)

    def _safe(self, text: str) -> str:
        """Text from the person, fit to store: a key pasted by mistake is hidden."""
        return self._keys.mask(storable(text))

    def _wait_for(self, text: str, done: float | None) -> None:
        if (waiting := Waiting(text, done if text else None)) != self.waiting_for:
            self.waiting_for = waiting
            self._journal.tell(waiting)

    def _rest(self) -> None:
        """After an edit: the chat waits for approval if a call still does, else it is paused."""
        self._runner.end(stops.APPROVAL if self.history.waiting else stops.PAUSED)

    async def _edit(self, call: Call, arguments: Json) -> None:
        events: list[e.Event] = [e.CallEdited(call.id, arguments)]
        if call.status == "waiting":
            try:  # before anything is stored, so that a bad edit leaves the old plan waiting
                asking = await approval.prepare(await self._new_run(), call, arguments)
            except Exception as error:
                raise UsageError(approval.describe_error(error)) from error
            events += [asking] if asking else []
        self._journal.record(*events)

    def _waiting(self, id: str) -> Call:
        self._settings.require()  # a run that cannot begin would skip the call
        call = self.call(id)
        if call.status != "waiting":
            raise UsageError(
                tr(
                    "Call {call} is not waiting for approval: it is {status}.",
                    call=id,
                    status=call.status,
                )
            )
        return call

    def _not_begun(self, id: str) -> Call:
        call = self.call(id)
        if call.status not in ("queued", "waiting"):
            raise UsageError(tr("That call has begun already. Fork the chat to change it."))
        return call


def _message(text: str, attachments: Sequence[e.Attachment]) -> e.UserMessage:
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
    return e.UserMessage(e.new_id(), text, tuple(attachments))
