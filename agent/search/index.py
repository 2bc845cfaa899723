"""The search index: a database of its own, which can be rebuilt from the log and notes."""

import hashlib
import json
import stat
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.text import decode, storable
from ..config.home import Home
from ..log.database import Database, StorageError
from ..log.listing import ChatRow
from ..log.store import Store
from ..tools.builtin.files import changes
from ..tools.builtin.notes import note_files
from .passages import Text, cut, texts_of
from .tokenizer import indexed

SOURCE_ID_SHIFT = 24  # a passage's id holds its source's id, which saves a join
MAX_EMBEDDED_PASSAGES = 200  # per text; the rest of a huge file is found by keywords
MAX_PASS_SECONDS = 0.25  # how long one indexing pass may hold the lock
LOCK_TIMEOUT_SECONDS = 300  # for another process to release the lock

# A job reads the state of its chat or note when it runs, since others index between two passes.
Job = Callable[["Index", Store], None]

MIGRATIONS = (
    """
    CREATE TABLE sources (
        id         INTEGER PRIMARY KEY,
        chat       TEXT NOT NULL,               -- '' for a note
        note       TEXT NOT NULL,               -- the file's name; '' for a chat
        title      TEXT NOT NULL,
        remembered INTEGER NOT NULL DEFAULT 1,
        length     INTEGER NOT NULL DEFAULT 0,  -- how many of the chat's events have been read
        aside      TEXT NOT NULL DEFAULT '[]',  -- see texts_of
        stamp      TEXT NOT NULL DEFAULT '',    -- the note's times and size
        UNIQUE (chat, note)
    );
    CREATE TABLE passages (
        id     INTEGER PRIMARY KEY,
        kind   TEXT NOT NULL,
        name   TEXT NOT NULL,
        seq    INTEGER NOT NULL,
        at     REAL NOT NULL,
        place  INTEGER NOT NULL,  -- among the passages of its text
        digest INTEGER NOT NULL,  -- of the text, so that what forks share is embedded once
        text   TEXT NOT NULL
    );
    CREATE INDEX passages_by_digest ON passages (digest);
    CREATE INDEX passages_by_name ON passages (name, id) WHERE name != '';

    -- Two, since stemming ruins prefixes: "runni" must find "running", and so must "runs".
    CREATE VIRTUAL TABLE exact USING fts5(
        words, content='', columnsize=0, tokenize='ascii', prefix='1 2'
    );
    CREATE VIRTUAL TABLE ranking USING fts5(words, content='', tokenize='porter ascii');

    CREATE TABLE vectors (digest INTEGER PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE state (
        model  TEXT NOT NULL,     -- that made the vectors
        size   INTEGER NOT NULL,  -- of each
        traces INTEGER NOT NULL   -- a chat has gone, and the file has yet to be cleared of it
    );
    INSERT INTO state VALUES ('', 0, 0)
    """,
    # This version adds tool results, so each chat is read again. The purge removes the backup.
    "UPDATE sources SET length = 0, aside = '[]'; UPDATE state SET traces = 1",
)


@contextmanager
def index_lock(path: Path) -> Iterator[None]:
    """A process keeps the index open only while it holds this lock. The holder can therefore
    empty the write-ahead log or replace the file."""
    from filelock import FileLock

    try:
        with FileLock(f"{path}.turn", timeout=LOCK_TIMEOUT_SECONDS):
            yield
    except OSError as error:
        raise StorageError(
            tr(
                "Cannot use the search index {path}: {cause}. Check the folder's permissions, "
                "or close other Stepglass programs.",
                path=path,
                cause=error,
            )
        ) from error


def discard(path: Path) -> None:
    for suffix in ("-wal", "-shm", ".v1.backup", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def is_damaged(error: StorageError) -> bool:
    """Whether the file is damaged. Rebuilding would not help on a full or read-only disk."""
    name = getattr(error.__cause__, "sqlite_errorname", "SQLITE_ERROR")
    known = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CONSTRAINT")
    return name.startswith(known) and not isinstance(error.__cause__, OSError)


def passage_id_range(source: int) -> tuple[int, int]:
    """The first and last id that a source's passages can have."""
    return source << SOURCE_ID_SHIFT, ((source + 1) << SOURCE_ID_SHIFT) - 1


class Index:
    """Open it only under `index_lock`. The log is read under the same lock, so an indexing
    pass cannot bring back a chat that has been deleted."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.db = Database(home.index, MIGRATIONS)

    def close(self) -> None:
        self.db.close()

    def catch_up(self, backlog: deque[Job], *, notes: bool = True) -> bool:
        """Index for a short while. Return True if nothing is left to index.

        Pass the same `backlog` until then. Listing every chat and note again for each pass
        would make the time grow with the square of their number.
        """
        is_fresh = not backlog
        with closing(Store(self._home.database)) as store:
            if is_fresh:
                backlog.extend(self._chat_jobs(store))
                backlog.extend(self._note_jobs() if notes else ())
            deadline = time.monotonic() + MAX_PASS_SECONDS
            if backlog:
                with self.db.transaction():
                    backlog.popleft()(self, store)
                    while backlog and time.monotonic() < deadline:
                        backlog.popleft()(self, store)
        if backlog or not is_fresh:  # the index may have been replaced since the listing
            return False
        purge_deleted(self.db, ("exact", "ranking"))
        return True

    def forget(self, chat: str) -> None:
        for (source,) in self.db.run("SELECT id FROM sources WHERE chat = ?", chat):
            with self.db.transaction():
                self._drop_chat(source)
        purge_deleted(self.db, ("exact", "ranking"))

    def _chat_jobs(self, store: Store) -> Iterator[Job]:
        known = dict(self.db.run("SELECT chat, length FROM sources WHERE chat != ''"))
        changed = [x.id for x in store.chats() if x.listed and known.pop(x.id, 0) != x.length]
        return (partial(Index._update_chat, chat=chat) for chat in [*changed, *known])

    def _note_jobs(self) -> Iterator[Job]:
        known = dict(self.db.run("SELECT note, stamp FROM sources WHERE chat = ''"))
        for name, path in {storable(each.name): each for each in note_files(self._home)}.items():
            if name not in known or known.pop(name) != _stamp(path)[0]:
                yield partial(Index._update_note, path=path)
        for name in known:
            yield partial(Index._drop_note, name=name)

    def _update_chat(self, store: Store, chat: str) -> None:
        found = self.db.run("SELECT id, length FROM sources WHERE chat = ?", chat)
        source, length = found[0] if found else (0, 0)
        row = store.chat(chat)
        if row and row.listed:
            self._read_chat(store, row, source, length)
        elif source:
            self._drop_chat(source)

    def _update_note(self, _: Store, path: Path) -> None:
        query = "SELECT id, stamp FROM sources WHERE chat = '' AND note = ?"
        found = self.db.run(query, storable(path.name))
        source, before = found[0] if found else (0, "")
        stamp, at = _stamp(path)
        if stamp and stamp != before:
            self._read_note(path, source, stamp, at)
        elif source and not stamp:
            self._drop(source)

    def _drop_note(self, _: Store, name: str) -> None:
        for (source,) in self.db.run("SELECT id FROM sources WHERE chat = '' AND note = ?", name):
            self._drop(source)

    def _read_chat(self, store: Store, row: ChatRow, source: int, length: int) -> None:
        if length > row.length:  # the log has been put back from a backup
            self._drop_chat(source)
            source = length = 0
        source = source or self._new_source(row.id, "", row.title)
        skipped = set(
            json.loads(self.db.run("SELECT aside FROM sources WHERE id = ?", source)[0][0])
        )
        events = store.events(row.id, length)[: row.length - length]
        old = [] if length else self._remove("id BETWEEN ? AND ?", *passage_id_range(source))
        for text in texts_of(events, length, skipped):
            self._add(source, text)
        self._drop_vectors(old)
        self.db.run(
            "UPDATE sources SET (title, remembered, length, aside) = (?, ?, ?, ?) WHERE id = ?",
            *(row.title, row.remembered, row.length, json.dumps(list(skipped)), source),
        )

    def _read_note(self, path: Path, source: int, stamp: str, at: float) -> None:
        title = storable(path.stem)
        try:
            text = storable(decode(changes.read_if_present(path) or b"")).replace("\r\n", "\n")
        except (OSError, StepglassError):  # unreadable or too large: found by its title
            text = ""
        source = source or self._new_source("", storable(path.name), title)
        old = self._remove("id BETWEEN ? AND ?", *passage_id_range(source))
        self._add(source, Text("note", text if title in text else f"{title}\n{text}", at=at))
        self._drop_vectors(old)  # only now, so that unchanged passages keep theirs
        self.db.run("UPDATE sources SET stamp = ? WHERE id = ?", stamp, source)

    def _new_source(self, chat: str, note: str, title: str) -> int:
        self.db.run("INSERT INTO sources (chat, note, title) VALUES (?, ?, ?)", chat, note, title)
        return int(self.db.run("SELECT last_insert_rowid()")[0][0])

    def _add(self, source: int, text: Text) -> None:
        first, last = passage_id_range(source)
        latest = "SELECT id FROM passages WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1"
        id = next((id for (id,) in self.db.run(latest, first, last)), first)
        named = "name != '' AND name = ? AND id BETWEEN ? AND ?"
        old = []
        if text.name and (
            found := self.db.run(f"SELECT seq FROM passages WHERE {named}", text.name, first, last)
        ):
            text, old = replace(text, seq=found[0][0]), self._remove(named, text.name, first, last)
        first_place = MAX_EMBEDDED_PASSAGES if text.kind == "result" else 0  # it gets no vector
        for place, passage in enumerate(cut(text.text), first_place):
            id += 1
            self.db.run(
                "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                *(id, text.kind, text.name, text.seq, text.at, place, digest_of(passage), passage),
            )
            for table, words in _keyword_rows(text.kind, passage):
                self.db.run(f"INSERT INTO {table} (rowid, words) VALUES (?, ?)", id, words)
        self._drop_vectors(old)

    def _remove(self, where: str, *values: object) -> list[int]:
        """Remove passages, and return their digests."""
        rows = self.db.run(f"SELECT id, digest, kind, text FROM passages WHERE {where}", *values)
        for id, _, kind, passage in rows:
            for table, words in _keyword_rows(kind, passage):
                sql = f"INSERT INTO {table} ({table}, rowid, words) VALUES ('delete', ?, ?)"
                self.db.run(sql, id, words)
        if rows:  # even a DELETE of nothing makes FTS5 write a segment, which it must merge later
            self.db.run(f"DELETE FROM passages WHERE {where}", *values)
        return [digest for _, digest, _, _ in rows]

    def _drop_vectors(self, digests: list[int]) -> None:
        self.db.run_many(
            """DELETE FROM vectors WHERE digest = ?1
               AND NOT EXISTS (SELECT 1 FROM passages WHERE digest = ?1)""",
            [(digest,) for digest in digests],
        )

    def _drop(self, source: int) -> None:
        self._drop_vectors(self._remove("id BETWEEN ? AND ?", *passage_id_range(source)))
        self.db.run("DELETE FROM sources WHERE id = ?", source)

    def _drop_chat(self, source: int) -> None:
        self._drop(source)
        self.db.run("UPDATE state SET traces = 1")


def purge_deleted(db: Database, keyword_tables: Sequence[str]) -> None:
    """Remove the last copies of deleted text. FTS5 keeps deleted words until its segments are
    merged, and SQLite keeps copies of moved rows until the file is rewritten."""
    if db.run("SELECT traces FROM state")[0][0]:
        for table in keyword_tables:
            db.run(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
        db.run("VACUUM")
        if db.scrub():
            db.run("UPDATE state SET traces = 0")


def _keyword_rows(kind: str, passage: str) -> list[tuple[str, str]]:
    """Tables and words. A tool's result is for the chat list alone, and is never ranked."""
    exact, ranking = indexed(passage)
    return [("exact", exact)] if kind == "result" else [("exact", exact), ("ranking", ranking)]


def _stamp(note: Path) -> tuple[str, float]:
    """A text that changes when the note does, and the note's time. It is "" if the note is gone."""
    with suppress(FileNotFoundError, NotADirectoryError):
        status = note.lstat()
        if stat.S_ISREG(status.st_mode):
            return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}", status.st_mtime
    return "", 0


def digest_of(passage: str) -> int:
    return int.from_bytes(hashlib.blake2b(passage.encode(), digest_size=8).digest(), signed=True)
