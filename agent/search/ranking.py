"""Put what keywords and vectors found in one order, and say where each passage came from."""

import heapq
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..config.home import Home
from ..log.database import Database
from . import keywords, vectors
from .index import SOURCE_ID_SHIFT
from .passages import Kind
from .tokenizer import query_words

MAX_CANDIDATES = 50  # from each of keywords and vectors
MIN_MODEL_SIMILARITY = 0.2  # the lowest cosine similarity that is shown to a model
MIN_LIST_SIMILARITY = 0.5  # higher, since the user expects a search box to be precise
MAX_SIMILAR_CHATS = 5
KEYWORD_WEIGHT = 0.5  # what holding all of a query's words adds to a cosine
SNIPPET_LEAD_CHARS = 20  # characters before the match, in the chat list


@dataclass(frozen=True)
class Hit:
    chat: str  # "" for a note
    seq: int  # the event that holds the passage; 0 for a title or a note
    note: Path | None
    title: str
    at: float
    text: str
    kind: Kind = "person"


def is_excluded_from_memory(db: Database, chat: str) -> bool:
    return bool(db.run("SELECT 1 FROM sources WHERE chat = ? AND NOT remembered", chat))


def chats_with_words(db: Database, query: str) -> list[Hit]:
    ids, words = keywords.match_all_words(db, query), query_words(query)
    return [
        Hit(chat, seq, None, title, at, _snippet(text, words), kind)
        for chat, _, title, seq, at, text, kind in _rows(db, ids)
        if chat
    ]


def similar_chats(db: Database, vector: Sequence[float]) -> list[Hit]:
    best: dict[str, Hit] = {}
    near = _nearest(db, vectors.similarities(db, vector), MIN_LIST_SIMILARITY, "")
    for chat, _, title, seq, at, text, kind in _rows(db, near.values()):
        if chat:
            best.setdefault(chat, Hit(chat, seq, None, title, at, text, kind))
    return list(best.values())[:MAX_SIMILAR_CHATS]


def best_passages(
    db: Database, home: Home, query: str, vector: Sequence[float], asking_chat: str, limit: int
) -> list[Hit]:
    """Scores are added, not ranks: the best of some poor keyword matches is still poor."""
    ids: dict[int, int] = {}  # by digest, since forks share passages
    shares: dict[int, float] = {}
    for id, share in keywords.ranked(db, query, keywords.hidden_sources(db, asking_chat)).items():
        digest = db.run("SELECT digest FROM passages WHERE id = ?", id)[0][0]
        if digest not in ids and (original := _original(db, digest, asking_chat)):
            ids[digest], shares[digest] = original, share**2  # so that a stray word adds little
            if len(ids) == MAX_CANDIDATES:
                break
    cosines = vectors.similarities(db, vector) if vector else {}
    near = _nearest(db, cosines, MIN_MODEL_SIMILARITY, asking_chat)
    ids |= near
    # A passage that awaits its vector is taken to be as close as the last that would be shown.
    unknown = min((cosines[digest] for digest in list(near)[:limit]), default=MIN_MODEL_SIMILARITY)
    order = sorted(ids, key=lambda x: -cosines.get(x, unknown) - KEYWORD_WEIGHT * shares.get(x, 0))
    return [
        Hit(chat, seq, home.notes / note if note else None, title, at, text, kind)
        for chat, note, title, seq, at, text, kind in _rows(db, map(ids.__getitem__, order[:limit]))
    ]


def _nearest(
    db: Database, cosines: dict[int, float], min_similarity: float, asking_chat: str
) -> dict[int, int]:
    """The ids of the closest passages that may be shown, by digest."""
    heap = [(-cosine, digest) for digest, cosine in cosines.items() if cosine >= min_similarity]
    heapq.heapify(heap)
    found: dict[int, int] = {}
    while heap and len(found) < MAX_CANDIDATES:
        _, digest = heapq.heappop(heap)
        if id := _original(db, digest, asking_chat):
            found[digest] = id
    return found


def _original(db: Database, digest: int, asking_chat: str) -> int | None:
    """The id of the newest passage with this text, preferring an original chat to its forks.
    Returns None if the passage is hidden, or if the asking chat holds the same message."""
    rows = db.run(
        f"""SELECT id FROM passages WHERE digest = ?2 AND kind != 'result'
            AND id >> {SOURCE_ID_SHIFT} NOT IN (
                SELECT id FROM sources
                WHERE id = passages.id >> {SOURCE_ID_SHIFT} AND NOT remembered)
            AND at NOT IN (
                SELECT at FROM sources JOIN passages AS own
                ON own.id BETWEEN sources.id << {SOURCE_ID_SHIFT}
                    AND ((sources.id + 1) << {SOURCE_ID_SHIFT}) - 1
                WHERE chat = ?1 AND note = '' AND digest = ?2)
            ORDER BY at DESC, id LIMIT 1""",
        *(asking_chat, digest),
    )
    return int(rows[0][0]) if rows else None


def _rows(db: Database, ids: Iterable[int]) -> list[tuple[str, str, str, int, float, str, Kind]]:
    return db.run(
        f"""SELECT chat, note, title, seq, at, text, kind FROM json_each(?) AS wanted
            CROSS JOIN passages ON passages.id = wanted.value
            CROSS JOIN sources ON sources.id = passages.id >> {SOURCE_ID_SHIFT}""",
        json.dumps(list(ids)),
    )


def _snippet(text: str, words: list[str]) -> str:
    """Start the text near the first match, since the chat list shows only a line or two."""
    lowered = text.lower()
    start = next((at for word in words if (at := lowered.find(word)) >= 0), 0) - SNIPPET_LEAD_CHARS
    return f"…{text[start:]}" if start > 0 else text
