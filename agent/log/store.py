"""Chats on disk. Events are only ever appended, by any number of processes."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import starmap
from pathlib import Path

import msgspec
from msgspec.structs import astuple

from ..base.errors import NotFound
from ..base.language import tr
from ..base.threads import in_thread
from . import events as e
from .bodies import Bodies, Chain, Link
from .database import Database
from .entries import Call
from .listing import Action, ChatRow
from .migrations import MIGRATIONS

Row = tuple[str, bytes]  # an event's type and its JSON

_DECODERS = {name: msgspec.json.Decoder(kind) for name, kind in e.TYPES.items()}


def encode(event: e.Event) -> Row:
    return e.NAMES[type(event)], msgspec.json.encode(event)


def decode(name: str, body: bytes) -> e.Event:
    decoder = _DECODERS.get(name)
    return decoder.decode(body) if decoder else e.Unknown(name, at=0)


def no_such_chat(chat: str) -> NotFound:
    return NotFound(tr("There is no chat “{chat}”. It may have been deleted.", chat=chat))


class Store:
    def __init__(self, path: Path) -> None:
        self.database = self._db = Database(path, MIGRATIONS)
        self.bodies = Bodies(self._db)

    def close(self) -> None:
        self._db.close()

    def chats(self) -> list[ChatRow]:
        """Every chat that has a message, the oldest first."""
        return [
            ChatRow(*row) for row in self._db.run("SELECT * FROM chats ORDER BY rowid") if row[1]
        ]

    def chat(self, chat: str) -> ChatRow | None:
        rows = self._db.run("SELECT * FROM chats WHERE id = ?", chat)
        return ChatRow(*rows[0]) if rows else None

    def rows(self, chat: str, after: int = 0) -> list[Row]:
        query = "SELECT type, body FROM events WHERE chat = ? AND seq > ? ORDER BY seq"
        return self._db.run(query, chat, after)

    def events(self, chat: str, after: int = 0) -> list[e.Event]:
        return list(starmap(decode, self.rows(chat, after)))

    def append(
        self, chat: str, known: int, events: Sequence[e.Event], body: Chain | None = None
    ) -> list[e.Event]:
        """Add events, all or none. Returns any that another process added after the first `known`.

        The start of a side effect is stored with a claim: a row with a unique key, synced to disk.
        Writing the claim fails if the call was ever started before.
        """
        claims = [(chat, x.call) for x in events if isinstance(x, e.ToolStarted) and x.effect]
        with self._db.transaction(synced=bool(claims)):
            row = self.chat(chat) or ChatRow(chat)
            if row.length < known:
                raise no_such_chat(chat)
            missed = self.events(chat, known) if row.length > known else []
            if claims:
                self._db.run_many("INSERT INTO claims VALUES (?, ?)", claims)
            if body:
                self.bodies.put(chat, body)
            self._insert(row, [(event, encode(event)) for event in events])
        return missed

    def create(
        self, chat: str, rows: Iterable[Row], links: Iterable[Link], slices: Iterable[bytes] = ()
    ) -> None:
        """Store a whole chat at once: a fork or an import."""
        with self._db.transaction():
            self.bodies.put_slices(slices)
            self.bodies.put_links(chat, list(links))
            self._insert(ChatRow(chat), [(decode(*row), row) for row in rows])

    def delete(self, chat: str) -> None:
        with self._db.transaction():
            self.bodies.delete(chat)
            self._db.run("DELETE FROM events WHERE chat = ?", chat)
            self._db.run("DELETE FROM claims WHERE chat = ?", chat)
            self._db.run("DELETE FROM chats WHERE id = ?", chat)
        self._db.scrub()

    async def actions(self, tool: str | None = None) -> list[Action]:
        """Every call that asked for approval in its own chat, the newest first."""

        def read() -> list[Action]:  # off the event loop: there may be thousands
            with closing(Store(self._db.path)) as own:
                return own._actions(tool)

        return await in_thread(read)

    def _actions(self, tool: str | None) -> list[Action]:
        rows = self._db.run(
            """SELECT chats.id, chats.title, events.type, events.body
               FROM (SELECT DISTINCT chat, call FROM events INDEXED BY approvals
                     WHERE type = 'approval_requested'
                     AND (?1 IS NULL OR json_extract(CAST(body AS TEXT), '$.tool') = ?1)) AS asked
               CROSS JOIN events INDEXED BY events_by_call USING (chat, call)
               JOIN chats ON chats.id = events.chat
               WHERE events.seq > chats.inherited AND chats.listed ORDER BY events.rowid""",
            tool,
        )
        found: dict[tuple[str, str], Action] = {}
        for chat, title, name, body in rows:
            event = decode(name, body)
            if isinstance(event, e.ApprovalRequested):
                call = Call(event.call, event.tool, event.arguments)
                found.setdefault((chat, call.id), Action(chat, title, call))
            if isinstance(event, e.CallEvent) and (action := found.get((chat, event.call))):
                action.call.apply(event)
        return list(reversed(found.values()))

    def _insert(self, chat: ChatRow, events: list[tuple[e.Event, Row]]) -> None:
        rows = []
        for event, (name, body) in events:
            chat = chat.after(event)
            call = event.call if isinstance(event, e.CallEvent) else None
            rows.append((chat.id, chat.length, name, call, body))
        self._db.run_many("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)
        self._db.run(
            """INSERT INTO chats VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
               ON CONFLICT (id) DO UPDATE SET
               (title, status, waiting, updated, length, origin, fork_step, inherited, remembered,
                listed) = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)""",
            *astuple(chat),
        )
