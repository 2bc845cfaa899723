"""Store requests and replies byte for byte. A start that several share is stored only once."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ..base.errors import NotFound
from ..base.language import tr
from .damage import DamagedChat
from .database import Database


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


@dataclass(frozen=True)
class Link:
    id: bytes
    parent: bytes
    slice: bytes

    @classmethod
    def after(cls, parent: bytes, slice: bytes) -> "Link":
        return cls(digest(parent + slice), parent, slice)


@dataclass(frozen=True)
class Chain:
    """A body ready to be stored, whose first `known` links are stored already."""

    slices: Sequence[bytes] = ()
    links: Sequence[Link] = ()
    known: int = 0
    rows: Sequence[tuple[bytes, bytes]] = ()  # the slices as they are stored, if made ahead

    @property
    def id(self) -> str:
        return self.links[-1].id.hex() if self.links else ""

    def followed_by(self, slices: Sequence[bytes]) -> "Chain":
        """The chain of another body, reusing the links of the beginning that the two share."""
        pairs = enumerate(zip(self.slices, slices, strict=False))
        shared = min(len(self.slices), len(slices))
        known = next((index for index, (old, new) in pairs if old != new), shared)
        links = list(self.links[:known])
        for data in slices[known:]:
            links.append(Link.after(links[-1].id if links else b"", digest(data)))
        return Chain(slices, links, known)

    def compressed(self) -> "Chain":
        """The same body, with the slow part of storing it done."""
        return replace(self, rows=[_slice_row(data) for data in self.slices[self.known :]])


def _slice_row(data: bytes) -> tuple[bytes, bytes]:
    return digest(data), zlib.compress(data, 3)


def no_such_chat(chat: str) -> NotFound:
    return NotFound(tr("There is no chat “{chat}”. It may have been deleted.", chat=chat))


class Bodies:
    def __init__(self, database: Database) -> None:
        self._db = database

    def put(self, chat: str, chain: Chain) -> None:
        self._put_rows(chain.rows or map(_slice_row, chain.slices[chain.known :]))
        self.put_links(chat, chain.links[chain.known :])

    def put_slices(self, slices: Iterable[bytes]) -> None:
        self._put_rows(map(_slice_row, slices))

    def _put_rows(self, rows: Iterable[tuple[bytes, bytes]]) -> None:
        # Chats share slices, so a damaged one is repaired here and spoils no new request.
        self._db.run_many(
            """INSERT INTO slices VALUES (?1, ?2)
               ON CONFLICT (id) DO UPDATE SET data = ?2 WHERE data != ?2""",
            rows,
        )

    def put_links(self, chat: str, links: Iterable[Link]) -> None:
        rows = ((chat, link.id, link.parent, link.slice) for link in links)
        self._db.run_many("INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)", rows)

    def get(self, chat: str, id: str) -> bytes:
        return b"".join(self.slice(link.slice) for link in self.links(chat, [id]))

    def slice(self, id: bytes) -> bytes:
        for (stored,) in self._db.run("SELECT CAST(data AS BLOB) FROM slices WHERE id = ?", id):
            with suppress(zlib.error):
                if digest(data := zlib.decompress(stored)) == id:
                    return data
        raise _damaged()

    def links(self, chat: str, bodies: Iterable[str]) -> Iterator[Link]:
        """The links of these bodies, each once, and each after its parent."""
        query = """SELECT CAST(parent AS BLOB), CAST(slice AS BLOB) FROM links
                   WHERE chat = ? AND id = ?"""
        seen = {b""}
        for body in bodies:
            try:
                id, found = bytes.fromhex(body), []
            except ValueError:
                raise _damaged() from None
            while id not in seen:
                seen.add(id)
                rows = self._db.run(query, chat, id)
                if not rows or (link := Link.after(*rows[0])).id != id:
                    exists = self._db.run("SELECT 1 FROM chats WHERE id = ?", chat)
                    raise _damaged() if exists else no_such_chat(chat)
                found.append(link)
                id = link.parent
            yield from reversed(found)


def _damaged() -> DamagedChat:
    return DamagedChat(
        tr(
            "A stored request, reply or undo copy of this chat is damaged. You can still export "
            "its messages as Markdown, restore a backup, or delete the chat."
        )
    )
