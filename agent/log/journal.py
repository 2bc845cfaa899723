"""One chat's log while it is open: write events, update the history, notify listeners."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..models.messages import Channel, Reply
from .background import finish_with_own_store
from .bodies import Chain
from .events import Event
from .history import History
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
        self.history = History.of(store.events(chat))
        self.listeners: list[Callable[[Update], object]] = []
        self.partial: dict[int, list[Delta]] = {}  # by step: what has streamed so far
        self._last_request = Chain()

    @classmethod
    async def load(cls, store: Store, chat: str) -> "Journal":
        """Read the chat in a thread. Call `catch_up` for what was stored meanwhile."""
        journal = await finish_with_own_store(store, lambda own: cls(own, chat))
        journal.store = store
        return journal

    def record(self, *events: Event, body: Chain | None = None) -> None:
        """Write to disk first, so that memory never holds what a crash would lose."""
        missed = self.store.append(self.chat, self.history.length, events, body)
        self._apply([*missed, *events])

    def record_request(self, slices: Sequence[bytes], event: Callable[[str], Event]) -> None:
        chain = self._last_request.followed_by(slices)
        self.record(event(chain.id), body=chain)
        self._last_request = chain

    def catch_up(self) -> None:
        """Load the events that other processes have recorded."""
        self._apply(self.store.events(self.chat, self.history.length))

    def partial_reply(self, step: int) -> Reply:
        """What has streamed in for a step that is still being answered."""
        deltas = self.partial.get(step, [])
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
        for event in events:
            self.history.apply(event)
        for event in events:
            self.notify(event)
