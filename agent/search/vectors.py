"""Find passages by their meaning: keep a vector for each, and compare them all with a query's."""

import json
from collections.abc import Sequence
from typing import Any

from ..log.database import Database
from .index import MAX_EMBEDDED_PASSAGES, SOURCE_ID_SHIFT

MAX_ID = 2**63 - 1
VECTORS_PER_CHUNK = 4096  # vectors in memory at a time
MEAN_SMOOTHING = 100  # pulls the mean towards zero when there are few passages


def use_model(db: Database, model: str, size: int = 0) -> None:
    """Drop the vectors of any other model: they cannot be compared with this one's."""
    known, known_size = db.run("SELECT model, size FROM state")[0]
    if known != model or size not in (0, known_size):
        with db.transaction():
            db.run("DELETE FROM vectors")
            db.run("UPDATE state SET model = ?, size = ?", model, size)


def missing(
    db: Database, before: int, limit: int, hidden: Sequence[int] = ()
) -> list[tuple[int, int, str]]:
    """The id, digest and text of passages that await a vector, the newest first."""
    return db.run(
        f"""SELECT id, digest, text FROM passages
            WHERE id < ?2 AND place < {MAX_EMBEDDED_PASSAGES}
            AND id >> {SOURCE_ID_SHIFT} NOT IN (SELECT value FROM json_each(?1))
            AND digest NOT IN (SELECT digest FROM vectors) ORDER BY id DESC LIMIT ?3""",
        *(json.dumps(hidden), before, limit),
    )


def count_missing(db: Database) -> int:
    """How many texts await a vector, in an index whose passages' ids end in their place."""
    sql = f"""SELECT count(DISTINCT digest) FROM passages INDEXED BY passages_by_digest
              WHERE id & {(1 << SOURCE_ID_SHIFT) - 1} < {MAX_EMBEDDED_PASSAGES}
              AND digest NOT IN (SELECT digest FROM vectors)"""
    return int(db.run(sql)[0][0])


def save(db: Database, model: str, vectors: dict[int, list[float]]) -> None:
    """Store vectors by digest, except for passages that have gone while they were embedded."""
    use_model(db, model, len(next(iter(vectors.values()))))
    with db.transaction():
        db.run_many(
            """INSERT OR REPLACE INTO vectors SELECT ?1, ?2
               WHERE EXISTS (SELECT 1 FROM passages WHERE digest = ?1)""",
            [(digest, _quantise(vector)) for digest, vector in vectors.items()],
        )


def similarities(db: Database, query: Sequence[float]) -> dict[int, float]:
    """The cosine between the query and each passage, by digest.

    Both are measured from the passages' centre, so that what all of a user's texts share does not
    count as likeness.
    """
    import numpy

    def lengths(vectors: Any) -> Any:
        return numpy.sqrt(numpy.einsum("...j,...j", vectors, vectors)).clip(min=1e-9)

    asked = numpy.asarray(query, numpy.float32)
    asked /= lengths(asked)
    found: dict[int, float] = {}
    sql = """SELECT digest, vector FROM vectors WHERE digest <= ? AND length(vector) = ?
             ORDER BY digest DESC LIMIT ?"""
    last, centre = MAX_ID, None
    while rows := db.run(sql, last, len(query), VECTORS_PER_CHUNK):
        digests, packed = zip(*rows, strict=True)
        matrix = numpy.frombuffer(b"".join(packed), numpy.int8).astype(numpy.float32)
        matrix = matrix.reshape(len(rows), -1)
        sizes = lengths(matrix)
        if centre is None:  # digests are random, so the first chunk is a fair sample
            centre = (matrix / sizes[:, None]).sum(axis=0) / (len(matrix) + MEAN_SMOOTHING)
            asked -= centre
        # This equals scaling each row and moving it to the centre, but does not rewrite the matrix.
        along, inward = (numpy.einsum("ij,j->i", matrix, each) / sizes for each in (asked, centre))
        distances = numpy.sqrt((1 - 2 * inward + centre @ centre).clip(min=1e-9))
        cosines = (along - centre @ asked) / distances / lengths(asked)
        found.update(zip(digests, cosines.tolist(), strict=True))
        last = digests[-1] - 1
    return found


def _quantise(vector: list[float]) -> bytes:
    """A byte for each dimension. Only the direction matters, and this keeps it closely enough."""
    largest = max(map(abs, vector)) or 1
    return bytes(round(value / largest * 127) & 0xFF for value in vector)
