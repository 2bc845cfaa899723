"""Chats on disk. Events are only ever appended, by any number of processes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import starmap
from pathlib import Path

from msgspec.structs import astuple, replace

from ..base.errors import NotFound
from ..base.records import Json
from ..base.threads import in_thread
from . import events as e
from .bodies import Bodies, Chain, Link, no_such_chat
from .damage import DamagedChat, apply_readable, unreadable_result
from .database import Database
from .encoding import Row, decode, decode_stored, encode
from .entries import Call
from .erasing import Eraser
from .history import History
from .large_values import MAX_PIECE_BYTES, in_pieces
from .listing import Action, ChatRow
from .migrations import MIGRATIONS
from .plan_keys import add_keys, arguments_key, recipient_key

__all__ = ["Row", "Store", "decode", "encode", "no_such_chat"]

_STORED_APART = b"@"  # in the place of a long plan's JSON, before the id of its body
_MISSING_ROW: Row = ("run_ended", b"")  # no event is empty, so this reads as damaged


class Store:
    def __init__(self, path: Path) -> None:
        self.database = self._db = Database(path, MIGRATIONS)
        self.bodies = Bodies(self._db)
        self.damaged: set[str] = set()  # the chats that this process has found to be damaged
        self._eraser = Eraser(self._db)
        self.finish_erasing()  # an earlier process may have had to leave it

    def close(self) -> None:
        self._eraser.close()
        self._db.close()

    def chats(self) -> list[ChatRow]:
        """Every chat that has a message, the oldest first."""
        rows = map(ChatRow.from_stored, self._db.run("SELECT * FROM chats ORDER BY rowid"))
        return [
            replace(row, status="failed", waiting=0) if row.id in self.damaged else row
            for row in rows
            if row.title
        ]

    def chat(self, chat: str) -> ChatRow | None:
        rows = self._db.run("SELECT * FROM chats WHERE id = ?", chat)
        return ChatRow.from_stored(rows[0]) if rows else None

    def rows(self, chat: str) -> list[Row]:
        """A whole chat, to be copied. Raises DamagedChat, so that no copy takes on damage."""
        rows = self._rows(chat, 0)
        if problem := apply_readable(History(), starmap(decode_stored, rows))[1]:
            raise DamagedChat(problem)
        return rows

    def events(self, chat: str, after: int = 0) -> list[e.Event]:
        """An event that is damaged or missing is given as `Unreadable`."""
        return list(starmap(decode_stored, self._rows(chat, after)))

    def append(
        self,
        chat: str,
        known: int,
        events: Sequence[e.Event],
        body: Chain | None = None,
        large_values: Sequence[Chain] = (),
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
            for chain in filter(None, (body, *large_values)):
                self.bodies.put(chat, chain)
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
        """The chat is gone on return. Its text is erased as soon as no reader needs it."""
        self._eraser.delete(chat)

    def finish_erasing(self) -> None:
        """Erase deleted chats now or, for as long as this store is open, in the background."""
        self._eraser.finish()

    async def actions(self) -> list[Action]:
        """Every call that asked for approval in its own chat, the newest first."""

        def read() -> list[Action]:  # off the event loop: there may be thousands
            with closing(Store(self._db.path)) as own:
                asked = """SELECT DISTINCT chat, call FROM events INDEXED BY approvals
                           WHERE type = 'approval_requested'"""
                return own._actions(asked)

        return await in_thread(read)

    def similar_calls(self, tool: str, arguments: Json, recipients: Iterable[str]) -> list[Call]:
        """Calls that took effect: one with these arguments, and one for each recipient, if any."""

        def done(key: bytes) -> Iterator[Call]:
            query = "SELECT chat, call FROM plan_keys JOIN claims USING (chat, call) WHERE key = ?"
            for ids in self._db.run(query, key):
                actions = self._actions("SELECT ? AS chat, ? AS call", *ids)
                yield from (each.call for each in actions if each.call.took_effect)

        def sent_to(address: str) -> Iterator[Call]:
            for call in done(recipient_key(tool, address)):  # an edit may have changed the plan
                if call.plan and address.lower() in map(str.lower, call.plan.recipients):
                    yield call

        same = (
            x for x in done(arguments_key(tool, arguments)) if x.effective_arguments == arguments
        )
        return [call for each in (same, *map(sent_to, recipients)) if (call := next(each, None))]

    def _actions(self, calls_query: str, *values: object) -> list[Action]:
        rows = self._db.run(
            f"""SELECT chats.id, CAST(chats.title AS TEXT), call,
                       CAST(type AS TEXT), CAST(body AS BLOB)
                FROM ({calls_query}) AS asked
                CROSS JOIN events INDEXED BY events_by_call USING (chat, call)
                JOIN chats ON chats.id = events.chat
                WHERE call IS NOT NULL AND events.seq > chats.inherited AND chats.listed
                ORDER BY events.rowid""",
            *values,
        )
        found: dict[tuple[str, str], Action] = {}
        for chat, title, id, name, body in rows:
            event = decode_stored(name, self._whole(chat, body))
            if isinstance(event, e.ApprovalRequested):
                call = Call(event.call, event.tool, event.arguments)
                found.setdefault((chat, id), Action(chat, title, call))
            if action := found.get((chat, id)):
                if isinstance(event, e.CallEvent):
                    action.call.apply(event)
                elif isinstance(event, e.Unreadable):
                    action.call.apply(unreadable_result(id, event.at))
        return list(reversed(found.values()))

    def _rows(self, chat: str, after: int) -> list[Row]:
        # One statement, so that the length and the events are of the same moment.
        stored = self._db.run(
            """SELECT length, seq, CAST(type AS TEXT), CAST(body AS BLOB)
               FROM chats LEFT JOIN events ON chat = id AND seq > ?2 WHERE id = ?1 ORDER BY seq""",
            chat,
            after,
        )
        rows: list[Row] = []
        for _, seq, name, body in stored:
            if seq != after + len(rows) + 1:
                break
            rows.append((name, self._whole(chat, body)))
        length = stored[0][0] if stored else 0
        is_cut_short = isinstance(length, int) and after + len(rows) < length
        return [*rows, _MISSING_ROW] if is_cut_short else rows

    def _whole(self, chat: str, body: bytes) -> bytes:
        if not body.startswith(_STORED_APART):
            return body
        try:
            return self.bodies.get(chat, body[1:].decode(errors="replace"))
        except (DamagedChat, NotFound):
            return b""

    def _insert(self, chat: ChatRow, events: list[tuple[e.Event, Row]]) -> None:
        rows = []
        for event, (name, body) in events:
            if isinstance(event, e.ApprovalRequested):
                add_keys(self._db, chat.id, event)
                if len(body) > MAX_PIECE_BYTES:  # the diff of one long line holds it twice
                    self.bodies.put(chat.id, chain := in_pieces(body))
                    body = _STORED_APART + chain.id.encode()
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
