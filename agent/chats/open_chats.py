"""A home's chats: create, open, list, import and delete them."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary, ref

from ..base.errors import NotFound
from ..base.language import tr
from ..log import archive
from ..log.background import with_own_store
from ..log.events import new_id
from ..log.journal import Update
from ..log.listing import Action, ChatRow
from ..log.store import Store, no_such_chat
from .chat import LiveChat


class OpenChats:
    """Each chat has at most one `LiveChat`, which is kept for as long as something uses it."""

    def __init__(self, store: Store, create: Callable[[str], LiveChat]) -> None:
        self._store, self._create = store, create
        self.listeners: list[Callable[[LiveChat, Update], object]] = []  # told of every chat
        self._open: WeakValueDictionary[str, LiveChat] = WeakValueDictionary()
        self._others_version = store.database.others_version()

    def new_chat(self) -> LiveChat:
        """A new chat joins the chat list with its first message."""
        return self._load(new_id())

    def chat(self, id: str) -> LiveChat:
        if id not in self._open and self._store.chat(id) is None:
            raise no_such_chat(id)
        chat = self._open.get(id) or self._load(id)
        chat.refresh()
        return chat

    def chats(self) -> list[ChatRow]:
        """The chat list, the oldest first."""
        rows = self._store.chats()
        if marked_running := [row.id for row in rows if row.status == "running"]:
            for id in marked_running:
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
        chat = self.chat(id)
        if chat.running:
            await chat.stop()
        async with chat.locked():
            self._store.delete(id)
        self._open.pop(id, None)

    def export_lines(self, id: str) -> Iterator[bytes]:
        return archive.export_lines(self._store, self.chat(id).id)

    async def import_chat(self, path: Path) -> LiveChat:
        if path.is_dir() or not path.exists():  # A pipe is accepted too.
            raise NotFound(tr("There is no file {path}. Check the path.", path=path))
        return self.chat(await with_own_store(self._store, partial(archive.import_file, path=path)))

    def _load(self, id: str) -> LiveChat:
        chat = self._open[id] = self._create(id)
        chat.listen(partial(self._notify, ref(chat)))
        return chat

    def _notify(self, weak: "ref[LiveChat]", update: Update) -> None:
        if chat := weak():
            for listener in list(self.listeners):
                listener(chat, update)
