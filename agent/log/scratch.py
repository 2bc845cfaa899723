"""A journal that stores nothing, for asking a step again without changing its chat."""

from collections.abc import Callable, Sequence

from .bodies import Chain
from .events import Event
from .history import History
from .journal import Journal


class ScratchJournal(Journal):
    """It has no store. It keeps what it is given in memory, where a fork can take it from."""

    def __init__(self, history: History, *, read_only: bool) -> None:
        """Several `read_only` journals can share one history, since they leave it as it is."""
        self.history, self._read_only = history, read_only
        self.damage, self.listeners, self.partial = "", [], {}
        self.events: list[Event] = []
        self.bodies: list[Chain] = []

    def record(
        self, *events: Event, body: Chain | None = None, originals: Sequence[Chain] = ()
    ) -> None:
        self.events += events
        self.bodies += [body, *originals] if body else originals
        for event in () if self._read_only else events:
            self.history.apply(event)

    def record_request(self, slices: Sequence[bytes], event: Callable[[str], Event]) -> None:
        chain = Chain().followed_by(slices)
        self.record(event(chain.id), body=chain)

    def catch_up(self) -> None:
        """No other process can write to it."""
