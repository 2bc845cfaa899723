"""What a search of the granted folders returns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..base.records import Record


class Source(Record, frozen=True):
    """A passage of a file, as a tool returned it."""

    path: str
    text: str
    page: int = 0  # 0 if the file has no pages


class Found(NamedTuple):
    sources: Sequence[Source]  # the best first
    files: int | None  # in the granted folders; None while they are being listed
    unread: int  # files that have yet to be indexed
    unembedded: int  # passages that cannot yet be found by meaning
    not_documents: int
    problems: Mapping[str, str]  # by path: why some or all of a file cannot be searched
    meaning_problem: str  # why the embedding model was not used
