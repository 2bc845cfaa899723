"""A running chat holds a file lock, which the operating system releases after a crash."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from ..base.atomic import cannot_write
from ..base.errors import Busy
from ..base.language import tr
from .database import StorageError

WAIT_SECONDS = 0.5  # another process may hold the lock briefly, to check for a crash


class ChatLock:
    def __init__(self, home: Path, chat: str) -> None:
        self._path = home / "locks" / f"{chat}.lock"
        self.held = False

    @contextmanager
    def if_free(self) -> Iterator[bool]:
        """Hold the lock if nobody else does, and yield whether it was taken."""
        from filelock import FileLock, Timeout

        lock = FileLock(self._path, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            pass
        except OSError as error:
            raise StorageError(cannot_write(self._path, error)) from error
        if not lock.is_locked:
            yield False
            return
        self.held = True
        try:
            yield True
        finally:
            self.held = False
            lock.release()

    @asynccontextmanager
    async def hold(self) -> AsyncIterator[None]:
        deadline = time.monotonic() + WAIT_SECONDS
        while not self.held and time.monotonic() < deadline:
            with self.if_free() as taken:
                if taken:
                    yield
                    return
            await asyncio.sleep(0.02)
        raise Busy(tr("This chat is running. Wait for it to finish, or stop it first."))

    def remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()
