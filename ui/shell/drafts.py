"""Unsent messages: those being written, and those queued until a run ends."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from ...base.language import tr
from ...base.text import storable
from ...chats import LiveChat
from ...log.events import Attachment


@dataclass(frozen=True)
class Draft:
    text: str = ""
    attachments: tuple[Attachment, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.text.strip() or self.attachments)

    def followed_by(self, later: "Draft") -> "Draft":
        text = "\n\n".join(filter(None, [self.text, later.text]))
        return Draft(text, self.attachments + later.attachments)


class Drafts(QObject):
    changed = Signal()  # something other than typing changed a draft or a queue
    save_needed = Signal()
    failed = Signal(str)  # an error message to show

    def __init__(
        self,
        saved: dict[str, str],
        *,
        chat_exists: Callable[[str], bool],
        is_stepping: Callable[[LiveChat], bool],
        spawn: Callable[[Awaitable[None]], object],
    ) -> None:
        super().__init__()
        self._chat_exists, self._is_stepping, self._spawn = chat_exists, is_stepping, spawn
        self._drafts = {key: Draft(text) for key, text in saved.items()}
        self._queues: dict[LiveChat, list[Draft]] = {}
        self._sending: set[LiveChat] = set()
        self.forget_deleted()

    def of(self, chat: LiveChat) -> Draft:
        return self._drafts.get(_key(chat), Draft())

    def set_draft(self, chat: LiveChat, draft: Draft) -> None:
        self._drafts[_key(chat)] = draft
        self.save_needed.emit()

    def attach(self, chat: LiveChat, attachment: Attachment) -> None:
        self.set_draft(chat, self.of(chat).followed_by(Draft("", (attachment,))))
        self.changed.emit()

    def queued(self, chat: LiveChat) -> list[Draft]:
        return self._queues.get(chat, [])

    def send(self, chat: LiveChat) -> None:
        """Send the chat's draft now or, during a run, once that has been answered."""
        if draft := self.of(chat):
            self.set_draft(chat, Draft())
            if self._busy(chat):
                self._queues.setdefault(chat, []).append(draft)
            else:
                self._start(chat, draft)
            self.changed.emit()

    def withdraw(self, chat: LiveChat, index: int) -> None:
        self._restore_drafts(chat, [self._queues[chat].pop(index)])

    def run_ended(self, chat: LiveChat) -> None:
        if self.queued(chat):
            self._spawn(self._send_next_queued(chat))

    def forget_deleted(self) -> None:
        exists = self._chat_exists
        self._drafts = {key: x for key, x in self._drafts.items() if x and (not key or exists(key))}
        self._queues = {chat: x for chat, x in self._queues.items() if x and exists(chat.id)}

    def texts(self) -> dict[str, str]:
        """Return the texts to save. Queued messages become drafts, so a restart sends nothing."""
        drafts = dict(self._drafts)
        for chat, queue in self._queues.items():
            for draft in reversed(queue):
                drafts[chat.id] = draft.followed_by(drafts.get(chat.id, Draft()))
        return {key: storable(draft.text) for key, draft in drafts.items() if draft.text}

    def _busy(self, chat: LiveChat) -> bool:
        return chat in self._sending or chat.history.status == "running"

    def _start(self, chat: LiveChat, draft: Draft) -> None:
        self._sending.add(chat)
        self._spawn(self._send(chat, draft))

    async def _send(self, chat: LiveChat, draft: Draft) -> None:
        before = len(chat.history.messages)
        stepping = self._is_stepping(chat)
        try:
            if chat.profile:  # it keeps this model, whichever is selected for new chats later
                chat.configure(profile=chat.profile.name)
            await chat.send(draft.text, draft.attachments, step=stepping)
        finally:
            self._sending.discard(chat)
            if len(chat.history.messages) == before:
                self._restore_drafts(chat, [draft, *self._queues.pop(chat, [])])

    async def _send_next_queued(self, chat: LiveChat) -> None:
        await asyncio.sleep(0)  # let the finished run release the chat
        # A message would skip a call that waits, so it is held until the user has decided.
        if (
            self._busy(chat)
            or not self.queued(chat)
            or chat.history.status in ("approval", "paused")
        ):
            self.changed.emit()
        elif chat.history.status == "answered":
            self._start(chat, self._queues[chat].pop(0))
            self.changed.emit()
        elif chat.history.status == "stopped":
            self._restore_drafts(chat, self._queues.pop(chat))
        else:
            self._restore_drafts(chat, self._queues.pop(chat))
            self.failed.emit(
                tr(
                    "“{title}” ended without an answer, so your queued message was not sent. "
                    "It is back in that chat's message box.",
                    title=chat.history.title,
                )
            )

    def _restore_drafts(self, chat: LiveChat, drafts: list[Draft]) -> None:
        for draft in reversed(drafts):
            self.set_draft(chat, draft.followed_by(self.of(chat)))
        self.changed.emit()


def _key(chat: LiveChat) -> str:
    return chat.id if chat.history.messages else ""
