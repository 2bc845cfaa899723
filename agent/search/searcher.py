"""Search over notes and past chats: by keywords always, and by meaning where there is a model."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime
from functools import partial
from typing import TypeVar

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.text import one_line
from ..base.threads import in_thread
from ..config.home import Home
from ..config.settings import Profile, Settings
from ..log.database import Database, StorageError
from . import embedding, keywords, ranking, vectors
from .embedding import Embed, Embedder, model_id
from .index import Index, Job, discard, index_lock, is_damaged
from .ranking import Hit

__all__ = ["Hit", "Searcher"]

T = TypeVar("T")

MAX_PASSAGES = 5  # for the model


class Searcher:
    """Nothing is opened until it is needed, and all work on the index is done in threads."""

    def __init__(self, home: Home, settings: Callable[[], Settings], embed: Embed) -> None:
        self._home, self._embedder = home, Embedder(settings, embed)
        self._lock = threading.Lock()
        self._background: asyncio.Task[None] | None = None
        self._index_requested = self._closed = False

    async def search_chats(self, query: str) -> list[Hit]:
        """For the chat list: each listed chat that matches, with its best passage, best first.

        If no chat holds the words, a few that are close in meaning are given instead.
        """
        found = await self._with_index(lambda db: ranking.chats_with_words(db, query))
        if not found:
            with suppress(StepglassError):
                if vector := await self._query_vector(query):
                    return await self._with_index(lambda db: ranking.similar_chats(db, vector))
        return found

    async def passages(self, query: str, asking_chat: str = "") -> tuple[list[Hit], str]:
        """The best passages for a question, and the error if search by meaning failed."""
        try:
            vector, problem = await self._query_vector(query, asking_chat), ""
        except StepglassError as error:
            vector, problem = [], str(error)
        found = await self._with_index(
            lambda db: ranking.best_passages(
                db, self._home, query, vector, asking_chat, MAX_PASSAGES
            )
        )
        return found, problem

    async def passages_for_model(self, query: str, asking_chat: str = "") -> str:
        """The result of search_memory."""
        found, problem = await self.passages(query, asking_chat)
        parts = [f"[{number}] {_source(hit)}\n{hit.text}" for number, hit in enumerate(found, 1)]
        parts = parts or [tr("Nothing in the notes or past chats matches. Try other words.")]
        if problem:
            parts.append(tr("Only keywords were searched. {cause}", cause=problem))
        return "\n\n".join(parts)

    def index_soon(self) -> None:
        """Bring the index up to date in the background."""
        self._index_requested = True
        if not self._closed and (self._background is None or self._background.done()):
            self._background = asyncio.ensure_future(self._index_in_background())

    async def indexed(self) -> None:
        """Wait until background indexing has finished."""
        self.index_soon()
        if self._background:
            await asyncio.wait([self._background])

    async def rebuild(self) -> None:
        """Rebuild the index. Keywords are ready on return, and vectors follow in the background."""
        await in_thread(self._with_lock, partial(discard, self._home.index))
        self._embedder.forget_failure()
        await self._with_index(lambda db: None)
        self.index_soon()

    async def forget(self, chat: str) -> None:
        """Clear a deleted chat's text from the index's files."""

        def clear() -> None:
            if self._home.index.exists():
                try:
                    with closing(Index(self._home)) as index:
                        index.forget(chat)
                except StorageError:  # damaged, or no room to rewrite it: the text must go anyway
                    discard(self._home.index)

        await in_thread(self._with_lock, clear)

    async def close(self) -> None:
        """Stop indexing."""
        self._closed = True
        if self._background:
            self._background.cancel()
            await asyncio.wait([self._background])
        while self._lock.locked():  # a thread is finishing its indexing pass
            await asyncio.sleep(0.01)

    # The index

    async def _with_index(self, work: Callable[[Database], T], *, notes: bool = True) -> T:
        """Bring the index up to date, and then call `work` on it."""
        backlog: deque[Job] = deque()

        def attempt() -> list[T]:
            with closing(Index(self._home)) as index:
                return [work(index.db)] if index.catch_up(backlog, notes=notes) else []

        rebuilt = False
        while True:
            try:
                if done := await in_thread(self._with_lock, attempt):
                    return done[0]
            except StorageError as error:
                if rebuilt or not is_damaged(error):
                    raise
                rebuilt = notes = True
                backlog.clear()
                await in_thread(self._with_lock, partial(discard, self._home.index))

    def _with_lock(self, work: Callable[[], T]) -> T:
        with self._lock, index_lock(self._home.index):
            return work()

    async def _index_in_background(self) -> None:
        while self._index_requested:
            self._index_requested = False
            with suppress(StepglassError):  # the next search will report the same error
                await self._with_index(lambda db: None)
                await self._embed_backlog()

    # Vectors

    async def _query_vector(self, query: str, asking_chat: str = "") -> list[float]:
        """The query's vector, after a small backlog is embedded. It is empty with no model."""
        if (model := self._embedder.model()) is None:
            return []
        remote = not model.builtin
        if remote and await self._with_index(
            partial(ranking.is_excluded_from_memory, chat=asking_chat)
        ):
            return []  # the query may quote this chat, which must not be sent out
        if not (vector := await self._embedder.query_vector(model, query)):
            return []
        limit = embedding.MAX_SMALL_BACKLOG + 1
        if backlog := await self._missing(model, vectors.MAX_ID, limit, len(vector)):
            with suppress(TimeoutError):
                await asyncio.wait_for(self.indexed(), embedding.backlog_wait(len(backlog)))
        return vector

    async def _embed_backlog(self) -> None:
        model, before, failures = self._embedder.model(), vectors.MAX_ID, 0
        listed_at = None
        while model and model == self._embedder.model() and failures < 2:
            # Listing the notes for each batch is slow, but a deleted one must not be sent out.
            changed_at = self._notes_changed_at()
            notes, listed_at = changed_at != listed_at, changed_at
            batch = await self._missing(model, before, embedding.EMBED_BATCH_SIZE, notes=notes)
            if not batch:
                return
            before = batch[-1][0]
            if (by_digest := await self._embedder.vectors_by_digest(model, batch)) is None:
                failures += 1
            else:
                failures = 0
                await self._with_index(
                    partial(vectors.save, model=model_id(model), vectors=by_digest), notes=False
                )

    def _notes_changed_at(self) -> int:
        """When a note was last added, replaced or deleted."""
        try:
            return self._home.notes.stat().st_mtime_ns
        except OSError:
            return 0

    async def _missing(
        self, model: Profile, before: int, limit: int, size: int = 0, *, notes: bool = True
    ) -> list[tuple[int, int, str]]:
        def look(db: Database) -> list[tuple[int, int, str]]:
            vectors.use_model(db, model_id(model), size)
            return vectors.missing(db, before, limit, keywords.hidden_sources(db, ""))

        return await self._with_index(look, notes=notes)


def _source(hit: Hit) -> str:
    title, date = one_line(hit.title, 80), f"{datetime.fromtimestamp(hit.at):%Y-%m-%d}"
    match hit.kind:
        case "note":
            return tr("Note “{title}”, {date}:", title=title, date=date)
        case "person":
            return tr("Chat “{title}”, {date}, the user said:", title=title, date=date)
        case "assistant":
            return tr("Chat “{title}”, {date}, the assistant said:", title=title, date=date)
        case "attachment":
            return tr("Chat “{title}”, {date}, in an attached file:", title=title, date=date)
    return tr("Chat “{title}”, {date}, its title:", title=title, date=date)
