"""The index of the granted folders. It has a database of its own, so that deleting a chat does
not rewrite it, and the chat list's search does not wait for it."""

import heapq
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..log.database import Database
from ..tools.sources import Source
from . import keywords, vectors
from .file_reading import ReadFile, words_of
from .file_scan import is_current
from .index import MAX_PASS_SECONDS, SOURCE_ID_SHIFT, digest_of, passage_id_range, purge_deleted
from .ranking import KEYWORD_WEIGHT, MIN_MODEL_SIMILARITY
from .tokenizer import normalise, ranking_terms

MAX_PASSAGES = 8
MAX_PER_FILE = 4
MAX_CANDIDATES = 200  # from each of keywords and vectors
MAX_SCORED = 20_000  # keyword matches
MAX_SMALL_INDEX = 2000  # passages
MIN_SHARE_OF_BEST = 0.1  # a weaker keyword match is a stray word
STEM_CHARS = 4  # of a word, to tell roughly whether a passage holds some form of it
MAX_QUICK_PURGE_BYTES = 8 * 2**20  # a larger index is rewritten once in PURGE_SECONDS
PURGE_SECONDS = 3600

MIGRATIONS = (
    """
    CREATE TABLE files (
        id      INTEGER PRIMARY KEY,
        path    TEXT NOT NULL UNIQUE,
        stamp   TEXT NOT NULL,  -- its times and size when it was read
        problem TEXT NOT NULL   -- why some or all of it cannot be searched
    );
    CREATE INDEX files_with_problems ON files (path) WHERE problem != '';
    CREATE TABLE passages (
        id     INTEGER PRIMARY KEY,  -- it holds the file's id
        page   INTEGER NOT NULL,
        place  INTEGER NOT NULL,
        digest INTEGER NOT NULL,     -- of the text, so that a moved file keeps its vectors
        text   TEXT NOT NULL
    );
    CREATE INDEX passages_by_digest ON passages (digest);
    CREATE VIRTUAL TABLE ranking USING fts5(words, content='', tokenize='porter ascii');
    CREATE TABLE vectors (digest INTEGER PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE state (
        model     TEXT NOT NULL,     -- that made the vectors
        size      INTEGER NOT NULL,  -- of each
        traces    INTEGER NOT NULL,  -- text has gone, and the file has yet to be cleared of it
        orphans   INTEGER NOT NULL,  -- some vectors may have lost their passages
        purged_at REAL NOT NULL
    );
    INSERT INTO state VALUES ('', 0, 0, 0, 0)
    """,
)


def drop_outdated(
    db: Database, stamps: Mapping[str, str], folders: Sequence[Path]
) -> set[str] | None:
    """Remove files that differ from `stamps`, and return the paths of those that remain.
    Returns None if that takes another pass."""
    known = db.run("SELECT id, path, stamp FROM files")
    outdated = [(id, path) for id, path, stamp in known if stamps.get(path) != stamp]
    deadline = time.monotonic() + MAX_PASS_SECONDS
    if outdated:
        with db.transaction():
            for id, path in outdated:
                if not any(map(Path(path).is_relative_to, folders)):
                    db.run("UPDATE state SET purged_at = 0")  # no longer granted: purge at once
                _drop(db, id, path)
                if time.monotonic() > deadline:
                    return None
    return {path for _, path, stamp in known if stamps.get(path) == stamp}


def save(db: Database, files: Iterable[ReadFile]) -> None:
    with db.transaction():
        for file in files:
            for (id,) in db.run("SELECT id FROM files WHERE path = ?", file.path):
                _drop(db, id, file.path)  # another process has read it meanwhile
            db.run("INSERT INTO files VALUES (NULL, ?, ?, ?)", file.path, file.stamp, file.problem)
            first, _ = passage_id_range(db.run("SELECT last_insert_rowid()")[0][0])
            numbered = list(enumerate(file.passages))
            db.run_many(
                "INSERT INTO passages VALUES (?, ?, ?, ?, ?)",
                [(first + at, x.page, at, digest_of(x.text), x.text) for at, x in numbered],
            )
            db.run_many(
                "INSERT INTO ranking (rowid, words) VALUES (?, ?)",
                [(first + at, each.words) for at, each in numbered],
            )


def tidy(db: Database) -> None:
    """Clear away what removed files left. Call it after the new files have been saved."""
    [(traces, orphans, purged_at)] = db.run("SELECT traces, orphans, purged_at FROM state")
    if orphans:
        with db.transaction():
            db.run("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM passages)")
            db.run("UPDATE state SET orphans = 0")
    is_due = abs(time.time() - purged_at) > PURGE_SECONDS
    if traces and (is_due or db.path.stat().st_size <= MAX_QUICK_PURGE_BYTES):
        purge_deleted(db, ("ranking",))
        db.run("UPDATE state SET purged_at = ?", time.time())


def problems(db: Database) -> dict[str, str]:
    return dict(db.run("SELECT path, problem FROM files WHERE problem != ''"))


def best_passages(
    db: Database, query: str, vector: Sequence[float], folders: Sequence[Path]
) -> list[Source]:
    """Scored as notes are. Each file is looked at once more before it is quoted."""
    if keywords.count_passages(db) <= MAX_SMALL_INDEX:
        shares = keywords.ranked_among_few(db, query)
    else:
        shares = keywords.ranked(db, query, max_scored=MAX_SCORED, limit=MAX_CANDIDATES)
    best = max(shares.values(), default=0)
    ids = dict.fromkeys(
        id for id in list(shares)[:MAX_CANDIDATES] if shares[id] >= best * MIN_SHARE_OF_BEST
    )
    cosines = vectors.similarities(db, vector) if vector else {}
    nearest = heapq.nlargest(MAX_CANDIDATES, cosines, key=cosines.__getitem__)
    nearest = [digest for digest in nearest if cosines[digest] >= MIN_MODEL_SIMILARITY]
    for digest in nearest:
        copies = db.run("SELECT id FROM passages WHERE digest = ? LIMIT ?", digest, MAX_PASSAGES)
        ids |= dict.fromkeys(id for (id,) in copies)
    # A passage that awaits its vector is taken to be as close as the last that would be shown.
    unknown = min(map(cosines.__getitem__, nearest[:MAX_PASSAGES]), default=MIN_MODEL_SIMILARITY)
    rows = db.run(
        f"""SELECT passages.id, digest, files.path, stamp, page, text
            FROM json_each(?) AS wanted
            CROSS JOIN passages ON passages.id = wanted.value
            CROSS JOIN files ON files.id = passages.id >> {SOURCE_ID_SHIFT}""",
        str(list(ids)),
    )
    starts = [term.strip('"')[:STEM_CHARS] for term in ranking_terms(query)]
    close, scored = set(nearest), []
    for id, digest, path, stamp, page, text in rows:
        by_name = digest not in close and not any(map(normalise(text).__contains__, starts))
        share = shares.get(id, 0) / (2 if by_name else 1)
        score = cosines.get(digest, unknown) + KEYWORD_WEIGHT * share**2
        scored.append((score, by_name, stamp, Source(path, text, page)))
    found: list[Source] = []
    for _, by_name, stamp, source in sorted(scored, key=lambda each: -each[0]):
        # Every passage of a file matches its name, and one of those is enough.
        room = 1 if by_name else MAX_PER_FILE
        has_room = sum(each.path == source.path for each in found) < room
        if has_room and source not in found and is_current(source.path, stamp, folders):
            found.append(source)
            if len(found) == MAX_PASSAGES:
                break
    return found


def _drop(db: Database, id: int, path: str) -> None:
    ids = passage_id_range(id)
    if rows := db.run("SELECT id, text FROM passages WHERE id BETWEEN ? AND ?", *ids):
        db.run_many(
            "INSERT INTO ranking (ranking, rowid, words) VALUES ('delete', ?, ?)",
            [(passage, words_of(path, text)) for passage, text in rows],
        )
        db.run("DELETE FROM passages WHERE id BETWEEN ? AND ?", *ids)
        db.run("UPDATE state SET traces = 1, orphans = 1")
    db.run("DELETE FROM files WHERE id = ?", id)
