"""An open chat, and all that a person can do with it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from . import gate, stops
from .asking import summarise_now, warm_up
from .attachments import MOST_ATTACHMENTS
from .errors import NotFound, StepglassError, UsageError
from .language import tr
from .log import events as e
from .log import forks
from .log.database import StorageError
from .log.entries import Call
from .log.journal import Journal, Update, Waiting
from .log.locks import ChatLock
from .log.recovery import after_crash, give_up
from .loop import drive
from .memory.context import Context
from .models.exchange import Json, Model
from .run import Run
from .settings import Profile
from .text import storable
from .threads import to_the_end
from .tools.plan import Outcome, Plan
from .tools.tool import Tool
from .tools.toolbox import switched_on

if TYPE_CHECKING:
    from .engine import Engine

LONGEST_MESSAGE = 10_000_000  # characters


class LiveChat:
    """Methods that run the chat return when the run has ended; `history` then says how.

    They raise only if nothing could be started or stored. A model's failure is a status.
    """

    def __init__(self, engine: "Engine", id: str) -> None:
        self.id, self._engine = id, engine
        self._journal = Journal(engine.store, id)
        self._lock = ChatLock(engine.home.root, id)
        self.history = self._journal.history
        self._context = Context(self.history)
        self._task: asyncio.Task[stops.Ending] | None = None
        self._run: Run | None = None
        self._pausing = self._stopping = False
        self._idle = asyncio.Event()
        self._idle.set()
        self.waiting_for = ""  # see `Waiting`
        self.so_far = self._journal.so_far

    # Looking

    @property
    def running(self) -> bool:
        """Whether this process is working on it. The status may also tell of another's run."""
        return not self._idle.is_set()

    @property
    def profile(self) -> Profile | None:
        return self._engine.profile(self.history.options.profile)

    def listen(self, listener: Callable[[Update], object]) -> Callable[[], None]:
        """Hear of each update, after `history` has taken it in. Returns the way to stop."""
        self._journal.listeners.append(listener)
        return lambda: self._journal.listeners.remove(listener)

    def body(self, id: str) -> bytes:
        """A request or reply as it crossed the wire, by the id in its event."""
        return self._engine.store.bodies.get(self.id, id)

    def events(self, after: int = 0) -> list[e.Event]:
        return self._engine.store.events(self.id, after)

    def call(self, id: str) -> Call:
        if id not in self.history.calls:
            raise NotFound(tr("This chat has no call “{call}”.", call=id))
        return self.history.calls[id]

    async def tools(self, *, start_servers: bool = True) -> dict[str, Tool]:
        """The tools that its model is offered."""
        tools = await self._engine.toolbox.tools(start_servers=start_servers)
        options, small = self.history.options, bool(self.profile and self.profile.builtin)
        settings = self._engine.settings
        return switched_on(tools.values(), settings, options.tools_on, options.tools_off, small)

    def refresh(self) -> None:
        """Take in what other processes did, and recover if one of them died running this chat."""
        self._journal.catch_up()
        if self.history.status == "running" and not self._lock.held:
            with suppress(StorageError), self._lock.if_free() as free:  # reading needs no space
                if free:
                    self._recover()

    # Running

    async def send(
        self, text: str, attachments: Sequence[e.Attachment] = (), *, step: bool = False
    ) -> None:
        """Add a message and run. Calls that were still waiting are skipped for good."""
        message = _message(text, attachments)
        async with self._holding():
            skipped = map(give_up, self.history.open_calls.values())
            await self._go([*skipped, message], fresh=True, step=step)

    async def resume(self, *, step: bool = False) -> None:
        async with self._holding():
            status = self.history.status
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
            self._waiting(call)
            reason = storable(reason.strip())
            said = " ".join(filter(None, [tr("Rejected. Nothing was done."), reason]))
            finished = e.ToolFinished(call, "rejected", Outcome(said, ok=False))
            await self._go([e.ApprovalDecided(call, False, reason), finished], step=step)

    async def call_by_hand(self, tool: str, arguments: Json) -> None:
        """Run a tool with no model. It passes the same gate, so a write ends in "approval"."""
        async with self._holding():
            self.configure(tools_on=(*self.history.options.tools_on, tool))
            message = _message(tr("Run {tool} by hand", tool=tool), ())
            call = e.CalledByHand(len(self.history.steps) + 1, e.new_id(), tool, arguments)
            skipped = map(give_up, self.history.open_calls.values())
            await self._go([*skipped, message, call], fresh=True)

    async def summarise(self) -> None:
        """Have the model summarise the chat so far, and show it only that from now on."""
        async with self._holding():
            if self.history.open_calls:
                raise UsageError(tr("Let the open calls finish first, or stop the chat."))
            status, error = self.history.status, self.history.error

            async def work(run: Run) -> stops.Ending:
                await summarise_now(run)
                return stops.Ending(status, error)

            await self._go([], work=work)

    def pause(self) -> None:
        """End the run at the next boundary: after the reply, or after its calls."""
        self._pausing = True
        if self._run:
            self._run.pausing = True

    async def stop(self) -> None:
        """Cancel the model and reads, skip what has not begun, and let a commit finish."""
        if self.running:
            self._stopping = True
            if self._task:
                self._task.cancel()
            await self._idle.wait()
        elif self.history.status in ("approval", "paused", "running"):
            async with self._holding():
                if self.history.status in ("approval", "paused"):
                    self._end(stops.STOPPED, give_up_calls=True)

    async def warm(self) -> None:
        """Start a built-in model and have it read the start of the prompt. Nothing is stored."""
        if self.profile and self.profile.builtin and not self.running:
            with suppress(StepglassError):  # the first real request will tell the person
                await warm_up(await self._new_run())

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
            self._journal.record(e.ToolFinished(call, "ok", Outcome(storable(text)), supplied=True))
            self._rest()

    async def correct_summary(self, text: str) -> None:
        async with self._holding():
            now = self.history.main.compaction
            if not now.start:
                raise UsageError(tr("This chat has no summary yet."))
            fields = now.parent, now.shortened, now.start, storable(text), now.dropped
            self._journal.record(e.Compacted(*fields, edited=True))

    async def undo(self, call: str) -> str:
        """Take an effect back, and say what was done."""
        async with self._holding():
            done = self.call(call)
            tool = (await self._engine.toolbox.tools(start_servers=False)).get(done.name)
            if done.undone:
                raise StepglassError(tr("This action has been undone already."))
            if done.inherited:
                raise StepglassError(tr("This was done in another chat. Undo it from there."))
            if tool is None or done.outcome is None or done.outcome.undo is None:
                raise StepglassError(tr("This action cannot be undone."))
            try:
                said = await tool.undo(done.outcome.undo, self._engine.workspace(self.id))
            except Exception as error:
                raise StepglassError(gate.describe(error)) from error
            self._journal.record(e.Undone(call, storable(said)))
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
        store = self._engine.store
        id = forks.fork(
            store, self.id, step, options=chosen, results=results or {}, message=message
        )
        return self._engine.chat(id)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Keep every process from running it, as while it is deleted."""
        async with self._lock.hold():
            yield
        self._lock.remove()

    # The run itself

    @asynccontextmanager
    async def _holding(self) -> AsyncIterator[None]:
        async with self._lock.hold():
            self._idle.clear()
            self._pausing = self._stopping = False
            try:
                self._recover()
                yield
            finally:
                self._idle.set()

    def _recover(self) -> None:
        self._journal.catch_up()
        if self.history.status == "running":
            self._journal.record(*after_crash(self.history))

    async def _go(
        self,
        opening: list[e.Event],
        *,
        fresh: bool = False,
        step: bool = False,
        work: Callable[[Run], Awaitable[stops.Ending]] | None = None,
    ) -> None:
        self._pausing |= step
        if self.history.messages and not self.history.options.listed:
            self.configure(listed=True)  # a check's run that the person carries on is theirs now
        self._journal.record(*opening, e.RunStarted(fresh))
        task = self._task = asyncio.ensure_future(self._work(work))
        limits = self._engine.settings.limits
        left = limits.max_seconds and max(limits.max_seconds - self.history.spent.seconds, 0)
        cut_short = stops.STOPPED
        try:
            if not self._stopping and not (await asyncio.wait([task], timeout=left))[0]:
                cut_short = stops.out_of_time(limits)
        finally:
            task.cancel()
            try:
                await to_the_end(task)
            finally:
                self._task = self._run = None
                if task.cancelled():
                    self._end(cut_short, give_up_calls=True)
                elif (error := task.exception()) is None:
                    self._end(task.result())
                else:
                    self._failed(error)

    async def _work(self, work: Callable[[Run], Awaitable[stops.Ending]] | None) -> stops.Ending:
        self._engine.require_settings()
        run = self._run = await self._new_run()
        run.pausing = self._pausing
        return await (work(run) if work else drive(run, self.history.main))

    async def _new_run(self) -> Run:
        workspace = self._engine.workspace(self.id)
        return Run(self._journal, self._context, workspace, await self.tools(), self._model)

    async def _model(self) -> Model:
        return await self._engine.model(self.history.options.profile, self._wait_for)

    def _wait_for(self, text: str) -> None:
        self.waiting_for = text
        self._journal.tell(Waiting(text))

    def _failed(self, error: BaseException) -> None:
        message = self._engine.keys.mask(storable(gate.describe(error)))
        self._end(stops.Ending("failed", message), give_up_calls=True)
        if not isinstance(error, StepglassError):
            raise error  # a fault of ours: the chat is in order, and now it should be heard of

    def _end(self, ending: stops.Ending, *, give_up_calls: bool = False) -> None:
        closed = [give_up(call) for call in self.history.open_calls.values() if give_up_calls]
        waiting = 0 if give_up_calls else len(self.history.waiting)
        self._journal.record(*closed, e.RunEnded(ending.status, ending.error, waiting))

    def _rest(self) -> None:
        """After an edit: the chat waits for approval if a call still does, else it is paused."""
        self._end(stops.APPROVAL if self.history.waiting else stops.PAUSED)

    async def _edit(self, call: Call, arguments: Json) -> None:
        events: list[e.Event] = [e.CallEdited(call.id, arguments)]
        if call.status == "waiting":
            self._engine.require_settings()
            try:  # before anything is stored, so that a bad edit leaves the old plan waiting
                asking = await gate.prepare(await self._new_run(), call, arguments)
            except Exception as error:
                raise UsageError(gate.describe(error)) from error
            events += [asking] if asking else []
        self._journal.record(*events)

    def _waiting(self, id: str) -> Call:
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
    if len(text) > LONGEST_MESSAGE:
        raise UsageError(
            tr("A message can hold {most:,} characters. Attach it as a file.", most=LONGEST_MESSAGE)
        )
    if len(attachments) > MOST_ATTACHMENTS:
        raise UsageError(
            tr("A message can carry {most} files. Send the rest in another.", most=MOST_ATTACHMENTS)
        )
    return e.UserMessage(e.new_id(), storable(text), tuple(attachments))
