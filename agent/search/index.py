"""The search index: a database of its own, made from the log and the notes and nothing else."""

import hashlib
import json
import time
from collections import deque
from collections.abc import Callable, Iterator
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

SHIFT = 24  # a passage's id is its source's, shifted: a match names its chat without a join
MAX_EMBEDDED = 200  # passages of one text; the rest of a huge file is found by keywords
SLICE_SECONDS = 0.25  # of catching up, before others get a turn
WAIT_SECONDS = 300  # for another process's turn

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
)


@contextmanager
def turn(home: Home) -> Iterator[None]:
    """Processes take turns, and keep the index open only for a turn. So any of them can empty
    its write-ahead log or replace its file."""
    from filelock import FileLock

    try:
        with FileLock(f"{home.index}.turn", timeout=WAIT_SECONDS):
            yield
    except OSError as error:
        raise StorageError(
            tr(
                "Cannot use the search index {path}: {cause}. Check the folder's permissions, "
                "or close other Stepglass programs.",
                path=home.index,
                cause=error,
            )
        ) from error


def discard(home: Home) -> None:
    for suffix in ("-wal", "-shm", ""):
        Path(f"{home.index}{suffix}").unlink(missing_ok=True)


def is_damage(error: StorageError) -> bool:
    """Whether a new file would help, as it would not on a full or read-only disk."""
    name = getattr(error.__cause__, "sqlite_errorname", "SQLITE_ERROR")
    known = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CONSTRAINT")
    return name.startswith(known) and not isinstance(error.__cause__, OSError)


def span(source: int) -> tuple[int, int]:
    """The first and last id that a source's passages can have."""
    return source << SHIFT, ((source + 1) << SHIFT) - 1


class Index:
    """Open it during a `turn`. The log is read during that turn too, which is why no pass can
    bring back a chat that has been forgotten."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.db = Database(home.index, MIGRATIONS)

    def close(self) -> None:
        self.db.close()

    def catch_up(self) -> bool:
        """Index for a short while. True if that took in all that was stored when it began."""
        with closing(Store(self._home.database)) as store:
            jobs = deque([*self._chat_jobs(store), *self._note_jobs()])
            deadline = time.monotonic() + SLICE_SECONDS
            if jobs:
                with self.db.transaction():
                    jobs.popleft()()
                    while jobs and time.monotonic() < deadline:
                        jobs.popleft()()
        if not jobs:
            self._clear_traces()
        return not jobs

    def forget(self, chat: str) -> None:
        for (source,) in self.db.run("SELECT id FROM sources WHERE chat = ?", chat):
            with self.db.transaction():
                self._drop_chat(source)
        self._clear_traces()

    def _chat_jobs(self, store: Store) -> Iterator[Callable[[], None]]:
        rows = self.db.run("SELECT chat, id, length FROM sources WHERE chat != ''")
        known = {chat: (source, length) for chat, source, length in rows}
        for row in store.chats():
            if row.listed:
                source, length = known.pop(row.id, (0, 0))
                if length != row.length:
                    yield partial(self._read_chat, store, row, source, length)
        for source, _ in known.values():
            yield partial(self._drop_chat, source)

    def _note_jobs(self) -> Iterator[Callable[[], None]]:
        rows = self.db.run("SELECT note, id, stamp FROM sources WHERE chat = ''")
        known = {note: (source, stamp) for note, source, stamp in rows}
        for name, path in {storable(each.name): each for each in note_files(self._home)}.items():
            with suppress(FileNotFoundError):  # removed while we looked
                status = path.stat()
                stamp = f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"
                source, before = known.pop(name, (0, ""))
                if stamp != before:
                    yield partial(self._read_note, path, source, stamp, status.st_mtime)
        for source, _ in known.values():
            yield partial(self._drop, source)

    def _read_chat(self, store: Store, row: ChatRow, source: int, length: int) -> None:
        if length > row.length:  # the log has been put back from a backup
            self._drop_chat(source)
            source = length = 0
        source = source or self._new_source(row.id, "", row.title)
        aside = set(json.loads(self.db.run("SELECT aside FROM sources WHERE id = ?", source)[0][0]))
        events = store.events(row.id, length)[: row.length - length]
        for text in texts_of(events, length, aside):
            self._add(source, text)
        self.db.run(
            "UPDATE sources SET (title, remembered, length, aside) = (?, ?, ?, ?) WHERE id = ?",
            *(row.title, row.remembered, row.length, json.dumps(sorted(aside)), source),
        )

    def _read_note(self, path: Path, source: int, stamp: str, at: float) -> None:
        title = storable(path.stem)
        try:
            text = storable(decode(changes.read_bytes(path) or b"")).replace("\r\n", "\n")
        except (OSError, StepglassError):  # unreadable or too large: found by its title
            text = ""
        source = source or self._new_source("", storable(path.name), title)
        old = self._remove("id BETWEEN ? AND ?", *span(source))
        self._add(source, Text("note", text if title in text else f"{title}\n{text}", at=at))
        self._drop_vectors(old)  # only now, so that unchanged passages keep theirs
        self.db.run("UPDATE sources SET stamp = ? WHERE id = ?", stamp, source)

    def _new_source(self, chat: str, note: str, title: str) -> int:
        self.db.run("INSERT INTO sources (chat, note, title) VALUES (?, ?, ?)", chat, note, title)
        return int(self.db.run("SELECT last_insert_rowid()")[0][0])

    def _add(self, source: int, text: Text) -> None:
        first, last = span(source)
        latest = "SELECT id FROM passages WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1"
        id = next((id for (id,) in self.db.run(latest, first, last)), first)
        named = "name != '' AND name = ? AND id BETWEEN ? AND ?"
        old = []
        if text.name and (
            found := self.db.run(f"SELECT seq FROM passages WHERE {named}", text.name, first, last)
        ):
            text, old = replace(text, seq=found[0][0]), self._remove(named, text.name, first, last)
        for place, passage in enumerate(cut(text.text)):
            id += 1
            self.db.run(
                "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                *(id, text.kind, text.name, text.seq, text.at, place, _digest(passage), passage),
            )
            for table, words in zip(("exact", "ranking"), indexed(passage), strict=True):
                self.db.run(f"INSERT INTO {table} (rowid, words) VALUES (?, ?)", id, words)
        self._drop_vectors(old)

    def _remove(self, where: str, *values: object) -> list[int]:
        """Remove passages, and return their digests."""
        rows = self.db.run(f"SELECT id, digest, text FROM passages WHERE {where}", *values)
        for id, _, passage in rows:
            for table, words in zip(("exact", "ranking"), indexed(passage), strict=True):
                sql = f"INSERT INTO {table} ({table}, rowid, words) VALUES ('delete', ?, ?)"
                self.db.run(sql, id, words)
        self.db.run(f"DELETE FROM passages WHERE {where}", *values)
        return [digest for _, digest, _ in rows]

    def _drop_vectors(self, digests: list[int]) -> None:
        self.db.run_many(
            """DELETE FROM vectors WHERE digest = ?1
               AND NOT EXISTS (SELECT 1 FROM passages WHERE digest = ?1)""",
            [(digest,) for digest in digests],
        )

    def _drop(self, source: int) -> None:
        self._drop_vectors(self._remove("id BETWEEN ? AND ?", *span(source)))
        self.db.run("DELETE FROM sources WHERE id = ?", source)

    def _drop_chat(self, source: int) -> None:
        self._drop(source)
        self.db.run("UPDATE state SET traces = 1")

    def _clear_traces(self) -> None:
        """FTS5 deletes a word by writing it once more, until its segments are merged. And a page
        keeps copies of rows that moved to another, until the file is written afresh."""
        if self.db.run("SELECT traces FROM state")[0][0]:
            for table in ("exact", "ranking"):
                self.db.run(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
            self.db.run("VACUUM")
            self.db.scrub()
            self.db.run("UPDATE state SET traces = 0")


def _digest(passage: str) -> int:
    return int.from_bytes(hashlib.blake2b(passage.encode(), digest_size=8).digest(), signed=True)
