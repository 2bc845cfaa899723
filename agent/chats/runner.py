"""Start and end a chat's runs: hold its lock, apply the time limit, and record how each ended."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.text import one_line, storable
from ..base.threads import uncancellable
from ..config.keys import Keys
from ..config.settings import Limits
from ..log import events as e
from ..log.database import StorageError
from ..log.entries import Call
from ..log.journal import Journal
from ..log.locks import ChatLock
from ..log.recovery import after_crash, close_call
from ..run import approval, stops
from ..run.state import Run
from ..run.stops import RunResult

Work = Callable[[Run], Awaitable[RunResult]]

GIVE_UP_SECONDS = 5  # how long Quit waits for a write, and when the window offers to give it up


class Runner:
    def __init__(self, journal: Journal, lock: ChatLock, keys: Keys) -> None:
        self._journal, self._history, self._lock, self._keys = journal, journal.history, lock, keys
        self._task: asyncio.Task[RunResult] | None = None
        self._run: Run | None = None
        self._effects: list[e.ToolFinished] = []  # the latest run's, stored or not
        self._unsaved_end: tuple[int, StorageError] | None = None  # the log's length, and why
        self._pausing = self._stopping = False
        self._idle = asyncio.Event()
        self._idle.set()

    @property
    def busy(self) -> bool:
        return not self._idle.is_set()

    @property
    def end_is_unsaved(self) -> bool:
        """Whether the log says "running" only because our run's end did not fit on the disk."""
        return self._unsaved_end is not None and self._unsaved_end[0] == self._history.length

    @asynccontextmanager
    async def exclusive(self) -> AsyncIterator[None]:
        """Lock the chat, load new events and recover from a crash. Raises Busy if it is locked."""
        async with self._lock.hold():
            self._idle.clear()
            self._pausing = self._stopping = False
            try:
                self._recover()
                self._journal.require_intact()
                yield
            finally:
                self._idle.set()

    def refresh(self) -> None:
        self._journal.catch_up()
        if self._history.status == "running" and not self._lock.held:
            # Taking the lock can fail on a full disk, where a chat must still be readable.
            with suppress(StorageError), self._lock.if_free() as free:
                if free:
                    self._recover()

    async def execute(
        self, new_run: Callable[[], Awaitable[Run]], work: Work, limits: Limits, step: bool
    ) -> None:
        """Run `work` and record how it ended. The caller has already recorded `RunStarted`."""

        async def begin() -> RunResult:
            self._run = await new_run()
            self._run.pausing, self._run.effects = self._pausing or step, self._effects
            return await work(self._run)

        self._effects, started = [], time.monotonic()
        task = self._task = asyncio.ensure_future(begin())
        seconds_left = limits.max_seconds and max(
            limits.max_seconds - self._history.spent.seconds, 0
        )
        if_cancelled = stops.STOPPED
        try:
            if not self._stopping and not await self._ends_within(task, seconds_left):
                if_cancelled = stops.out_of_time(limits)
        finally:
            task.cancel()
            try:
                await uncancellable(task)
            finally:
                self._task = self._run = None
                try:
                    self._record_result(task, if_cancelled, time.monotonic() - started)
                except StorageError as error:
                    self._unsaved_end = self._history.length, StorageError(str(error))
                    raise StorageError(self._with_effects(error)) from error

    def pause(self) -> None:
        self._pausing = True
        if self._run:
            self._run.pausing = True

    def give_up(self) -> None:
        if self._run and self._task:
            self._run.given_up.set()
            self._task.cancel()

    async def stop(self, give_up_after: float | None = None) -> None:
        if self.busy:
            self._stopping = True
            if self._task:
                self._task.cancel()
            try:
                await asyncio.wait_for(self._idle.wait(), give_up_after)
            except TimeoutError:
                self.give_up()
                await self._idle.wait()
        elif self._history.status in ("approval", "paused", "running"):
            async with self.exclusive():
                if self._history.status in ("approval", "paused"):
                    self._close_calls_and_end(stops.STOPPED)

    def end(self, result: RunResult, seconds: float = 0) -> None:
        waiting = len(self._history.waiting)
        self._journal.record(e.RunEnded(result.status, result.error, waiting, seconds))

    async def _ends_within(self, task: asyncio.Task[RunResult], seconds: float | None) -> bool:
        """Wait for the task. A call that was just approved may start even if time has run out."""
        await asyncio.wait([task], timeout=seconds)
        calls = self._history.open_calls.values()
        while not task.done() and any(call.approved and not call.effect for call in calls):
            await asyncio.wait([task], timeout=0.02)
        return task.done()

    def _record_result(
        self, task: asyncio.Task[RunResult], if_cancelled: RunResult, seconds: float
    ) -> None:
        if task.cancelled():
            self._close_calls_and_end(if_cancelled, seconds)
        elif (error := task.exception()) is None:
            self.end(task.result(), seconds)
        else:
            self._record_effects()
            describe = (
                self._with_effects if isinstance(error, StorageError) else approval.describe_error
            )
            failed = RunResult("failed", self._keys.mask(storable(describe(error))))
            self._close_calls_and_end(failed, seconds)
            if not isinstance(error, StepglassError):
                raise error  # This is a bug. The chat is consistent again, so report it.

    def _close_calls_and_end(self, result: RunResult, seconds: float = 0) -> None:
        self._record_effects()
        closed = map(close_call, self._history.open_calls.values())
        self._journal.record(*closed, e.RunEnded(result.status, result.error, seconds=seconds))

    def _recover(self) -> None:
        self._journal.catch_up()
        if self._history.status == "running":
            unsaved = self._unsaved_end if self.end_is_unsaved else None
            self._record_effects()
            if unsaved and not self._history.open_calls:
                self.end(RunResult("failed", storable(self._with_effects(unsaved[1]))))
            else:
                self._journal.record(*after_crash(self._history))

    def _record_effects(self) -> None:
        """Store the results that did not fit on the disk when their writes finished."""
        if unsaved := [each for each in self._effects if each.call in self._history.open_calls]:
            self._journal.record(*unsaved)

    def _with_effects(self, error: BaseException) -> str:
        """Begin with what this run has done, so that the error does not invite doing it again."""
        lines = [_describe_effect(self._history.calls[x.call], x) for x in self._effects]
        return "\n".join([*lines, str(error)])


def _describe_effect(call: Call, finished: e.ToolFinished) -> str:
    if finished.status == "unknown":
        fact = tr("{tool} may have happened. Check before you repeat it.", tool=call.name)
    elif finished.status != "ok":
        fact = tr("{tool} failed.", tool=call.name)
    elif call.open:
        fact = tr("{tool} was done, but could not be recorded. Do not repeat it.", tool=call.name)
    else:
        fact = tr("{tool} was done. Do not repeat it.", tool=call.name)
    return f"{fact} {one_line(finished.outcome.text, 300)}"
