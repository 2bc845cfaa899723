"""What the child process sends back."""

from dataclasses import dataclass

from ....documents.table_records import TableInfo


@dataclass(frozen=True)
class Overview:
    tables: tuple[TableInfo, ...]
    text: str  # for the model: names, columns, row counts and a few rows


@dataclass(frozen=True)
class Preview:
    """A result that is about to be saved."""

    text: str  # its first rows
    shown: int  # how many those are
    rows: int
    columns: int
    digest: str  # of all its rows
    notes: tuple[str, ...]
    formulas: int  # cells of text that a spreadsheet would take for a formula
