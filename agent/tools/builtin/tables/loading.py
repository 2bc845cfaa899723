"""Load a grid of text into DuckDB as a table with types. All work on rows happens in DuckDB."""

import csv
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from ....base.language import tr
from ....base.text import one_line
from ....documents.limits import Unreadable
from ....documents.table_records import Column, TableInfo
from . import columns, totals
from .columns import Habits, Reading, listed
from .grids import MAX_COLUMNS, Grid
from .header import free_name, unique_names
from .numbers import EXACT
from .sql_text import escaped, literal, matches, quoted

SAMPLE_ROWS = 1000
MAX_NEW_EXAMPLES = 3000  # that one look through a column may add
MAX_LOOKS = 6
MAX_SHAPES = 2000
LAST_ROWS = 12  # these may be notes below the table
MAX_EXAMPLES = 6


@dataclass(frozen=True)
class Note:
    text: str
    column: str = ""  # if set, the note matters only to a query that uses this column


@dataclass(frozen=True)
class Table:
    info: TableInfo
    other_names: list[str]
    notes: list[Note]


def load(connection: duckdb.DuckDBPyConnection, grid: Grid, scratch: Path) -> Table:
    if len(grid.header.names) > MAX_COLUMNS:
        raise Unreadable(
            tr("It has over {limit:,} columns. Split it into parts.", limit=MAX_COLUMNS)
        )
    try:
        return _Loader(connection, grid, scratch / "rows.csv").table()
    finally:
        (scratch / "rows.csv").unlink(missing_ok=True)


class _Loader:
    """The temporary table `raw` holds the text until the types are known."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, grid: Grid, file: Path) -> None:
        self._run, self._grid, self._file = connection.execute, grid, file
        self._notes = [Note(text) for text in grid.header.notes + grid.notes]
        self._written = [*grid.header.names]
        self._read_rows()
        self._names = unique_names(self._written)
        self._columns = [f"c{at}" for at in range(len(self._names))]
        self._is_data = "true"  # a condition on the rows of `raw`
        self._examples: list[Counter[str]] = []
        self._readings: list[Reading] = []

    def table(self) -> Table:
        self._sample()
        if self._grid.is_database:
            self._check_shapes()
        else:
            self._skip_other_rows()
        info = self._create()
        self._run("DROP TABLE temp.raw")
        return Table(info, self._grid.names[1:], self._notes)

    @property
    def _data(self) -> str:
        return f"(FROM temp.raw WHERE {self._is_data})"

    def _all(self, sql: str) -> list[Any]:
        return self._run(sql).fetchall()

    # Reading the text

    def _read_rows(self) -> None:
        if self._grid.body is not None:
            self._file.write_bytes(self._grid.body)
            try:
                return self._read_file(self._grid.separator)
            except duckdb.InvalidInputException:  # rows of other lengths, or stray quotes
                pass
        width, too_long = len(self._written), []
        named = max((at + 1 for at, name in enumerate(self._written) if name), default=width)
        with self._file.open("w", encoding="utf-8", newline="", errors="replace") as file:
            writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
            for row in self._grid.rows:
                if len(row) != width:
                    if any(row[width:]):
                        raise _too_many_cells(row, self._grid.separator)
                    row = [*row[:width], *[""] * (width - len(row))]
                if self._grid.separator and any(row[named:]):
                    too_long.append(row)
                writer.writerow(row)
        if too_long:
            text = tr(
                "Rows with more cells than the header may have values in the wrong "
                "columns: {values}.",
                values=listed(map(self._grid.separator.join, too_long[:5])),
            )
            self._notes.append(Note(text))
        return self._read_file(",")

    def _read_file(self, separator: str) -> None:
        types = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(self._written)))
        self._run(
            f"CREATE TEMP TABLE raw AS FROM read_csv({literal(str(self._file))}, "
            f"columns = {{{types}}}, delim = {literal(separator)}, quote = '\"', escape = '\"', "
            r"new_line = '\n', header = false, auto_detect = false, strict_mode = true)"
        )

    # Choosing the types

    def _sample(self) -> None:
        rows = self._all(f"FROM {self._data} LIMIT {SAMPLE_ROWS}")
        self._examples = [Counter(filter(None, x)) for x in zip(*rows, strict=True)]
        self._examples = self._examples or [Counter() for _ in self._columns]
        self._choose()

    def _choose(self) -> None:
        def choose(habits: Habits) -> list[Reading]:
            each = zip(self._names, self._columns, self._examples, strict=True)
            return [columns.choose_reading(*column, habits) for column in each]

        self._readings = choose(Habits(separator=self._grid.separator))
        numbers = (
            x for x, y in zip(self._examples, self._readings, strict=True) if y.kind == "number"
        )
        marks = frozenset[str]().union(*map(columns.certain_marks, numbers))
        if marks and any(each.notes for each in self._readings):
            self._readings = choose(Habits(marks, self._grid.separator))

    def _check_shapes(self) -> None:
        """Look through all rows for values that the readings were not made for."""
        unchecked = [*range(len(self._columns))]
        for _ in range(MAX_LOOKS + 1):
            found = {at: self._new_examples(at) for at in unchecked if self._readings[at].is_open}
            unchecked = [at for at, new in found.items() if new]
            if not unchecked:
                return
            for at in unchecked:
                self._examples[at].update(found[at])
            self._choose()
        for at in unchecked:
            note = tr("{column} has too many spellings, so it is text.", column=self._names[at])
            self._readings[at] = columns.as_text(self._columns[at], note)

    def _new_examples(self, at: int) -> list[str]:
        column, reading = self._columns[at], self._readings[at]
        known = matches(column, reading.shapes[:MAX_SHAPES])
        if reading.odd:
            known += f" OR {column} IN ({', '.join(map(literal, reading.odd))})"
        # One value for each pattern of digits, so that a rare spelling is not crowded out.
        rows = self._all(
            f"SELECT min({column}), max({column}) FROM {self._data} WHERE NOT ({known}) "
            f"AND {column} IS NOT NULL GROUP BY regexp_replace({column}, '[4-9]', '3', 'g') "
            f"ORDER BY hash(min({column})) LIMIT {MAX_NEW_EXAMPLES}"
        )
        return [*{value: None for row in rows for value in row}]

    # Rows that are not data

    def _skip_other_rows(self) -> None:
        rows = self._unusual_rows()
        empty = {at for at, cells in rows.items() if not any(cells)}
        names = [name.strip() for name in self._written]
        headers = {at for at, cells in rows.items() if len(cells) > 1 and cells == names} - empty
        end, remarks = self._all("SELECT count(*) FROM temp.raw")[0][0], {}
        if rows:
            self._set_apart(rows)
            self._sample()
        kinds = [each.kind for each in self._readings]
        last = self._rows(
            f"rowid >= {max(end - LAST_ROWS - len(empty), 1)} AND rowid NOT IN ({_ids(empty)})"
        )
        for at, cells in reversed(last.items()):
            if not totals.is_remark(cells, kinds):
                break
            remarks[at] = " ".join(filter(None, cells))
        skipped = empty | headers | remarks.keys()
        while end - 1 in skipped or end - 1 in rows:
            end -= 1
        suspects = [totals.Suspect(at, x, at >= end) for at, x in rows.items() if at not in skipped]
        if remarks:
            self._set_apart(rows.keys() | skipped)
            self._sample()
        self._check_shapes()
        notes: list[str] = []
        if suspects:
            found, notes = totals.judge(suspects, self._block_sums(suspects), self._readings)
            skipped |= found
            if len(found) < len(suspects):
                self._set_apart(skipped)
                self._sample()
                self._check_shapes()
        if empty:
            notes.append(tr("Skipped empty rows: {count}.", count=len(empty)))
        if headers:
            notes.append(tr("Skipped repeats of the header: {count}.", count=len(headers)))
        if remarks:
            notes.append(
                tr("Skipped below the table: {values}.", values=listed(reversed(remarks.values())))
            )
        self._notes += map(Note, notes)

    def _unusual_rows(self) -> dict[int, list[str]]:
        """Rows with a word such as "Total", with no words at all, or with the header's words."""
        kinds = dict(zip(self._columns, (each.kind for each in self._readings), strict=True))
        filled = [x for x, seen in zip(self._columns, self._examples, strict=True) if seen]
        words = [column for column in filled if kinds[column] == "text"]
        labels = [column for column in filled if kinds[column] != "number"]
        first = f"coalesce({', '.join(self._columns)}, '')"
        name = next(filter(None, self._written), "")
        pattern = literal(rf"^\s*$|^{escaped(name)}$|{totals.LABEL}")
        tests = [f"regexp_matches({first}, {pattern})"]
        tests += [f"regexp_matches({x}, {literal(totals.LABEL)})" for x in words[:4] if x != "c0"]
        if labels:
            tests.append(f"coalesce({', '.join(labels)}) IS NULL")
        return self._rows(" OR ".join(tests))

    def _rows(self, condition: str) -> dict[int, list[str]]:
        rows = self._all(f"SELECT rowid, * FROM temp.raw WHERE {condition} ORDER BY rowid")
        return {at: [(cell or "").strip() for cell in cells] for at, *cells in rows}

    def _set_apart(self, rows: Iterable[int]) -> None:
        self._is_data = _not_among([*rows])

    def _block_sums(self, suspects: Sequence[totals.Suspect]) -> list[totals.Sums]:
        sums = [
            f"sum({self._value(at)})" for at, x in enumerate(self._readings) if x.kind == "number"
        ]
        block = _block_sql([each.at for each in suspects], 0)
        rows = self._all(
            f"SELECT {', '.join([block, *sums])} FROM temp.raw WHERE {self._is_data} GROUP BY 1"
        )
        found = {number: [Decimal(str(x or 0)) for x in row] for number, *row in rows}
        return [found.get(number, [Decimal(0)] * len(sums)) for number in range(len(suspects) + 1)]

    # The table with types

    def _value(self, at: int) -> str:
        reading = self._readings[at]
        if reading.kind == "text" or not reading.odd:
            return reading.sql
        return f"CASE WHEN {matches(self._columns[at], reading.shapes)} THEN {reading.sql} END"

    def _create(self) -> TableInfo:
        selected: dict[str, tuple[str, Column]] = {}
        taken = {name.lower() for name in self._names}
        for at, (name, reading) in enumerate(zip(self._names, self._readings, strict=True)):
            if not self._written[at] and not self._examples[at] and len(self._names) > 1:
                continue
            examples = self._text_examples(at) if reading.kind == "text" else ()
            selected[name] = self._value(at), Column(name, reading.kind, examples)
            self._notes += (Note(text, name) for text in reading.notes)
            if reading.kind != "text" and (lost := self._lost_values(at)):
                text = tr(
                    "{column}: cells that could not be read count as empty ({count}): {values}.",
                    column=name,
                    count=lost.total(),
                    values=listed(lost),
                )
                if not all(map(columns.is_missing, lost)):
                    beside = free_name(f"{name}_text", taken)
                    written = columns.text_sql(self._columns[at])
                    sql = f"CASE WHEN {self._value(at)} IS NULL THEN {written} END"
                    selected[beside] = sql, Column(beside)
                    text += " " + tr("They are in the column {column}.", column=beside)
                self._notes.append(Note(text, name))
        name = self._grid.names[0]
        [(count,)] = self._all(
            f"CREATE TABLE memory.main.{quoted(name)} ({', '.join(map(quoted, selected))}) AS "
            f"SELECT {', '.join(sql for sql, _ in selected.values()) or 'NULL'} FROM {self._data}"
        )
        return TableInfo(name, tuple(column for _, column in selected.values()), count)

    def _lost_values(self, at: int) -> Counter[str]:
        """A date such as 2024-02-31 has a known shape, so dates are always looked through."""
        column, reading = self._columns[at], self._readings[at]
        if not reading.odd and reading.kind == "number":
            return Counter()
        rows = self._all(
            f"SELECT {column}, count(*) FROM {self._data} WHERE {self._value(at)} IS NULL "
            f"AND trim({column}) != '' GROUP BY 1 ORDER BY 2 DESC, 1"
        )
        return Counter(dict(rows))

    def _text_examples(self, at: int) -> tuple[str, ...]:
        """Also warn of a label with several spellings, which GROUP BY would count apart."""
        values = [*{unicodedata.normalize("NFC", x.strip()): None for x in self._examples[at]}]
        spellings = defaultdict(list)
        for value in values:
            spellings[unicodedata.normalize("NFKC", value).casefold().rstrip(".。")].append(value)
        if same := next((x for key, x in spellings.items() if key and len(x) > 1), None):
            name = self._names[at]
            text = tr(
                "{column}: {values} count as different values.", column=name, values=listed(same)
            )
            self._notes.append(Note(text, name))
        return tuple(one_line(x.removeprefix(EXACT), 40) for x in values[:MAX_EXAMPLES] if x)


def _ids(rows: Iterable[int]) -> str:
    return f"SELECT unnest({literal(str([*rows]))}::BIGINT[])"


def _not_among(rows: list[int]) -> str:
    if len(rows) <= 4:
        return " AND ".join(["true", *(f"rowid != {at}" for at in rows)])
    return f"rowid NOT IN ({_ids(rows)})"


def _block_sql(bounds: list[int], first: int) -> str:
    """SQL for the number of `bounds` that lie before a row, as a binary search."""
    if not bounds:
        return f"{first}::INTEGER"
    half = len(bounds) // 2
    before, after = (
        _block_sql(bounds[:half], first),
        _block_sql(bounds[half + 1 :], first + half + 1),
    )
    return f"if(rowid < {bounds[half]}, {before}, {after})"


def _too_many_cells(row: Sequence[str], separator: str) -> Unreadable:
    return Unreadable(
        tr(
            "This row has more cells than the header: {line} Put quotes around a value that "
            "holds the separator.",
            line=one_line(separator.join(row), 120),
        )
    )
