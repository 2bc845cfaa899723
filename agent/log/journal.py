"""One chat's log while it is open: write events, update the history, notify listeners."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..models.messages import Channel, Reply
from .background import finish_with_own_store
from .bodies import Chain
from .damage import DamagedChat, apply_readable, readable_part
from .events import Event, RunEnded
from .history import History
from .large_values import without_undo_copies
from .store import Store


@dataclass(frozen=True)
class Delta:
    """A streamed piece of a reply. Only the finished reply is stored."""

    step: int
    channel: Channel
    text: str


@dataclass(frozen=True)
class Waiting:
    """What a run waits for, such as a model starting. `text` is "" when the wait is over."""

    text: str
    done: float | None = None  # from 0 to 1, where that is known

    @property
    def line(self) -> str:
        return self.text if self.done is None else f"{self.text} {self.done:.0%}"


Update = Event | Delta | Waiting


class Journal:
    def __init__(self, store: Store, chat: str) -> None:
        self.store, self.chat = store, chat
        self.history = History()
        self.damage = ""  # why only the start of the chat can be read
        self.listeners: list[Callable[[Update], object]] = []
        self.partial: dict[int, list[Delta]] = {}  # by step: what has streamed so far
        self._last_request = Chain()
        self._fold(store.events(chat))

    @classmethod
    async def load(cls, store: Store, chat: str) -> "Journal":
        """Read the chat in a thread. Call `catch_up` for what was stored meanwhile."""
        journal = await finish_with_own_store(store, lambda own: cls(own, chat))
        journal.store = store
        if journal.damage:
            store.damaged.add(chat)
        return journal

    def record(
        self, *events: Event, body: Chain | None = None, originals: Sequence[Chain] = ()
    ) -> None:
        """Write to disk first, so that memory never holds what a crash would lose."""
        self.require_intact()
        kept, copies = without_undo_copies(events)
        missed = self.store.append(
            self.chat, self.history.length, kept, body, [*copies, *originals]
        )
        self._apply([*missed, *kept])
        self.require_intact()

    def require_intact(self) -> None:
        if self.damage:
            raise DamagedChat(self.damage)

    def record_request(self, slices: Sequence[bytes], event: Callable[[str], Event]) -> None:
        chain = self._last_request.followed_by(slices)
        self.record(event(chain.id), body=chain)
        self._last_request = chain

    def catch_up(self) -> None:
        """Load the events that other processes have recorded."""
        if not self.damage:
            self._apply(self.store.events(self.chat, self.history.length))

    def partial_reply(self, step: int, last: int = 0) -> Reply:
        """What has streamed in for a step that is still being answered, or its `last` pieces."""
        deltas = self.partial.get(step, [])[-last:]
        text = "".join(each.text for each in deltas if each.channel == "text")
        return Reply(text, "".join(each.text for each in deltas if each.channel == "reasoning"))

    def notify(self, update: Update) -> None:
        for listener in list(self.listeners):
            try:
                listener(update)
            except Exception as error:  # a broken view must not break the run
                context = {"message": "a chat's listener failed", "exception": error}
                asyncio.get_running_loop().call_exception_handler(context)

    def _apply(self, events: Sequence[Event]) -> None:
        for event in self._fold(events):
            self.notify(event)

    def _fold(self, events: Sequence[Event]) -> Sequence[Event]:
        """Apply events to the history, and return those that listeners should be told of."""
        known = self.history.length
        good, self.damage = apply_readable(self.history, events)
        if not self.damage:
            return events
        self.store.damaged.add(self.chat)
        # The bad event may be half applied. The history is replaced in place, since others hold it.
        readable = readable_part(self.store.events(self.chat)[:good], self.damage)
        readable.revisions = self.history.revisions + 1
        vars(self.history).update(vars(readable))
        return [*events[: good - known], RunEnded("failed", self.damage)]
