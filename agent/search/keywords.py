"""Find passages by their words: exactly for the chat list, and by rank for a question."""

import heapq
import json
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from ..log.database import Database
from .index import SOURCE_ID_SHIFT, passage_id_range
from .tokenizer import exact_terms, ranking_terms

MAX_SCORED = 2000  # BM25 costs time for each match, and the commonest words say the least


def hidden_sources(db: Database, asking_chat: str) -> list[int]:
    """The sources that search_memory must not see."""
    sql = "SELECT id FROM sources WHERE NOT remembered OR (chat = ? AND note = '')"
    return [id for (id,) in db.run(sql, asking_chat)]


def match_all_words(db: Database, query: str) -> list[int]:
    """One passage of each source that holds every word, somewhere.

    A title comes first, then the source with the most such passages, then the newest.
    """
    terms = exact_terms(query)
    if not terms:
        return []
    longest = _by_source(db, terms[0])
    sources = set(longest)
    for term in terms[1:]:
        if sources:
            sources &= _by_source(db, term).keys()
    together = _by_source(db, " ".join(terms)) if sources and terms[1:] else longest
    named = db.run("SELECT id FROM passages WHERE name != '' AND name = 'title'")
    titles = {
        id >> SOURCE_ID_SHIFT for (id,) in named if id in together.get(id >> SOURCE_ID_SHIFT, ())
    }
    order = sorted(sources, key=lambda x: (x in titles, len(together.get(x, ())), x), reverse=True)
    return [(together.get(source) or longest[source])[0] for source in order]


def ranked(
    db: Database, query: str, hidden: Sequence[int] = (), *, max_scored: int = 0, limit: int = 0
) -> dict[int, float]:
    """Passages that hold any keyword, each with its rough share of the query's BM25 weight."""
    max_scored = max_scored or MAX_SCORED
    count = "SELECT count(*) FROM (SELECT 1 FROM ranking WHERE ranking MATCH ? LIMIT ?)"
    counts = {term: db.run(count, term, max_scored + 1)[0][0] for term in ranking_terms(query)}
    present = sorted((term for term in counts if counts[term]), key=counts.__getitem__)
    rare, room = [], max_scored
    for term in present:
        if (room := room - counts[term]) >= 0:
            rare.append(term)

    def scored(expression: str) -> list[tuple[int, float]]:
        return db.run(
            f"""SELECT rowid, -bm25(ranking) FROM ranking WHERE ranking MATCH ?
                AND rowid >> {SOURCE_ID_SHIFT} NOT IN (SELECT value FROM json_each(?))
                ORDER BY rowid DESC LIMIT ?""",
            *(expression, json.dumps(hidden), max_scored),
        )

    rows = scored(" OR ".join(rare)) if rare else []
    if not rows and (common := present[len(rare) : len(rare) + 4]):
        rows = scored(" ".join(common)) or scored(common[0])
    total = count_passages(db)
    weight = sum(_idf(matches, total) for matches in counts.values())
    best = heapq.nlargest(limit or len(rows), rows, key=lambda row: row[1])
    return {id: min(score / weight, 1) for id, score in best}


def ranked_among_few(db: Database, query: str) -> dict[int, float]:
    """Like `ranked`. FTS5 gives no weight to a word that half of the passages hold, and in a small
    folder that is often the very subject. So each term is scored alone, and weighted again."""
    total, scores, weights = count_passages(db), defaultdict[int, float](float), 0.0
    for term in ranking_terms(query):
        rows = db.run("SELECT rowid, -bm25(ranking) FROM ranking WHERE ranking MATCH ?", term)
        weight = math.log((total + 1) / (len(rows) + 0.5))
        weights += weight
        for id, score in rows:
            scores[id] += score / _idf(len(rows), total) * weight
    return {id: min(scores[id] / weights, 1) for id in sorted(scores, key=lambda x: -scores[x])}


def count_passages(db: Database) -> int:
    return int(db.run("SELECT count(*) FROM ranking_docsize")[0][0])


def _by_source(db: Database, expression: str) -> dict[int, list[int]]:
    """Group the matching ids by source. This uses bisection, because a Python loop over
    100,000 matches would take most of the search's time."""
    sql = "SELECT json_group_array(rowid) FROM exact WHERE exact MATCH ?"
    ids = sorted(msgspec.json.decode(db.run(sql, expression)[0][0], type=list[int]))
    found, start = {}, 0
    while start < len(ids):
        source = ids[start] >> SOURCE_ID_SHIFT
        end = bisect_right(ids, passage_id_range(source)[1], start)
        found[source], start = ids[start:end], end
    return found


def _idf(matches: int, total: int) -> float:
    """A term's weight, as FTS5's BM25 calculates it."""
    return max(math.log((max(total - matches, 0) + 0.5) / (matches + 0.5)), 1e-6)
