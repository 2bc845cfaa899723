"""Search the granted folders, and keep their index up to date in the background."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.threads import in_thread
from ..config.home import Home
from ..config.settings import Profile, Settings
from ..log.database import Database, StorageError
from ..tools.builtin.files.folders import granted_in
from ..tools.sources import Found
from . import embedding, file_index, vectors
from .embedding import Embed, Embedder, model_id
from .file_reading import Unread, read_next, size_of
from .file_scan import Scan, scan
from .index import discard, index_lock, is_damaged

T = TypeVar("T")

MAX_WAIT_SECONDS = 30  # for files to be read; then a search says how far the index has got


@dataclass(frozen=True)
class Progress:
    is_listed: bool = False  # the folders have been looked at
    files: int = 0
    unread: int = 0
    unembedded: int = 0  # passages that are being given vectors
    problems: dict[str, str] = field(default_factory=dict)  # by path
    error: str = ""  # what ended the last update


class FileSearcher:
    """`settings` must raise if the file is broken: a typing error takes back no grant."""

    def __init__(self, home: Home, settings: Callable[[], Settings], embed: Embed) -> None:
        self._home, self._settings, self._embedder = home, settings, Embedder(settings, embed)
        self.progress = Progress()
        self.listeners: list[Callable[[], object]] = []  # called when the progress changes
        self._lock = threading.Lock()
        self._reading: asyncio.Task[None] | None = None
        self._embedding: asyncio.Task[None] | None = None
        self._check_requested = self._embed_requested = self._closed = False
        self._not_documents = 0

    async def search(self, query: str, *, is_private: bool = False) -> Found:
        """A private query is sent to no endpoint."""
        seconds = self._settings().limits.tool_seconds
        await self.updated(min(MAX_WAIT_SECONDS, seconds / 2))
        if self.progress.error:
            raise StepglassError(self.progress.error)
        vector, problem = list[float](), ""
        try:
            async with asyncio.timeout(seconds / 3):
                if (model := self._model()) and (model.builtin or not is_private):
                    vector = await self._embedder.query_vector(model, query)
                    await self._wait_for_vectors(model, len(vector))
        except (StepglassError, TimeoutError) as error:
            if not vector:
                problem = str(error) or tr("The embedding model did not answer in time.")
        folders = await self._folders()
        sources = await self._use(lambda db: file_index.best_passages(db, query, vector, folders))
        if self._check_requested and not self._is_reading:  # the index was damaged, and is empty
            return await self.search(query, is_private=is_private)
        now = self.progress
        return Found(
            sources,
            files=now.files if now.is_listed else None,
            unread=now.unread,
            unembedded=now.unembedded if vector else 0,
            not_documents=self._not_documents,
            problems=now.problems,
            meaning_problem=problem,
        )

    def update_soon(self) -> None:
        """Check for changes, and read the new files, in the background."""
        self._check_requested = not self._closed
        if not self._closed and not self._is_reading:
            self._reading = asyncio.ensure_future(self._update())

    async def updated(self, seconds: float | None = None) -> None:
        """Wait until every file can be found by keywords. Vectors follow in the background."""
        self.update_soon()
        if task := self._reading:
            await asyncio.wait([task], timeout=seconds)
            if task.done() and not task.cancelled():
                task.result()

    async def rebuild(self) -> None:
        """Read every file again, for example after text recognition has been installed."""
        await self._stop()
        await in_thread(self._discard)
        self._embedder.forget_failure()
        self._report(is_listed=False, problems={})
        self.update_soon()

    async def close(self) -> None:
        self._closed = True
        await self._stop()
        while self._lock.locked():  # a thread is finishing its pass
            await asyncio.sleep(0.01)

    # Reading

    @property
    def _is_reading(self) -> bool:
        return bool(self._reading and not self._reading.done())

    async def _folders(self) -> list[Path]:
        return await in_thread(granted_in, self._settings())  # a network drive may be slow

    async def _update(self) -> None:
        """A check may come between two batches, so a long first reading hides no change."""
        waiting, listed, folders = deque[Unread](), Scan(), list[Path]()
        try:
            while self._check_requested or waiting:
                if self._check_requested:
                    self._check_requested = False
                    if not (folders := await self._folders()):
                        await self._forget_all()
                        waiting.clear()
                        continue
                    listed = await in_thread(scan, folders, self._home.root)
                    waiting = await self._check(listed, folders)
                    self._not_documents = listed.not_documents
                    self._report(is_listed=True, files=len(listed.stamps), unread=len(waiting))
                if waiting:
                    read = await read_next(waiting, folders)
                    await self._use(partial(file_index.save, files=read))
                if not waiting:
                    await self._use(file_index.tidy)
                problems = listed.problems | await self._use(file_index.problems)
                self._report(unread=len(waiting), problems=problems, error="")
        except StepglassError as error:
            self._check_requested = False
            self._report(unread=0, error=str(error))
        else:
            if folders:
                self._embed_soon()

    async def _check(self, listed: Scan, folders: list[Path]) -> deque[Unread]:
        """Drop what is out of date. Return what must be read, the smallest files first."""

        def check(db: Database) -> deque[Unread] | None:
            if (known := file_index.drop_outdated(db, listed.stamps, folders)) is None:
                return None
            unread = (Unread(*each) for each in listed.stamps.items() if each[0] not in known)
            return deque(sorted(unread, key=size_of))

        while (waiting := await self._use(check)) is None:
            pass
        return waiting

    async def _forget_all(self) -> None:
        await _cancel(self._embedding)
        if self._home.file_index.exists():
            await in_thread(self._discard)
        self.progress = Progress()
        self._report()

    def _report(self, **changes: object) -> None:
        self.progress = replace(self.progress, **changes)  # type: ignore[arg-type]
        for listener in self.listeners:
            listener()

    async def _stop(self) -> None:
        await _cancel(self._reading)
        await _cancel(self._embedding)

    # Vectors

    def _model(self) -> Profile | None:
        """Whole folders go to an endpoint only if the user has asked for that."""
        model = self._embedder.model()
        return model if model and (model.builtin or self._settings().memory.embed_files) else None

    def _embed_soon(self) -> None:
        self._embed_requested = True
        if not self._closed and (self._embedding is None or self._embedding.done()):
            self._embedding = asyncio.ensure_future(self._embed_in_background())

    async def _wait_for_vectors(self, model: Profile, size: int) -> None:
        if size and (backlog := await self._count_backlog(model, size)):
            self._embed_soon()
            if self._embedding:
                await asyncio.wait([self._embedding], timeout=embedding.backlog_wait(backlog))

    async def _count_backlog(self, model: Profile, size: int = 0) -> int:
        def count(db: Database) -> int:
            vectors.use_model(db, model_id(model), size)
            return vectors.count_missing(db)

        return await self._use(count)

    async def _embed_in_background(self) -> None:
        while self._embed_requested:
            self._embed_requested = False
            with suppress(StepglassError):  # the next search will report the same error
                if model := self._model():
                    await self._embed_backlog(model)
            self._report(unembedded=0)

    async def _embed_backlog(self, model: Profile) -> None:
        before, failures, left = vectors.MAX_ID, 0, await self._count_backlog(model)
        while left > 0 and failures < 2:
            self._report(unembedded=left)
            while self._reading and not self._reading.done():  # it may drop a file or a grant
                await asyncio.wait([self._reading])
            look = partial(vectors.missing, before=before, limit=embedding.EMBED_BATCH_SIZE)
            if not (batch := await self._use(look)) or model != self._model():
                return
            before = batch[-1][0]
            if (by_digest := await self._embedder.vectors_by_digest(model, batch)) is None:
                failures += 1
            else:
                failures = 0
                await self._use(partial(vectors.save, model=model_id(model), vectors=by_digest))
            left -= len({digest for _, digest, _ in batch})

    # The database

    async def _use(self, work: Callable[[Database], T]) -> T:
        def attempt() -> T:
            path = self._home.file_index
            with self._lock, index_lock(path), closing(Database(path, file_index.MIGRATIONS)) as db:
                return work(db)

        try:
            return await in_thread(attempt)
        except StorageError as error:
            if not is_damaged(error):
                raise
        await in_thread(self._discard)
        result = await in_thread(attempt)
        self._check_requested = not self._closed
        return result

    def _discard(self) -> None:
        with self._lock, index_lock(self._home.file_index):
            discard(self._home.file_index)


async def _cancel(task: "asyncio.Task[None] | None") -> None:
    if task:
        task.cancel()
        await asyncio.wait([task])
