"""The jobs of the child process: describe files, run one SELECT, and write its result."""

import hashlib
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.processes import OverBudget, ProcessFailed
from ....base.text import one_line
from ....documents.table_records import ChartKind, Column, ColumnKind, ResultTable
from ....documents.write_csv import cell_text, csv_bytes, csv_line, looks_like_formula
from ....documents.write_excel import check_size, workbook_bytes
from .database import DATABASE_MEGABYTES, Database, open_database
from .loading import Table
from .results import Overview, Preview
from .source import Source
from .sql_text import literal, quoted

MAX_RESULT_ROWS = 5000
MAX_RESULT_CHARS = 500_000
MAX_SAVED_MEGABYTES = 200
MAX_WORKBOOK_CELLS = 2_000_000  # writing more takes minutes
MAX_NOTES = 12
OVERVIEW_ROWS, OVERVIEW_TABLES, OVERVIEW_COLUMNS = 3, 20, 60
OVERVIEW_VALUE_LISTS, OVERVIEW_VALUES, OVERVIEW_VALUE_CHARS = 6, 12, 40
PREVIEW_ROWS = 50

Row = Sequence[Any]
_NUMBER_TYPES = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)")
_PYTHON_TYPES = ("VARCHAR", "BOOLEAN", "DATE", "TIMESTAMP", "TIME")


def run(job: str, sources: Sequence[Source], scratch: Path, args: Sequence[object]) -> Any:
    jobs: dict[str, Callable[..., object]] = {
        "describe": describe,
        "query": query,
        "preview": preview,
        "export": export,
    }
    try:
        return jobs[job](open_database(sources, scratch), *args)
    except duckdb.OutOfMemoryException:
        raise OverBudget(
            tr("It needs over {limit:,} MB of memory.", limit=DATABASE_MEGABYTES)
        ) from None


def describe(database: Database, file: str) -> Overview:
    """`file` is what the model should give `query_tables` to reach these tables."""
    files = json.dumps([file], ensure_ascii=False)
    lines = [tr("Only the first rows are shown. Use query_tables with files={files}.", files=files)]
    for number, table in enumerate(database.tables[:OVERVIEW_TABLES]):
        lines.append(_structure(database, table))
        count = OVERVIEW_ROWS if number < 3 else 0
        rows = database.connection.execute(
            f"FROM {quoted(table.info.name)} LIMIT {count}"
        ).fetchall()
        cells = ([one_line(cell_text(x), 40) for x in row[:OVERVIEW_COLUMNS]] for row in rows)
        lines += (csv_line(row).rstrip("\n") for row in cells)
        lines += itertools.islice(
            _value_lists(database, table), OVERVIEW_VALUE_LISTS if count else 0
        )
        lines += [note.text for note in table.notes[: MAX_NOTES if count else 0]]
    if len(database.tables) > OVERVIEW_TABLES:
        lines.append(tr("SHOW TABLES lists all {count} tables.", count=len(database.tables)))
    return Overview(tuple(table.info for table in database.tables), "\n".join(lines))


def query(database: Database, sql: str, chart: ChartKind) -> tuple[str, ResultTable]:
    with _explain_mistakes(database):
        columns, select = _select(database, sql)
        lines = [csv_line([column.name for column in columns])]
        room, rows = MAX_RESULT_CHARS - len(lines[0]), _rows(database, select)
        total = 0
        for row in rows:
            total += 1
            room -= len(line := csv_line([*map(cell_text, row)]))
            if room < 0 or total > MAX_RESULT_ROWS:
                database.connection.abort()
                total = max(database.connection.sql(sql).count("*").fetchall()[0][0], total)
                break
            lines.append(line)
    used, shown = _used_tables(database, sql), len(lines) - 1
    notes = _notes(database, used, sql)
    if shown < total:
        notes.insert(
            0,
            tr(
                "These are the first {shown:,} of {total:,} rows. Narrow the query, or use "
                "save_table for all of them.",
                shown=shown,
                total=total,
            ),
        )
    if chart and not any(column.kind == "number" for column in columns[1:]):
        chart = ""
        notes.append(tr("There is no chart: it needs a column of numbers after the first column."))
    source_rows = sum(table.info.rows for table in used)
    table = ResultTable(columns, shown, total, source_rows, sql, chart, tuple(notes))
    return "\n".join(["".join(lines), *notes]).removesuffix("\n"), table


def preview(database: Database, sql: str, is_workbook: bool) -> Preview:
    with _repeatable(database), _explain_mistakes(database):
        columns, select = _select(database, sql)
        saved = _Saved(columns, is_workbook)
        rows = saved.counted(_rows(database, select))
        first = [[column.name for column in columns], *itertools.islice(rows, PREVIEW_ROWS)]
        for _ in rows:
            pass
    text = "".join(csv_line([one_line(cell_text(x), 200) for x in row]) for row in first)
    notes = tuple(_notes(database, _used_tables(database, sql), sql))
    return Preview(
        text,
        len(first) - 1,
        saved.rows,
        len(columns),
        saved.digest.hexdigest(),
        notes,
        saved.formulas,
    )


def export(database: Database, sql: str, is_workbook: bool) -> tuple[bytes, str]:
    """The file's bytes, and the digest of its rows."""
    with _repeatable(database), _explain_mistakes(database):
        columns, select = _select(database, sql)
        saved, names = _Saved(columns, is_workbook), [column.name for column in columns]
        rows = saved.counted(_rows(database, select))
        data = workbook_bytes(names, rows) if is_workbook else csv_bytes(names, rows)
    return data, saved.digest.hexdigest()


class _Saved:
    """Counts what is to be saved, and refuses what is too large."""

    def __init__(self, columns: Sequence[Column], is_workbook: bool) -> None:
        self._width, self._is_workbook = len(columns), is_workbook
        self.digest = hashlib.sha256(repr(columns).encode())
        self.rows = self.formulas = 0

    def counted(self, rows: Iterable[Row]) -> Iterator[Row]:
        size = 0
        for self.rows, row in enumerate(rows, 1):
            self.digest.update(written := "\0".join(map(str, row)).encode() + b"\n")
            size += len(written)
            texts = [each for each in row if isinstance(each, str)]
            self.formulas += sum(map(looks_like_formula, texts))
            if self._is_workbook:
                check_size(self.rows + 1, self._width, max(map(len, texts), default=0))
            is_large = self._is_workbook and self.rows * self._width > MAX_WORKBOOK_CELLS
            if is_large or size > MAX_SAVED_MEGABYTES * 2**20:
                raise StepglassError(
                    tr(
                        "The result is too large to save. The limits are {cells:,} cells for "
                        ".xlsx and {size} MB for .csv. Save it in parts.",
                        cells=MAX_WORKBOOK_CELLS,
                        size=MAX_SAVED_MEGABYTES,
                    )
                )
            yield row


def _select(database: Database, sql: str) -> tuple[tuple[Column, ...], str]:
    """The result's columns, and the SQL to run."""
    statements = database.connection.extract_statements(sql)
    if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
        message = tr("Give exactly one SELECT. A query cannot change or write anything.")
        if "pivot" in sql.lower():
            message += " " + tr("PIVOT needs its values listed: ON column IN ('a', 'b').")
        raise StepglassError(message)
    result = database.connection.sql(sql)
    types = [*map(str, result.types)]
    columns = tuple(map(Column, result.columns, map(_kind, types)))
    # Lists, intervals and times with a zone are best spelled by DuckDB.
    fields = [
        f"#{at}" + ("" if type in _PYTHON_TYPES or _kind(type) == "number" else "::VARCHAR")
        for at, type in enumerate(types, 1)
    ]
    is_plain = not any("::" in field for field in fields)
    return columns, sql if is_plain else f"SELECT {', '.join(fields)} FROM query({literal(sql)})"


def _kind(type: str) -> ColumnKind:
    if _NUMBER_TYPES.fullmatch(type):
        return "number"
    return "date" if type in ("DATE", "TIMESTAMP") else "text"


def _rows(database: Database, select: str) -> Iterator[Row]:
    result = database.connection.execute(select)
    while rows := result.fetchmany(2048):
        yield from rows


@contextmanager
def _repeatable(database: Database) -> Iterator[None]:
    """With one thread and a seed, a query gives its rows in the same order each time."""
    [(threads,)] = database.connection.execute("SELECT current_setting('threads')").fetchall()
    database.connection.execute("SET threads = 1; SELECT setseed(0.5)").fetchall()
    try:
        yield
    finally:
        database.connection.abort()
        database.connection.execute(f"SET threads = {threads}")


@contextmanager
def _explain_mistakes(database: Database) -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise
    except (duckdb.FatalException, duckdb.InternalException) as error:
        raise ProcessFailed(one_line(str(error), 200)) from None  # this database is now unusable
    except duckdb.Error as error:
        database.connection.abort()
        cause = one_line(re.split(r"\n\nLINE |\s*Candidate functions", str(error))[0], 400)
        if isinstance(error, duckdb.PermissionException):
            cause = tr("A query reads only the tables of the files that it was given.")
        tables = (_structure(database, table) for table in database.tables[:OVERVIEW_TABLES])
        raise StepglassError("\n".join([cause, *tables])) from None


def _value_lists(database: Database, table: Table) -> Iterator[str]:
    """For each column of a few repeated labels, such as `"Region" IN ('East', 'West')`.

    A model that has to guess a label's spelling gets no rows, or leaves the condition out.
    """
    found = database.connection.sql(f"FROM {quoted(table.info.name)}")
    for name, type in zip(found.columns[:OVERVIEW_COLUMNS], found.types, strict=False):
        if str(type) != "VARCHAR":
            continue
        column = found.select(quoted(name)).filter(f"{quoted(name)} IS NOT NULL")
        if len(column.limit(1000).distinct()) > OVERVIEW_VALUES:  # spares reading a column of ids
            continue
        values = sorted(
            value for (value,) in column.distinct().limit(OVERVIEW_VALUES + 1).fetchall()
        )
        are_short = all(x == one_line(x, OVERVIEW_VALUE_CHARS) for x in values)
        if are_short and 0 < len(values) <= min(OVERVIEW_VALUES, table.info.rows // 2):
            yield f"{quoted(name)} IN ({', '.join(map(literal, values))})"


def _structure(database: Database, table: Table) -> str:
    found = database.connection.sql(f"FROM {quoted(table.info.name)}")
    keywords = database.connection.execute(
        "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category != 'unreserved'"
    ).fetchall()
    columns = [
        (name if name.isidentifier() and (name.lower(),) not in keywords else quoted(name))
        + f" {str(type).partition('(')[0]}"
        for name, type in zip(found.columns, found.types, strict=True)
    ]
    more = ["…"] * (len(columns) > OVERVIEW_COLUMNS)
    return tr(
        "Table {name}, {rows:,} rows: {columns}",
        name=quoted(table.info.name),
        rows=table.info.rows,
        columns=", ".join(columns[:OVERVIEW_COLUMNS] + more),
    )


def _used_tables(database: Database, sql: str) -> list[Table]:
    [(tree,)] = database.connection.execute(f"SELECT json_serialize_sql({literal(sql)})").fetchall()
    names = {json.loads(x).lower() for x in re.findall(r'"table_name":("(?:[^"\\]|\\.)*")', tree)}
    return [
        table
        for table in database.tables
        if not names or names & {x.lower() for x in (table.info.name, *table.other_names)}
    ]


def _notes(database: Database, used: list[Table], sql: str) -> list[str]:
    """The notes on the tables and columns that the query uses."""
    text = sql.lower().replace('""', '"')
    uses_all = "select" not in text or bool(
        re.search(r"(select|distinct|[,.])\s*\*|columns\(", text)
    )
    notes = [
        f"{quoted(table.info.name)}: {note.text}" if len(database.tables) > 1 else note.text
        for table in used
        for note in table.notes
        if uses_all or note.column.lower() in text
    ]
    return notes[:MAX_NOTES] + ["…"] * (len(notes) > MAX_NOTES)
