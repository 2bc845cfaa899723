"""Long work on the log, done in a thread so that the window keeps responding."""

from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from ..base.threads import in_thread
from .store import Store

T = TypeVar("T")


async def with_own_store(store: Store, work: Callable[[Store], T]) -> T:
    """Call `work` in a thread, with a connection of its own to the same database."""

    def run() -> T:
        with closing(Store(store.database.path)) as own:
            return work(own)

    return await in_thread(run)
