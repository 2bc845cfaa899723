"""Work in a child process, which a time limit, a memory limit and Stop really end.

A thread cannot be ended, and its memory is ours. Use `in_process` for work whose cost depends on
what someone else wrote, such as a document. The job and its outcome travel as pickles.
"""

import contextlib
import faulthandler
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, BinaryIO, TypeAlias, TypeVar

from .child_python import start_python
from .errors import StepglassError
from .language import current_language, set_language, tr
from .text import one_line

T = TypeVar("T")
Child: TypeAlias = "subprocess.Popen[bytes]"

MAX_PROCESSES = 3  # at a time; other jobs wait, and their time starts when their turn comes
CHECK_SECONDS = 0.01

_PR_SET_PDEATHSIG = 1
_SIZE_BYTES = 8  # a job begins with its size
_turns = threading.Semaphore(MAX_PROCESSES)
_kept: "list[KeptProcess]" = []


@dataclass(frozen=True)
class Budget:
    seconds: float
    megabytes: int


class ProcessFailed(StepglassError):
    """The work gave no outcome. The message is the cause; the caller adds the subject and a fix."""


class OverBudget(ProcessFailed):
    """The work was ended at its time limit or its memory limit."""


async def in_process(budget: Budget, work: Callable[..., T], *args: object) -> T:
    """Return `work(*args)`, or raise its error. `work` is a function at the top of its module.

    If the caller is cancelled, the process is killed.
    """
    return await _in_child(None, budget, work, args)


class KeptProcess:
    """Like `in_process`, but the child stays for the next job, with what its modules hold."""

    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._lock = threading.Lock()
        self._idle: tuple[Child, threading.Timer] | None = None
        self._endings = 0  # a job that began before `end` must not leave its child behind
        _kept.append(self)

    async def run(self, budget: Budget, work: Callable[..., T], *args: object) -> T:
        return await _in_child(self, budget, work, args)

    def end(self) -> None:
        """End the idle child now, and each busy one after its job."""
        with self._lock:
            self._endings += 1
        self._end_idle()

    def take(self) -> "tuple[Child, int]":
        """The idle child, or a new one. The number is for `keep`."""
        with self._lock:
            idle, self._idle, endings = self._idle, None, self._endings
        if idle:
            idle[1].cancel()
            if idle[0].poll() is None:
                return idle[0], endings
            _end(idle[0])
        started: Future[Child] = Future()
        threading.Thread(target=_start_and_outlive, args=(started,), daemon=True).start()
        return started.result(), endings

    def keep(self, child: "Child", endings: int) -> bool:
        with self._lock:
            if self._idle or endings != self._endings:
                return False
            timer = threading.Timer(self._idle_seconds, self._end_idle)
            timer.daemon = True
            timer.start()
            self._idle = child, timer
        return True

    def _end_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, None
        if idle:
            idle[1].cancel()
            _end(idle[0])


def end_kept_processes() -> None:
    """Call it when data that a child may hold is deleted, or may no longer be read."""
    for kept in _kept:
        kept.end()


async def _in_child(
    kept: KeptProcess | None, budget: Budget, work: Callable[..., T], args: tuple[object, ...]
) -> T:
    from .threads import in_thread  # the child has no use for asyncio, which is slow to import

    cancelled = threading.Event()
    job = (current_language(), budget.seconds, work, args)
    try:
        outcome: T = await in_thread(_run, job, budget, cancelled, kept)
    finally:
        cancelled.set()
    return outcome


def _run(job: object, budget: Budget, cancelled: threading.Event, kept: KeptProcess | None) -> Any:
    with _turns:
        if cancelled.is_set():
            return None
        child, endings = kept.take() if kept else (_start(), 0)
        reply: Future[tuple[Any, Exception | None]] = Future()
        exchange = threading.Thread(target=_exchange, args=(child, job, reply), daemon=True)
        is_kept = False
        try:
            exchange.start()
            _watch(child, exchange, budget, cancelled)
            if not reply.done() or reply.exception():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(0 if cancelled.is_set() else 1)  # for its own exit code
                raise ProcessFailed(
                    tr("Its process ended unexpectedly (code {code}).", code=child.returncode)
                )
            if kept and not isinstance(reply.result()[1], MemoryError | ProcessFailed):
                is_kept = kept.keep(child, endings)
        finally:
            if not is_kept:
                _end(child, exchange)
    value, error = reply.result()
    if isinstance(error, MemoryError):  # the system refused before our limit was reached
        raise OverBudget(tr("It needs more memory than this computer has free."))
    if error:
        raise error
    return value


def _start() -> "Child":
    code = f"from {__name__} import serve; serve()"
    environment = {"OPENBLAS_NUM_THREADS": "1"}  # numpy would start one for each core
    try:
        return start_python(code, "--worker", environment, subprocess.DEVNULL)
    except OSError as error:
        raise ProcessFailed(
            tr("Its process could not be started ({cause}).", cause=error.strerror)
        ) from error


def _start_and_outlive(started: "Future[Child]") -> None:
    """Linux ends a child with the thread that started it, so that thread has to stay."""
    try:
        started.set_result(_start())
    except Exception as error:
        started.set_exception(error)
    else:
        started.result().wait()


def _end(child: "Child", exchange: threading.Thread | None = None) -> None:
    child.kill()
    child.wait()
    if exchange:
        exchange.join()
    for pipe in filter(None, (child.stdin, child.stdout)):
        with contextlib.suppress(OSError):
            pipe.close()


def _exchange(child: "Child", job: object, reply: "Future[Any]") -> None:
    assert child.stdin and child.stdout
    try:
        data = pickle.dumps(job, pickle.HIGHEST_PROTOCOL)
        child.stdin.writelines([len(data).to_bytes(_SIZE_BYTES), data])
        del data
        child.stdin.flush()  # it stays open: its end tells the child that we have gone
        reply.set_result(pickle.load(child.stdout))
    except Exception as error:
        reply.set_exception(error)


def _watch(
    child: "Child",
    exchange: threading.Thread,
    budget: Budget,
    cancelled: threading.Event,
) -> None:
    """Wait for the reply. Memory is measured from here, since macOS enforces no limit on it."""
    deadline = time.monotonic() + budget.seconds
    while exchange.is_alive() and not cancelled.is_set():
        if time.monotonic() > deadline:
            raise OverBudget(tr("It takes over {limit:,.0f} seconds.", limit=budget.seconds))
        if _resident_bytes(child.pid) > budget.megabytes * 2**20:
            raise OverBudget(tr("It needs over {limit:,} MB of memory.", limit=budget.megabytes))
        exchange.join(CHECK_SECONDS)


def _resident_bytes(pid: int) -> int:
    import psutil

    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.Error:  # it has just ended
        return 0


def serve() -> None:
    """The child's side: do jobs until the parent ends us."""
    incoming, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1):  # a library that prints must not damage the reply
        os.dup2(nowhere, stream)
    if sys.platform == "linux":  # the kernel ends us with the parent, whatever our threads do
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(incoming, jobs), daemon=True).start()
    while True:
        pickle.dump(_do(jobs, nowhere), replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()
        faulthandler.cancel_dump_traceback_later()


def _receive(incoming: BinaryIO, jobs: "queue.SimpleQueue[bytes]") -> None:
    """The end of the pipe means that the parent has gone."""
    try:
        while size := int.from_bytes(incoming.read(_SIZE_BYTES)):
            jobs.put(incoming.read(size))
    finally:
        os._exit(1)


def _do(jobs: "queue.SimpleQueue[bytes]", nowhere: int) -> tuple[object, Exception | None]:
    try:
        language, seconds, work, args = pickle.loads(jobs.get())
        # This timer needs no interpreter lock, so it ends even an orphan that is stuck in C code.
        faulthandler.dump_traceback_later(seconds + 5, exit=True, file=nowhere)
        set_language(language)
        return work(*args), None
    except (StepglassError, MemoryError) as error:
        return None, error
    except Exception as error:  # a library's own kind of error may not survive pickling
        cause = one_line(f"{type(error).__name__}: {error}", 200)
        return None, ProcessFailed(tr("Its process failed ({cause}).", cause=cause))
