"""Long work on the log, done in a thread so that the window keeps responding."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from ..base.threads import in_thread, uncancellable
from .store import Store

T = TypeVar("T")


async def with_own_store(store: Store, work: Callable[[Store], T]) -> T:
    """Call `work` in a thread, with a connection of its own to the same database."""

    def run() -> T:
        with closing(Store(store.database.path)) as own:
            return work(own)

    return await in_thread(run)


async def finish_with_own_store(store: Store, work: Callable[[Store], T]) -> T:
    """Like `with_own_store`, but a cancellation waits for the thread. The caller's locks
    therefore stay held for as long as it works."""
    task = asyncio.ensure_future(with_own_store(store, work))
    # Read the exception, or asyncio would log it when a cancelled caller does not.
    task.add_done_callback(lambda _: task.cancelled() or task.exception())
    await uncancellable(task)
    return task.result()
