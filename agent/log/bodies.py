"""Store requests and replies byte for byte. A start that several share is stored only once."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..base.errors import NotFound
from ..base.language import tr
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


class Bodies:
    def __init__(self, database: Database) -> None:
        self._db = database

    def put(self, chat: str, chain: Chain) -> None:
        self.put_slices(chain.slices[chain.known :])
        self.put_links(chat, chain.links[chain.known :])

    def put_slices(self, slices: Iterable[bytes]) -> None:
        rows = ((digest(data), zlib.compress(data, 3)) for data in slices)
        self._db.run_many("INSERT OR IGNORE INTO slices VALUES (?, ?)", rows)

    def put_links(self, chat: str, links: Iterable[Link]) -> None:
        rows = ((chat, link.id, link.parent, link.slice) for link in links)
        self._db.run_many("INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)", rows)

    def get(self, chat: str, id: str) -> bytes:
        return b"".join(self.slice(link.slice) for link in self.links(chat, [id]))

    def slice(self, id: bytes) -> bytes:
        return zlib.decompress(self._db.run("SELECT data FROM slices WHERE id = ?", id)[0][0])

    def links(self, chat: str, bodies: Iterable[str]) -> Iterator[Link]:
        """The links of these bodies, each once, and each after its parent."""
        seen = {b""}
        for body in bodies:
            id, found = bytes.fromhex(body), []
            while id not in seen:
                seen.add(id)
                query = "SELECT parent, slice FROM links WHERE chat = ? AND id = ?"
                if not (rows := self._db.run(query, chat, id)):
                    raise NotFound(
                        tr("There is no chat “{chat}”. It may have been deleted.", chat=chat)
                    )
                found.append(Link(id, *rows[0]))
                id = found[-1].parent
            yield from reversed(found)

    def delete(self, chat: str) -> None:
        self._db.run(
            """DELETE FROM slices WHERE id IN (SELECT slice FROM links WHERE chat = ?1)
               AND NOT EXISTS (SELECT 1 FROM links WHERE slice = slices.id AND chat != ?1)""",
            chat,
        )
        self._db.run("DELETE FROM links WHERE chat = ?", chat)
