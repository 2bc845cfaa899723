"""Start and end a chat's runs: hold its lock, apply the time limit, and record how each ended."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from ..base.errors import StepglassError
from ..base.text import storable
from ..base.threads import uncancellable
from ..config.keys import Keys
from ..config.settings import Limits
from ..log import events as e
from ..log.database import StorageError
from ..log.journal import Journal
from ..log.locks import ChatLock
from ..log.recovery import after_crash, close_call
from ..run import approval, stops
from ..run.state import Run
from ..run.stops import RunResult

Work = Callable[[Run], Awaitable[RunResult]]


class Runner:
    def __init__(self, journal: Journal, lock: ChatLock, keys: Keys) -> None:
        self._journal, self._history, self._lock, self._keys = journal, journal.history, lock, keys
        self._task: asyncio.Task[RunResult] | None = None
        self._run: Run | None = None
        self._pausing = self._stopping = False
        self._idle = asyncio.Event()
        self._idle.set()

    @property
    def busy(self) -> bool:
        return not self._idle.is_set()

    @asynccontextmanager
    async def exclusive(self) -> AsyncIterator[None]:
        """Lock the chat, load new events and recover from a crash. Raises Busy if it is locked."""
        async with self._lock.hold():
            self._idle.clear()
            self._pausing = self._stopping = False
            try:
                self._recover()
                yield
            finally:
                self._idle.set()

    def refresh(self) -> None:
        self._journal.catch_up()
        if self._history.status == "running" and not self._lock.held:
            with suppress(StorageError), self._lock.if_free() as free:  # a full disk can be read
                if free:
                    self._recover()

    async def execute(
        self, new_run: Callable[[], Awaitable[Run]], work: Work, limits: Limits, step: bool
    ) -> None:
        """Run `work` and record how it ended. The caller has already recorded `RunStarted`."""

        async def begin() -> RunResult:
            self._run = await new_run()
            self._run.pausing = self._pausing or step
            return await work(self._run)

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
                self._record_result(task, if_cancelled)

    def pause(self) -> None:
        self._pausing = True
        if self._run:
            self._run.pausing = True

    async def stop(self) -> None:
        if self.busy:
            self._stopping = True
            if self._task:
                self._task.cancel()
            await self._idle.wait()
        elif self._history.status in ("approval", "paused", "running"):
            async with self.exclusive():
                if self._history.status in ("approval", "paused"):
                    self._close_calls_and_end(stops.STOPPED)

    def end(self, result: RunResult) -> None:
        self._journal.record(e.RunEnded(result.status, result.error, len(self._history.waiting)))

    async def _ends_within(self, task: asyncio.Task[RunResult], seconds: float | None) -> bool:
        """Wait for the task. A call that was just approved may start even if time has run out."""
        await asyncio.wait([task], timeout=seconds)
        calls = self._history.open_calls.values()
        while not task.done() and any(call.approved and not call.effect for call in calls):
            await asyncio.wait([task], timeout=0.02)
        return task.done()

    def _record_result(self, task: asyncio.Task[RunResult], if_cancelled: RunResult) -> None:
        if task.cancelled():
            self._close_calls_and_end(if_cancelled)
        elif (error := task.exception()) is None:
            self.end(task.result())
        else:
            self._close_calls_and_end(
                RunResult("failed", self._keys.mask(storable(approval.describe_error(error))))
            )
            if not isinstance(error, StepglassError):
                raise error  # This is a bug. The chat is consistent again, so report it.

    def _close_calls_and_end(self, result: RunResult) -> None:
        closed = map(close_call, self._history.open_calls.values())
        self._journal.record(*closed, e.RunEnded(result.status, result.error))

    def _recover(self) -> None:
        self._journal.catch_up()
        if self._history.status == "running":
            self._journal.record(*after_crash(self._history))
