"""Read a file of tables for a model: whole if it is short, and as an overview if it is not."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path, PurePath

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.text import storable
from ....base.threads import in_thread
from ....base.tokens import estimate_tokens
from ....documents.reading import Document, parse_document, read_document
from ..files.changes import explain_os_errors
from .jobs import run_job
from .results import Overview
from .source import Source, check_size

MAX_WHOLE_TOKENS = 8000  # of a table's text: over more rows, no model adds up reliably
MAX_WHOLE_BYTES = 2**20  # a larger file is read as text only if it has few rows
FEW_ROWS = 1000

_DATABASES = (".db", ".db3", ".sqlite", ".sqlite3")
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", *_DATABASES)


def is_table(name: str) -> bool:
    return PurePath(name).suffix.lower() in _SUFFIXES


def read_table_bytes(path: Path) -> bytes:
    """For an attachment. A table may be larger than other files."""
    with explain_os_errors(path):
        data, journal = Source.at(path).read()
    if journal:
        raise StepglassError(
            tr(
                "{name} is open in another program, and lacks its latest changes. Close that "
                "program, or grant the file's folder.",
                name=path.name,
            )
        )
    return data


async def read_attached_table(id: str, name: str, data: bytes) -> tuple[Document, Overview | None]:
    """Its tables are loaded even if it is short, so that a query finds them ready."""
    source = Source(storable(name), id, data=data)
    check_size(source.name, len(data))
    read_text = partial(parse_document, name, data)
    return await _read(source, source.name, len(data), read_text, MAX_WHOLE_TOKENS, always=True)


async def read_table_file(path: Path, written: str, max_tokens: int) -> Document:
    """`written` is the path as the model gave it."""
    with explain_os_errors(path):
        source, size = await in_thread(lambda: (Source.at(path), path.stat().st_size))
    limit = min(max_tokens, MAX_WHOLE_TOKENS)
    document, _ = await _read(source, written, size, partial(read_document, path), limit)
    return document


async def _read(
    source: Source,
    file: str,
    size: int,
    read_text: Callable[[], Awaitable[Document]],
    max_tokens: int,
    always: bool = False,
) -> tuple[Document, Overview | None]:
    async def is_short(document: Document) -> bool:
        return await in_thread(estimate_tokens, document.text) <= max_tokens

    is_database = source.name.lower().endswith(_DATABASES)
    whole = await read_text() if size <= MAX_WHOLE_BYTES and not is_database else None
    if whole and not always and await is_short(whole):
        return whole, None
    try:
        overview: Overview = await run_job("describe", [source], file)
    except StepglassError:
        if whole is None:
            raise
        return whole, None  # what is no table may still be good text
    if not whole and not is_database and sum(each.rows for each in overview.tables) <= FEW_ROWS:
        whole = await read_text()  # its size may come from pictures or styles
    if whole and await is_short(whole):
        return whole, overview
    return Document(source.name, whole.media_type if whole else "text/csv", overview.text), overview
