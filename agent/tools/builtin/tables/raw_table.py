"""A grid's cells as text in DuckDB, where they stay until their types are known."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import duckdb

from ....base.language import tr
from ....base.text import one_line
from ....documents.limits import Unreadable
from .columns import listed
from .grids import Grid
from .sql_text import literal

SAMPLE_ROWS = 1000
MAX_DISTINCT = 2000  # up to this many different values, Python looks at each of them

_SPLIT_NUMBER = re.compile(r"(?:^|,)\D?[0-9]{1,3},[0-9]{3}(?:\.[0-9]+)?(?:,|$)")


class RawTable:
    """Its columns are c0, c1 and so on, and `rowid` counts its rows from 0."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, grid: Grid, file: Path) -> None:
        self._connection = connection
        self.header = [*grid.header.names]
        self.notes: list[str] = []
        self._values: dict[str, list[Any]] = {}  # the results of `all_values`, by their SQL
        self.data = "temp.raw"  # SQL for the rows that count as data
        try:
            if not self._read_directly(grid, file):
                self._write_rows(grid, file)
                self._read(file, ",")
        finally:
            file.unlink(missing_ok=True)
        self.length: int = self.run("SELECT count(*) FROM temp.raw")[0][0]
        step = 1 if self.is_small else self.length // SAMPLE_ROWS + 1
        chosen = f"rowid < {SAMPLE_ROWS // 10} OR hash(rowid) % {step} = 0"
        self._sampled = self.run(f"SELECT rowid, * FROM temp.raw WHERE {chosen}")
        self._left_out: set[int] = set()

    @property
    def columns(self) -> list[str]:
        return [f"c{at}" for at in range(len(self.header))]

    @property
    def is_small(self) -> bool:
        """Whether its sample holds all rows."""
        return self.length <= SAMPLE_ROWS

    def run(self, sql: str) -> list[Any]:
        return self._connection.execute(sql).fetchall()

    def leave_out(self, rows: Collection[int]) -> None:
        self._left_out = {*rows}
        tests = [f"rowid != {at}" for at in rows] if len(rows) <= 4 else [f"NOT {among(rows)}"]
        self.data = f"(FROM temp.raw WHERE {' AND '.join(tests) or 'true'})"

    def rows(self, condition: str) -> dict[int, list[str]]:
        """By their place, with those that were left out."""
        rows = self.run(f"SELECT rowid, * FROM temp.raw WHERE {condition} ORDER BY rowid")
        return {at: [(cell or "").strip() for cell in cells] for at, *cells in rows}

    def sample(self) -> list[Counter[str]]:
        """Each column's values in the first rows, and in rows from all over the table."""
        rows = [cells for at, *cells in self._sampled if at not in self._left_out]
        return [Counter(row[at] for row in rows if row[at]) for at in range(len(self.header))]

    def all_values(self, column: str, sample: Counter[str]) -> Counter[str] | None:
        """None if there are too many different ones."""
        if self.is_small:
            return sample
        if len(sample) > SAMPLE_ROWS // 2:
            return None
        sql = (
            f"SELECT {column}, count(*) FROM {self.data} WHERE {column} IS NOT NULL "
            f"GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MAX_DISTINCT + 1}"
        )
        rows = self._values[sql] = self._values.get(sql) or self.run(sql)
        return Counter(dict(rows)) if len(rows) <= MAX_DISTINCT else None

    def drop(self) -> None:
        self.run("DROP TABLE temp.raw")

    def _read_directly(self, grid: Grid, file: Path) -> bool:
        if grid.body is None:
            return False
        file.write_bytes(grid.body)
        try:
            self._read(file, grid.separator)
        except duckdb.InvalidInputException:  # rows of other lengths, or stray quotes
            return False
        return True

    def _write_rows(self, grid: Grid, file: Path) -> None:
        """Make every row equally long. In a CSV file, a last column takes what is left over."""
        named = max((at + 1 for at, name in enumerate(self.header) if name), default=0)
        named = named or len(self.header)
        self.header += [""] * bool(grid.separator)
        width, too_long = len(self.header), []
        with file.open("w", encoding="utf-8", newline="", errors="replace") as written:
            writer = csv.writer(written, lineterminator="\n", quoting=csv.QUOTE_ALL)
            for row in grid.rows:
                if grid.separator and len(row) > named and any(row[named:]):
                    too_long.append(_checked(row, grid))
                    rest = grid.separator.join(filter(None, row[width - 1 :]))
                    row = [*row[: width - 1], rest]
                writer.writerow(itertools.chain(row[:width], [""] * (width - len(row))))
        if too_long:
            note = tr(
                "Rows with more cells than the header may have values in the wrong "
                "columns: {values}.",
                values=listed(too_long[:5]),
            )
            self.notes.append(note)

    def _read(self, file: Path, separator: str) -> None:
        types = ", ".join(f"{column}: 'VARCHAR'" for column in self.columns)
        self.run(
            f"CREATE TEMP TABLE raw AS FROM read_csv({literal(str(file))}, "
            f"columns = {{{types}}}, delim = {literal(separator)}, quote = '\"', escape = '\"', "
            r"new_line = '\n', header = false, auto_detect = false, strict_mode = true)"
        )


def among(rows: Collection[int]) -> str:
    return f"rowid IN (SELECT unnest({literal(str([*rows]))}::BIGINT[]))"


def _checked(row: Sequence[str], grid: Grid) -> str:
    """The line of a row that is too long. With 1,200 cut in two, every sum would be wrong."""
    line = grid.separator.join(row)
    if len(row) > grid.header_cells and _SPLIT_NUMBER.search(line):
        raise Unreadable(
            tr(
                "This row has more cells than the header: {line} Put quotes around a value that "
                "holds the separator.",
                line=one_line(line, 120),
            )
        )
    return line
