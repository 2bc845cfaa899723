"""A query's stored result as a table to show, copy and save. No cell comes from the model."""

import csv
import io
import itertools
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from html import escape

from ..base.invisible import reveal_invisible
from ..base.language import tr
from ..documents.table_records import ResultTable
from ..documents.write_csv import csv_bytes, harmless_cells
from ..documents.write_excel import workbook_bytes
from ..log.entries import Call

MAX_CELL_CHARS = 2**20
SUMMARY_ROWS = 5
_NUMBER = re.compile(r"(-?)([0-9]{1,40})(\.[0-9]+)?")
_NO_AMOUNT = re.compile(r"(?i)(?:\b|_)(?:id|no|year|zip|code|phone)(?:\b|_)|[年号码]")


@dataclass(frozen=True)
class ShownTable:
    stored: ResultTable
    rows: list[list[str]]  # as the model read them

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.stored.columns]

    def is_number(self, column: int) -> bool:
        return self.stored.columns[column].kind == "number"

    def cell(self, row: int, column: int) -> str:
        """For the eye: an amount has separators, and nothing in a text is hidden."""
        text = self.rows[row][column]
        if not self.is_number(column) or not (found := _NUMBER.fullmatch(text)):
            return reveal_invisible(text)
        sign, whole, fraction = found.groups("")
        if not _NO_AMOUNT.search(self.stored.columns[column].name):
            whole = f"{int(whole):,}"
        return f"{sign and '−'}{whole}{fraction}"

    def value(self, row: int, column: int) -> object:
        """The cell with its type."""
        text, kind = self.rows[row][column], self.stored.columns[column].kind
        with suppress(ValueError, ArithmeticError):
            if kind == "number":
                return Decimal(text) if _NUMBER.fullmatch(text) else float(text)
            if kind == "date":
                return (date if len(text) == 10 else datetime).fromisoformat(text)
        return text

    def for_clipboard(
        self, rows: range | list[int], columns: range | list[int], header: bool
    ) -> str:
        """With tabs between the cells, so that a spreadsheet pastes it as a table."""
        lines = [[self.value(row, column) for column in columns] for row in rows]
        if header:
            lines.insert(0, [self.names[column] for column in columns])
        written = io.StringIO()
        writer = csv.writer(written, delimiter="\t", lineterminator="\n")
        writer.writerows(map(harmless_cells, lines))
        return written.getvalue()

    def file_bytes(self, is_workbook: bool) -> bytes:
        columns = range(len(self.names))
        rows = ([self.value(row, column) for column in columns] for row in range(len(self.rows)))
        return (workbook_bytes if is_workbook else csv_bytes)(self.names, rows)


def shown_table(call: Call, max_rows: int = sys.maxsize - 1) -> ShownTable | None:
    if not call.outcome or not (stored := call.outcome.table) or not stored.columns:
        return None
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
    lines, width = csv.reader(io.StringIO(call.result, newline="")), len(stored.columns)
    try:
        rows = [*itertools.islice(lines, 1, max(min(stored.rows, max_rows), 0) + 1)]
    except csv.Error:  # an imported chat can hold anything
        return None
    return ShownTable(stored, [(row + [""] * width)[:width] for row in rows])


def table_size(table: ResultTable) -> str:
    """Such as "3 rows from 3,000"."""
    if table.total_rows == 1:
        return tr("1 row from {source:,}", source=table.source_rows)
    return tr("{count:,} rows from {source:,}", count=table.total_rows, source=table.source_rows)


def table_summary(call: Call) -> str:
    """Such as "3 rows from 3,000 · East −74,200; North 13,500", with the first and last columns."""
    if not (table := shown_table(call, SUMMARY_ROWS)):
        return ""
    ends = sorted({0, len(table.names) - 1})
    rows = [" ".join(table.cell(row, at) for at in ends) for row in range(len(table.rows))]
    more = ["…"] * (table.stored.total_rows > len(rows))
    return " · ".join(filter(None, [table_size(table.stored), "; ".join(rows + more)]))


def table_html(table: ShownTable) -> Iterator[str]:
    columns = range(len(table.names))
    kinds = [' class="amount"' * table.is_number(column) for column in columns]
    yield '<div class="result"><table><tr>'
    yield from (
        f"<th{kinds[at]}>{escape(reveal_invisible(table.names[at]))}</th>" for at in columns
    )
    for row in range(len(table.rows)):
        yield "</tr><tr>"
        yield from (f"<td{kinds[at]}>{escape(table.cell(row, at))}</td>" for at in columns)
    yield "</tr></table></div>"
    yield from (f'<p class="facts">{escape(note)}</p>' for note in table.stored.notes)
