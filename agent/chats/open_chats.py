"""A home's chats: create, open, list, fork, import and delete them."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary, ref

from ..base.errors import NotFound
from ..base.language import tr
from ..log import archive
from ..log.background import finish_with_own_store, with_own_store
from ..log.database import StorageError
from ..log.events import new_id
from ..log.journal import Journal, Update
from ..log.listing import Action, ChatRow
from ..log.locks import ChatLock
from ..log.store import Store, no_such_chat
from .chat import LiveChat


class OpenChats:
    """Each chat has at most one `LiveChat`, which is kept for as long as something uses it."""

    def __init__(
        self, store: Store, create: Callable[[Journal], LiveChat], lock: Callable[[str], ChatLock]
    ) -> None:
        self._store, self._create, self._lock = store, create, lock
        self._loading = asyncio.Lock()  # one at a time, so that a cancelled load need not begin
        self.listeners: list[Callable[[LiveChat, Update], object]] = []  # told of every chat
        self._open: WeakValueDictionary[str, LiveChat] = WeakValueDictionary()
        self._others_version = store.database.others_version()

    def new_chat(self) -> LiveChat:
        """A new chat joins the chat list with its first message."""
        return self._add(Journal(self._store, new_id()))

    def chat(self, id: str) -> LiveChat:
        """Open a chat in this thread. The window uses `load`, since a long chat takes a while."""
        if id not in self._open and self._store.chat(id) is None:
            raise no_such_chat(id)
        chat = self._open.get(id) or self._add(Journal(self._store, id))
        chat.refresh()
        return chat

    def in_memory(self, id: str) -> LiveChat | None:
        return self.chat(id) if id in self._open else None

    async def load(self, id: str) -> LiveChat:
        """Like `chat`, but the log is read in a thread."""
        if chat := self.in_memory(id):
            return chat
        async with self._loading:
            if chat := self.in_memory(id):
                return chat
            journal = await Journal.load(self._store, id)
            if not self.exists(id):
                raise no_such_chat(id)
            chat = self._open.get(id) or self._add(journal)
        chat.refresh()
        return chat

    async def fork(self, chat: LiveChat, step: int, **changes: Any) -> LiveChat:
        """Make a paused copy of a chat, in a thread. See `LiveChat.prepare_fork`.

        `agent` among the changes is what `LiveChat.use_agent` takes.
        """
        if "agent" in changes:
            changes = await chat.agent_options(changes.pop("agent")) | changes
        store_copy = chat.prepare_fork(step, **changes)
        return await self.load(await finish_with_own_store(self._store, store_copy))

    def chats(self) -> list[ChatRow]:
        """The chat list, the oldest first."""
        rows = self._store.chats()
        if marked_running := [row.id for row in rows if row.status == "running"]:
            for id in marked_running:
                if id in self._open or not self._runs_elsewhere(id):
                    self.chat(id)  # This recovers the chat if the process that ran it has died.
            rows = self._store.chats()
        return [row for row in rows if row.listed]

    def running_chats(self) -> list[LiveChat]:
        return [chat for chat in self._open.values() if chat.running]

    async def actions(self) -> list[Action]:
        """Every effect that was asked for, across all chats, the newest first."""
        self.chats()  # so that what a crash interrupted is listed as unknown
        return await self._store.actions()

    def poll(self) -> bool:
        """Bring open chats up to date with other processes. True if those changed anything."""
        version = self._store.database.others_version()
        changed, self._others_version = version != self._others_version, version
        for chat in list(self._open.values()):
            if changed or chat.history.status == "running":
                chat.refresh()
        return changed

    def exists(self, id: str) -> bool:
        return self._store.chat(id) is not None

    async def delete(self, id: str) -> None:
        """Stop a chat if it is running, and remove it from the store."""
        chat = self._open.get(id)
        if not chat and not self.exists(id):
            raise no_such_chat(id)
        if chat and chat.running:
            await chat.stop()
        lock = self._lock(id)  # so that no process runs the chat meanwhile
        async with lock.hold():
            await finish_with_own_store(self._store, lambda own: own.delete(id))
        lock.remove()
        self._store.finish_erasing()  # a reader may have held it up
        self._open.pop(id, None)

    def export_lines(self, id: str) -> Iterator[bytes]:
        return archive.export_lines(self._store, self.chat(id).id)

    async def import_chat(self, path: Path) -> LiveChat:
        if path.is_dir() or not path.exists():  # A pipe is accepted too.
            raise NotFound(tr("There is no file {path}. Check the path.", path=path))
        id = await with_own_store(self._store, partial(archive.import_file, path=path))
        return await self.load(id)

    def _runs_elsewhere(self, id: str) -> bool:
        # Taking the lock can fail on a full disk, where a chat must still be readable.
        with suppress(StorageError), self._lock(id).if_free() as free:
            return not free
        return False

    def _add(self, journal: Journal) -> LiveChat:
        chat = self._open[journal.chat] = self._create(journal)
        chat.listen(partial(self._notify, ref(chat)))
        return chat

    def _notify(self, weak: "ref[LiveChat]", update: Update) -> None:
        if chat := weak():
            for listener in list(self.listeners):
                listener(chat, update)
