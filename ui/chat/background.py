"""Runs slow drawing work, such as loading a lexer or rendering a formula, in a thread."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

MAX_CACHED_RESULTS = 500
_worker = ThreadPoolExecutor(1, "drawing")
_cache: OrderedDict[Hashable, Future[Any]] = OrderedDict()


def in_background(make: Callable[..., T], *arguments: Hashable) -> Future[T]:
    """Start `make` unless its result is cached. The caller polls until the future is done."""
    key = make, arguments
    if key not in _cache:
        _cache[key] = _worker.submit(make, *arguments)
        if len(_cache) > MAX_CACHED_RESULTS:
            _cache.popitem(last=False)
    _cache.move_to_end(key)
    return _cache[key]
