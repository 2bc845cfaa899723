"""Runs slow drawing work, such as loading a lexer or rendering a formula, in a thread."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
Job = tuple[Callable[[], Any], Future[Any]]

MAX_CACHED_RESULTS = 500
_cache: OrderedDict[Hashable, Future[Any]] = OrderedDict()


def in_background(make: Callable[..., T], *arguments: Hashable) -> Future[T]:
    """Start `make` unless its result is cached. The caller polls until the future is done."""
    key = make, arguments
    if key not in _cache:
        _cache[key] = Future()
        _jobs().put((partial(make, *arguments), _cache[key]))
        if len(_cache) > MAX_CACHED_RESULTS:
            _cache.popitem(last=False)
    _cache.move_to_end(key)
    return _cache[key]


@cache
def _jobs() -> SimpleQueue[Job]:
    """The queue of a daemon thread. A ThreadPoolExecutor would finish every job before we exit."""
    jobs: SimpleQueue[Job] = SimpleQueue()
    threading.Thread(target=_work, args=(jobs,), name="drawing", daemon=True).start()
    return jobs


def _work(jobs: SimpleQueue[Job]) -> None:
    while True:
        make, result = jobs.get()
        try:
            result.set_result(make())
        except Exception as error:
            result.set_exception(error)
