"""What the log keeps about a table that was attached, and about a query's result."""

from typing import Literal

from ..base.records import Record

ColumnKind = Literal["text", "number", "date"]
ChartKind = Literal["", "bar", "line", "scatter"]


class Column(Record, frozen=True):
    name: str
    kind: ColumnKind = "text"
    examples: tuple[str, ...] = ()  # of an attached table: a few of its different values


class TableInfo(Record, frozen=True):
    """One table of a file, as `query_tables` sees it."""

    name: str  # the name in SQL, without quotes
    columns: tuple[Column, ...]
    rows: int


class ResultTable(Record, frozen=True):
    """How to show a result as a table. Its cells are the CSV that the result's text begins with."""

    columns: tuple[Column, ...]
    rows: int  # in the text
    total_rows: int  # more than `rows` if the result was cut
    source_rows: int = 0  # in the tables that the query used
    sql: str = ""
    chart: ChartKind = ""
    notes: tuple[str, ...] = ()  # what was skipped or converted
