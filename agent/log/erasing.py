"""Delete a chat at once, and erase its text as soon as other readers and the disk allow.

One small transaction moves the chat from `chats` to `erasing`. It stays there until no file holds
its text, so any later process can finish the work.
"""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from .database import Database, DiskFull, StorageError
from .migrations import MIGRATIONS
from .reserve import Reserve

BRIEF_WAIT_SECONDS = 0.2  # enough for a query of our own to end
RETRY_SECONDS = 0.5
MAX_BATCH = 2**24  # rows or pages in one transaction; in effect, all of them

# Each statement removes at most ?2 rows of chat ?1. Slices go before the links that name them.
_REMOVALS = (
    """DELETE FROM slices WHERE rowid IN (
       SELECT slices.rowid FROM links AS own JOIN slices ON slices.id = own.slice WHERE chat = ?1
       AND NOT EXISTS (SELECT 1 FROM links WHERE slice = own.slice AND chat != ?1) LIMIT ?2)""",
    *(
        f"DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM {table} WHERE chat = ?1 LIMIT ?2)"
        for table, key in (
            ("links", "chat, id"),
            ("events", "rowid"),
            ("claims", "chat, call"),
            ("plan_keys", "rowid"),
        )
    ),
)


class Eraser:
    def __init__(self, database: Database) -> None:
        self._db, self._reserve = database, Reserve(database.path)
        self._closed = threading.Event()
        self._retrying: threading.Thread | None = None

    def delete(self, chat: str) -> None:
        try:
            try:
                self._remove_from_list(chat)
            except DiskFull:
                self._reserve.release()
                self._remove_from_list(chat)
        except StorageError:
            self._reserve.fill()
            raise
        self.finish(BRIEF_WAIT_SECONDS)

    def finish(self, wait_seconds: float = 0) -> None:
        """Erase what has been deleted. If that cannot be done now, keep trying in a thread."""
        if not self._attempt(wait_seconds) and not (self._retrying and self._retrying.is_alive()):
            self._retrying = threading.Thread(target=self._retry, daemon=True)
            self._retrying.start()

    def close(self) -> None:
        self._closed.set()
        if self._retrying:
            self._retrying.join()

    def _remove_from_list(self, chat: str) -> None:
        with self._db.transaction():
            self._db.run("DELETE FROM chats WHERE id = ?", chat)
            self._db.run("INSERT OR IGNORE INTO erasing VALUES (?)", chat)

    def _retry(self) -> None:
        done = False
        while not done and not self._closed.wait(RETRY_SECONDS) and self._db.path.exists():
            with suppress(StorageError), closing(Database(self._db.path, MIGRATIONS)) as own:
                done = Eraser(own)._attempt(0)

    def _attempt(self, wait_seconds: float) -> bool:
        """Return whether nothing is left to erase."""
        if self._db.outdated:
            return True
        try:
            if chats := [chat for (chat,) in self._db.run("SELECT chat FROM erasing")]:
                with self._db.waiting_at_most(wait_seconds):
                    return self._erase(chats, wait_seconds)
            return True
        except StorageError:
            return False
        finally:
            self._reserve.fill()

    def _erase(self, chats: list[str], wait_seconds: float) -> bool:
        try:
            for chat in chats:
                for sql in _REMOVALS:
                    self._in_batches(partial(self._remove_rows, sql, chat))
            self._in_batches(self._drop_free_pages)
        finally:
            self._db.run("PRAGMA secure_delete = ON")
        try:
            scrubbed = self._db.scrub(wait_seconds)
        except DiskFull:
            self._reserve.release()
            scrubbed = self._db.scrub(wait_seconds)
        if scrubbed:
            self._in_batches(partial(self._mark_erased, chats))
        return scrubbed

    def _in_batches(self, work: Callable[[int], bool]) -> None:
        """Call `work` until it is done. On a full disk, use batches that fit in the reserve."""
        size, done = MAX_BATCH, False
        while not done:
            try:
                with self._db.transaction():
                    finished = work(size)
                done = finished
            except DiskFull:
                if size == 1:
                    raise
                size = min(size // 4, 64)
                self._reserve.release()
                # Writing zeros over freed pages needs room, and they are dropped in the end anyway.
                self._db.run("PRAGMA secure_delete = FAST")
            if size < MAX_BATCH:
                with suppress(DiskFull):  # this frees the room that the last batch took
                    self._db.scrub()

    def _remove_rows(self, sql: str, chat: str, limit: int) -> bool:
        self._db.run(sql, chat, limit)
        return limit == MAX_BATCH or not self._db.run("SELECT changes()")[0][0]

    def _drop_free_pages(self, limit: int) -> bool:
        [(free,)] = self._db.run("PRAGMA freelist_count")
        for _ in range(min(free, limit)):  # some versions of Python run only a pragma's first step
            self._db.run("PRAGMA incremental_vacuum(1)")
        return bool(free <= limit)

    def _mark_erased(self, chats: list[str], limit: int) -> bool:
        self._db.run_many("DELETE FROM erasing WHERE chat = ?", [(chat,) for chat in chats])
        return True
