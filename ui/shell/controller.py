"""Connects the widgets to the engine. It tracks the visible chat and owns every task."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal
from shiboken6 import isValid

from ...base.errors import StepglassError
from ...chats import Engine, LiveChat
from ...log import Update
from ...log import events as e
from .drafts import Drafts
from .window_state import load_state, save_state

T = TypeVar("T")


class Controller(QObject):
    chat_opened = Signal()  # `chat` is now another one
    updated = Signal(object)  # an Update of the visible chat, already in its history
    chats_changed = Signal()  # the chat list, or the list of actions, may differ
    run_ended = Signal()  # in any chat
    approval_needed = Signal(object)  # this LiveChat, visible or not, has come to wait
    review_requested = Signal(str)  # open the dialog on this call of the visible chat
    listed_changed = Signal()  # see `listed`
    selected = Signal(int, str)  # a step's number, and one of its calls or ""
    entry_requested = Signal(int)  # scroll the chat to the event with this position
    page_requested = Signal(str)  # "chat", "loop", or one of the sidebar's pages
    settings_changed = Signal()
    indexing_changed = Signal()  # the index of the granted folders has made progress
    failed = Signal(str)  # an error message to show

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.engine = engine
        self.chat = engine.new_chat()
        self.stepping = False  # the visible chat goes one step at a time, past approvals too
        self.preparing_model = False  # a downloaded model is reading its prompts into the cache
        self.postponed: set[str] = set()  # waiting calls whose dialog was closed with "Later"
        # By chat, the calls that its dialog lists, each with its number of changes. The log knows
        # only that the first of them waits.
        self.listed: dict[str, dict[str, int]] = {}
        self.opening = ""  # the id of a chat that was asked for and is still being read
        self._opening_task: asyncio.Future[LiveChat] | None = None
        self._navigations = 0  # slow work shows its chat only if the user has not moved on
        self._forking: set[tuple[str, int]] = set()  # chat and step of each fork under way
        self._tasks: set[asyncio.Future[Any]] = set()
        self._settings = engine.settings, engine.settings_error
        self._state_file = engine.home.root / "window.json"
        self.state = load_state(self._state_file)
        self.drafts = Drafts(
            self.state.drafts,
            chat_exists=engine.exists,
            is_stepping=lambda chat: self.stepping and chat is self.chat,
            spawn=self.spawn,
        )
        self.drafts.save_needed.connect(self.save_soon)
        self.drafts.failed.connect(self.failed)
        self._save_timer = QTimer(self, singleShot=True, interval=2000)
        self._save_timer.timeout.connect(self._save)
        self.page_requested.connect(self._navigate)
        engine.listeners.append(self._on_update)

    def spawn(
        self,
        work: Awaitable[T],
        done: Callable[[T], object] | None = None,
        failed: Callable[[StepglassError], object] | None = None,
    ) -> asyncio.Future[T]:
        """Run `work`. An expected error goes to `failed` or, by default, to the user."""
        task = asyncio.ensure_future(work)
        self._tasks.add(task)

        def finished(task: asyncio.Future[T]) -> None:
            self._tasks.discard(task)
            if task.cancelled():
                return
            try:
                result = task.result()
            except StepglassError as error:
                (failed if failed and _alive(failed) else self._show_error)(error)
            else:
                if done and _alive(done):
                    done(result)

        task.add_done_callback(finished)
        return task

    def open(self, chat: LiveChat, step: int = 0, call: str = "") -> None:
        """Make a chat the visible one and, if given, select a step of it."""
        if chat is not self.chat:
            self.chat, self.stepping = chat, False
            self.chat_opened.emit()
            self.chats_changed.emit()
        self.page_requested.emit("chat")
        if step:
            self.selected.emit(step, call)

    def open_stored(
        self,
        id: str,
        then: Callable[[LiveChat], object] | None = None,
        failed: Callable[[StepglassError], object] | None = None,
    ) -> None:
        """Read a chat in the background, open it and call `then`. A later request replaces this."""
        navigation = self._navigate()

        def show(chat: LiveChat) -> None:
            if navigation == self._navigations:
                self.open(chat)
                if then and _alive(then):
                    then(chat)

        def ended(_: object) -> None:
            if navigation == self._navigations:
                self.opening, self._opening_task = "", None
                self.chats_changed.emit()

        if chat := self.engine.chat_in_memory(id):
            show(chat)
        else:
            self.opening = id
            self._opening_task = self.spawn(self.engine.load_chat(id), show, failed)
            self._opening_task.add_done_callback(ended)

    def open_at_entry(self, id: str, seq: int) -> None:
        """Open a stored chat and, unless `seq` is 0, scroll to that event."""
        self.open_stored(id, (lambda _: self.entry_requested.emit(seq)) if seq else None)

    def with_chat(self, id: str, use: Callable[[LiveChat], object]) -> None:
        """Call `use` with a chat, which is read in the background if it is not in memory."""
        if chat := self.engine.chat_in_memory(id):
            use(chat)
        else:
            self.spawn(self.engine.load_chat(id), use)

    async def fork(self, chat: LiveChat, step: int, *, run: bool = False, **changes: Any) -> None:
        if (chat.id, step) in self._forking:  # a second click must not make a second fork
            return
        self._forking.add((chat.id, step))
        try:
            fork = await self.open_when_made(self.engine.fork(chat, step, **changes))
        finally:
            self._forking.remove((chat.id, step))
        if run:
            self.spawn(fork.resume())

    async def import_chat(self, path: Path) -> None:
        await self.open_when_made(self.engine.import_chat(path))

    def resume(self, *, step: bool = False) -> None:
        self.stepping = step
        self.spawn(self.chat.resume(step=step))

    def change_settings(self, changes: dict[tuple[str, ...], object]) -> None:
        """Raises StepglassError, which a form should show beside its fields."""
        self.engine.change_settings(changes)
        self._settings = self.engine.settings, self.engine.settings_error
        self.settings_changed.emit()

    def warm(self) -> None:
        """Have a built-in model read the prompt while the user types."""
        if not self.preparing_model:  # the preparation is already doing that
            self.spawn(self.chat.warm())

    async def delete(self, id: str) -> None:
        await self.engine.delete(id)
        self._forget_deleted()

    def poll(self) -> None:
        """Pick up changes that the command line or a text editor has made."""
        if self.engine.poll():
            self._forget_deleted()
        settings = self.engine.settings, self.engine.settings_error
        if settings != self._settings:
            self._settings = settings
            self.settings_changed.emit()

    def save_soon(self) -> None:
        self._save_timer.start()

    async def close(self) -> None:
        self.engine.listeners.remove(self._on_update)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, self.engine.stop_chats(), return_exceptions=True)
        self._save()

    def _navigate(self) -> int:
        """The user has asked for something else to be shown, so drop what was being opened."""
        if self._opening_task:
            self._opening_task.cancel()
        self.opening, self._opening_task = "", None
        self._navigations += 1
        return self._navigations

    async def open_when_made(self, making: Awaitable[LiveChat]) -> LiveChat:
        navigation = self._navigate()
        chat = await making
        if navigation == self._navigations:
            self.open(chat)
        else:
            self.chats_changed.emit()
        return chat

    def _save(self) -> None:
        self._save_timer.stop()
        self.state.chat, self.state.drafts = self.chat.id, self.drafts.texts()
        save_state(self._state_file, self.state)

    def _forget_deleted(self) -> None:
        if self.chat.history.length and not self.engine.exists(self.chat.id):
            self.chat, self.stepping = self.engine.new_chat(), False
            self.chat_opened.emit()
        self.drafts.forget_deleted()
        if not self.state.drafts.keys() <= self.drafts.texts().keys():
            self._save()
        self.chats_changed.emit()

    def _show_error(self, error: StepglassError) -> None:
        self.failed.emit(str(error))

    def _on_update(self, chat: LiveChat, update: Update) -> None:
        if isinstance(update, e.RunStarted) and chat.id in self.listed:
            del self.listed[chat.id]
            self.listed_changed.emit()
        if chat is self.chat:
            self.updated.emit(update)
        if isinstance(update, e.RunStarted | e.RunEnded | e.Configured | e.Undone | e.Settled):
            self.chats_changed.emit()
        if isinstance(update, e.RunEnded):
            self.drafts.run_ended(chat)
        if isinstance(update, e.RunEnded) and chat.history.options.listed:  # not a check's run
            self.run_ended.emit()
            if update.status == "approval":
                self.approval_needed.emit(chat)


def _alive(callback: object) -> bool:
    """A widget may be gone by the time its task ends, as when the window was rebuilt."""
    return bool(isValid(getattr(callback, "__self__", None)))
