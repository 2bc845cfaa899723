"""Read a file of tables for a model: whole if it is short, and as an overview if it is not."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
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
    """The text, which is empty for a large table, and the overview. Each request chooses one."""
    source = Source(storable(name), id, data=data)
    check_size(source.name, len(data))
    read_text = partial(parse_document, name, data)
    whole = await read_text() if _is_small(source, len(data)) else None
    whole, overview = await _describe(source, source.name, whole, read_text)
    return whole or Document(source.name, "text/csv"), overview


async def read_table_file(path: Path, written: str, max_tokens: int) -> Document:
    """`written` is the path as the model gave it."""

    async def is_short(document: Document) -> bool:
        return await in_thread(estimate_tokens, document.text) <= max_tokens

    with explain_os_errors(path):
        source, size = await in_thread(lambda: (Source.at(path), path.stat().st_size))
    whole = await read_document(path) if _is_small(source, size) else None
    if whole and await is_short(whole):
        return whole
    whole, overview = await _describe(source, written, whole, partial(read_document, path))
    if whole and (not overview or await is_short(whole)):
        return whole
    assert overview
    return Document(source.name, "text/csv", overview.text)


def _is_small(source: Source, size: int) -> bool:
    return size <= MAX_WHOLE_BYTES and not source.name.lower().endswith(_DATABASES)


async def _describe(
    source: Source, file: str, whole: Document | None, read_text: Callable[[], Awaitable[Document]]
) -> tuple[Document | None, Overview | None]:
    is_database = source.name.lower().endswith(_DATABASES)
    try:
        overview: Overview = await run_job("describe", [source], file)
    except StepglassError as error:
        if is_database:
            raise
        try:
            whole = whole or await read_text()  # what is no table may still be good text
        except StepglassError:
            raise error from None
        if whole.text.strip():
            note = tr("It cannot be queried. {cause}", cause=error)
            whole = replace(whole, notes=(*whole.notes, note))
        return whole, None
    if not whole and not is_database and sum(each.rows for each in overview.tables) <= FEW_ROWS:
        with suppress(StepglassError):
            whole = await read_text()  # its size may come from pictures or styles
    return whole, overview
