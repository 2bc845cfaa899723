"""Slow things that drawing needs, such as a lexer or a formula, made off the event loop."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

KEPT = 500
_worker = ThreadPoolExecutor(1, "drawing")
_made: OrderedDict[Hashable, Future[Any]] = OrderedDict()


def prepared(make: Callable[..., T], *arguments: Hashable) -> Future[T]:
    """Start on it unless that has been done. Whoever draws asks again until it is ready."""
    key = make, arguments
    if key not in _made:
        _made[key] = _worker.submit(make, *arguments)
        if len(_made) > KEPT:
            _made.popitem(last=False)
    _made.move_to_end(key)
    return _made[key]
