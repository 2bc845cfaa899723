"""Undo copies and long plans are kept apart from events, as bodies made of shared pieces."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ..base.records import Json
from ..tools.plan import UNDO_COPY
from . import events as e
from .bodies import Bodies, Chain

MIN_PIECE_BYTES, MAX_PIECE_BYTES = 2**12, 2**16
_BLOCK_BYTES = 2**20


def in_pieces(data: bytes) -> Chain:
    """Cut where the content says so. After an edit, the other pieces then stay the same."""
    pieces, start = [], 0
    for place in (*_cut_places(data), len(data)):
        while place - start >= MIN_PIECE_BYTES or start < place == len(data):
            end = min(place, start + MAX_PIECE_BYTES)
            pieces.append(data[start:end])
            start = end
    return Chain().followed_by(pieces)


def _cut_places(data: bytes) -> Iterator[int]:
    """The places where a hash of the next eight bytes is small: about one in 16,000."""
    if len(data) <= MAX_PIECE_BYTES:
        return
    import numpy as np

    for start in range(0, len(data) - 7, _BLOCK_BYTES):
        count = min(_BLOCK_BYTES, len(data) - 7 - start)
        windows = np.ndarray((count,), "<u8", data, start, (1,))
        hashes = (windows + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        yield from (np.flatnonzero(hashes < np.uint64(2**50)) + start).tolist()


def without_undo_copies(events: Sequence[e.Event]) -> tuple[list[e.Event], list[Chain]]:
    """The events with an id in the place of each undo copy, and the copies to store with them."""
    kept, copies = [], []
    for event in events:
        if (
            isinstance(event, e.ToolFinished)
            and isinstance(receipt := event.outcome.undo, dict)
            and isinstance(receipt.get(UNDO_COPY), bytes)
        ):
            copies.append(in_pieces(receipt[UNDO_COPY]))
            undo = receipt | {UNDO_COPY: copies[-1].id}
            event = replace(event, outcome=replace(event.outcome, undo=undo))
        kept.append(event)
    return kept, copies


def with_undo_copy(receipt: Json, bodies: Bodies, chat: str) -> Json:
    """The receipt as its tool made it."""
    if isinstance(id := receipt.get(UNDO_COPY), str):
        return receipt | {UNDO_COPY: bodies.get(chat, id)}
    return receipt
