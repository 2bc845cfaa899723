"""Work in a child process, which a time limit, a memory limit and Stop really end.

A thread cannot be ended, and its memory is ours. Use `in_process` for work whose cost depends on
what someone else wrote, such as a document. The job and its outcome travel as pickles.
"""

import contextlib
import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

from .errors import StepglassError
from .language import current_language, set_language, tr
from .text import one_line

T = TypeVar("T")

MAX_PROCESSES = 3  # at a time; other jobs wait, and their time starts when their turn comes
CHECK_SECONDS = 0.01

_PR_SET_PDEATHSIG = 1
_turns = threading.Semaphore(MAX_PROCESSES)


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
    from .threads import in_thread  # the child has no use for asyncio, which is slow to import

    cancelled = threading.Event()
    job = (current_language(), budget.seconds, work, args)
    try:
        outcome: T = await in_thread(_run, job, budget, cancelled)
    finally:
        cancelled.set()
    return outcome


def _run(job: object, budget: Budget, cancelled: threading.Event) -> Any:
    with _turns:
        if cancelled.is_set():
            return None
        child = _start()
        reply: Future[tuple[Any, Exception | None]] = Future()
        exchange = threading.Thread(target=_exchange, args=(child, job, reply), daemon=True)
        try:
            exchange.start()
            _watch(child, exchange, budget, cancelled)
            if not reply.done() or reply.exception():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(0 if cancelled.is_set() else 1)  # for its own exit code
                raise ProcessFailed(
                    tr("Its process ended unexpectedly (code {code}).", code=child.returncode)
                )
        finally:
            child.kill()
            child.wait()
            exchange.join(1)
            for pipe in filter(None, (child.stdin, child.stdout)):
                with contextlib.suppress(OSError):
                    pipe.close()
    value, error = reply.result()
    if isinstance(error, MemoryError):  # the system refused before our limit was reached
        raise OverBudget(tr("It needs more memory than this computer has free."))
    if error:
        raise error
    return value


def _start() -> "subprocess.Popen[bytes]":
    # With -P, nothing is imported from the folder that we were started in.
    from_source = ["-P", "-c", f"from {__name__} import serve; serve()"]
    arguments = ["--worker"] if getattr(sys, "frozen", False) else from_source
    try:
        return subprocess.Popen(
            [sys.executable, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # numpy would start one for each core
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            start_new_session=True,  # Ctrl+C comes to us, and we end the child
        )
    except OSError as error:
        raise ProcessFailed(
            tr("Its process could not be started ({cause}).", cause=error.strerror)
        ) from error


def _exchange(child: "subprocess.Popen[bytes]", job: object, reply: "Future[Any]") -> None:
    assert child.stdin and child.stdout
    try:
        pickle.dump(job, child.stdin, pickle.HIGHEST_PROTOCOL)
        child.stdin.flush()  # it stays open: its end tells the child that we have gone
        reply.set_result(pickle.load(child.stdout))
    except Exception as error:
        reply.set_exception(error)


def _watch(
    child: "subprocess.Popen[bytes]",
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
        process = psutil.Process(pid)
        # In a virtual environment on Windows, python.exe starts the real Python as its child.
        family = [process, *process.children()] if sys.platform == "win32" else [process]
        return sum(each.memory_info().rss for each in family)
    except psutil.Error:  # it has just ended
        return 0


def serve() -> None:
    """The child's side: do one job."""
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1):  # a library that prints must not damage the reply
        os.dup2(nowhere, stream)
    try:
        language, seconds, work, args = pickle.load(jobs)
        _exit_with_parent(jobs.fileno())
        # This timer needs no interpreter lock, so it ends even an orphan that is stuck in C code.
        faulthandler.dump_traceback_later(seconds + 5, exit=True, file=nowhere)
        set_language(language)
        reply: tuple[object, Exception | None] = (work(*args), None)
    except (StepglassError, MemoryError) as error:
        reply = (None, error)
    except Exception as error:  # a library's own kind of error may not survive pickling
        cause = one_line(f"{type(error).__name__}: {error}", 200)
        reply = (None, ProcessFailed(tr("Its process failed ({cause}).", cause=cause)))
    pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
    replies.flush()
    os._exit(0)


def _exit_with_parent(pipe: int) -> None:
    def watch() -> None:
        os.read(pipe, 1)
        os._exit(1)

    if sys.platform == "linux":  # here the kernel can do it, whatever our threads are doing
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=watch, daemon=True).start()
