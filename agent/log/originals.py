"""An attachment's original bytes. They are stored as a body, so that opening a chat stays quick."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from .bodies import Bodies, Chain
from .database import Database
from .events import Attachment
from .migrations import MIGRATIONS

PIECE_BYTES = 2**20


def set_originals_apart(files: Sequence[Attachment]) -> tuple[tuple[Attachment, ...], list[Chain]]:
    """The attachments with an id in the place of their bytes, and the bodies to store with them.

    This is slow for large files, so call it in a thread.
    """
    kept, bodies = [], []
    for file in files:
        original = ""  # an id from another chat would name nothing in this one
        if (data := file.data) is not None:
            starts = range(0, len(data) or 1, PIECE_BYTES)
            pieces = [data[start : start + PIECE_BYTES] for start in starts]
            bodies.append(Chain().followed_by(pieces).compressed())
            original = bodies[-1].id
        kept.append(replace(file, data=None, original=original))
    return tuple(kept), bodies


def read_original(database: Path, chat: str, file: Attachment) -> bytes | None:
    """None if the bytes were not kept. It opens its own connection, so any thread may call it."""
    if not file.original:
        return None
    with closing(Database(database, MIGRATIONS)) as own:
        return Bodies(own).get(chat, file.original)
