"""Find passages by their words: exactly for the chat list, and by rank for a question."""

import math
from bisect import bisect_right

import msgspec

from ..log.database import Database
from .index import SOURCE_ID_SHIFT, passage_id_range
from .tokenizer import exact_terms, ranking_terms

MAX_SCORED = 2000  # BM25 costs time for each match, and the commonest words say the least

# The sources that search_memory must not see. The parameter is the asking chat.
HIDDEN_SOURCES = "(SELECT id FROM sources WHERE NOT remembered OR (chat = ?1 AND note = ''))"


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


def ranked(db: Database, query: str, asking_chat: str) -> dict[int, float]:
    """Passages that hold any keyword, each with its rough share of the query's BM25 weight."""
    count = "SELECT count(*) FROM (SELECT 1 FROM ranking WHERE ranking MATCH ? LIMIT ?)"
    counts = {term: db.run(count, term, MAX_SCORED + 1)[0][0] for term in ranking_terms(query)}
    present = sorted((term for term in counts if counts[term]), key=counts.__getitem__)
    rare, room = [], MAX_SCORED
    for term in present:
        if (room := room - counts[term]) >= 0:
            rare.append(term)
    rows = _scored(db, " OR ".join(rare), asking_chat) if rare else []
    if not rows and (common := present[len(rare) : len(rare) + 4]):
        rows = _scored(db, " ".join(common), asking_chat) or _scored(db, common[0], asking_chat)
    total = db.run("SELECT count(*) FROM passages INDEXED BY passages_by_digest")[0][0]
    weight = sum(_idf(matches, total) for matches in counts.values())
    return {id: min(score / weight, 1) for id, score in sorted(rows, key=lambda row: -row[1])}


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


def _scored(db: Database, expression: str, asking_chat: str) -> list[tuple[int, float]]:
    return db.run(
        f"""SELECT rowid, -bm25(ranking) FROM ranking
            WHERE ranking MATCH ?2 AND rowid >> {SOURCE_ID_SHIFT} NOT IN {HIDDEN_SOURCES}
            ORDER BY rowid DESC LIMIT ?3""",
        *(asking_chat, expression, MAX_SCORED),
    )


def _idf(matches: int, total: int) -> float:
    """A term's weight, as FTS5's BM25 calculates it."""
    return max(math.log((max(total - matches, 0) + 0.5) / (matches + 0.5)), 1e-6)
