"""The child process's side: one locked DuckDB database for each set of files, kept for a while."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from ....base.errors import StepglassError
from ....base.language import current_language, tr
from ....base.text import one_line
from ....documents.limits import Unreadable
from .grids import read_grids
from .header import free_name
from .loading import Note, Table, load
from .source import NotLoaded, Source
from .sql_text import quoted

DATABASE_MEGABYTES = 2000
MAX_KEPT = 4
MAX_KEPT_MEGABYTES = 100  # of files; above this, only the latest database is kept

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",  # nothing spills to the disk
    "memory_limit": f"{DATABASE_MEGABYTES}MiB",
}
# Only we can set `threads`, since SET is no SELECT.
_LOCK = """SET enable_external_access = false; SET disabled_filesystems = 'LocalFileSystem';
    SET allowed_configs = ['threads']; SET lock_configuration = true"""


@dataclass
class Database:
    connection: duckdb.DuckDBPyConnection
    tables: list[Table] = field(default_factory=list)
    size: int = 0  # of its files, in bytes


_kept: dict[tuple[str, tuple[Source, ...]], Database] = {}  # the latest last


def open_database(sources: Sequence[Source], scratch: Path) -> Database:
    """It holds these files' tables and no others, and can reach nothing outside itself."""
    key = current_language(), tuple(each.without_data() for each in sources)
    if key not in _kept:
        if any(each.data is None and not each.path for each in sources):
            raise NotLoaded
        _make_room(sources)
        _kept[key] = _load(sources, scratch)
    _kept[key] = _kept.pop(key)
    return _kept[key]


def _make_room(sources: Sequence[Source]) -> None:
    versions = {each.path: each.version for each in sources if each.path}
    for key in [*_kept]:
        is_stale = any(versions.get(each.path, each.version) != each.version for each in key[1])
        size = sum(each.size for each in _kept.values())
        if is_stale or len(_kept) >= MAX_KEPT or size > MAX_KEPT_MEGABYTES * 2**20:
            _kept.pop(key).connection.close()


def _load(sources: Sequence[Source], scratch: Path) -> Database:
    database = Database(duckdb.connect(config=_SETTINGS))
    database.connection.execute("SET enable_progress_bar = false")
    taken: set[str] = set()
    for source in sources:
        before = len(database.tables)
        with _explain_failures(source.name):
            data, journal = source.read()
            database.size += len(data)
            for grid in read_grids(source.name, data, journal, scratch):
                wanted, *others = grid.names
                name = free_name(wanted, taken)
                taken.add(name.lower())
                grid.names = [name, *(each for each in others if each.lower() not in taken)]
                taken.update(each.lower() for each in grid.names)
                database.tables.append(table := load(database.connection, grid, scratch))
                if name != wanted:
                    text = tr(
                        "It is {file}: its own name was taken.", file=source.path or source.name
                    )
                    table.notes.append(Note(text))
                for other in table.other_names:
                    database.connection.execute(
                        f"CREATE VIEW {quoted(other)} AS FROM {quoted(name)}"
                    )
            if len(database.tables) == before:
                raise Unreadable(tr("It is empty. Save or export it again."))
    database.connection.execute(_LOCK)
    return database


@contextmanager
def _explain_failures(name: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, duckdb.OutOfMemoryException):
        raise
    except Exception as error:  # the libraries raise many kinds of error for a damaged file
        reason = str(error)
        if isinstance(error, OSError):
            reason = tr("{cause}. Check its path and permissions.", cause=error.strerror)
        elif not isinstance(error, StepglassError):
            cause = one_line(reason, 200).rstrip(".") or type(error).__name__
            reason = tr("It is damaged ({cause}). Save or download it again.", cause=cause)
        raise StepglassError(tr("Cannot read {name}. {reason}", name=name, reason=reason)) from None
