"""A workbook's sheet in one form, whichever format it came from."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from ...base.language import tr
from .. import limits
from ..looks import Look, write_out

# An empty cell is "". A whole number may be a float. An error is its text, such as "#DIV/0!".
Value = str | bool | int | float | date | datetime | time | timedelta
Position = tuple[int, int]  # the row and the column in the sheet, counted from 0
Run = tuple[str, Look | None]  # a piece of a cell's text; None is the cell's own look


class Range(NamedTuple):
    """Positions in the sheet, with both ends included."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass
class Sheet:
    """`rows` is a rectangle without the empty rows and columns, so a far-off cell costs nothing.

    `rows[i][j]` is the cell at the position `(row_numbers[i], column_numbers[j])`. Hidden rows
    and columns are among them. A merged range has its value in its first cell.
    """

    name: str
    is_hidden: bool = False
    rows: list[list[Value]] = field(default_factory=list)
    row_numbers: list[int] = field(default_factory=list)
    column_numbers: list[int] = field(default_factory=list)
    merged: list[Range] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    # The text of each number whose format adds to its meaning: "€480", "15%", "00501".
    shown: dict[Position, str] = field(default_factory=dict)
    # Formulas that were saved without a result. Their cells are empty in `rows`.
    formulas: dict[Position, str] = field(default_factory=dict)
    struck: set[Position] = field(default_factory=set)  # as a whole
    marked: dict[Position, str] = field(default_factory=dict)  # "10⁶", "~~ninety~~ thirty"

    def set_runs(self, position: Position, runs: list[Run]) -> None:
        """For a cell whose text has several looks. Call it after `struck` is filled."""
        own = Look(is_struck=position in self.struck)
        text = write_out("".join((look or own).marked(piece, set()) for piece, look in runs))
        if runs:
            self.struck.discard(position)
        if text != "".join(piece for piece, _ in runs):
            self.marked[position] = text

    def set_cells(self, cells: Mapping[Position, Value]) -> None:
        self.row_numbers = sorted({row for row, _ in cells})
        self.column_numbers = sorted({column for _, column in cells})
        check_cells(len(self.row_numbers) * len(self.column_numbers))
        self.rows = [
            [cells.get((row, column), "") for column in self.column_numbers]
            for row in self.row_numbers
        ]

    def merged_indexes(self) -> Iterator[tuple[range, range]]:
        """For each merged range with a value, the indexes of its rows and columns in `rows`."""
        for top, left, bottom, right in self.merged:
            down = _within(self.row_numbers, top, bottom)
            across = _within(self.column_numbers, left, right)
            if down and across and self.rows[down[0]][across[0]] != "":
                yield down, across


@dataclass
class Workbook:
    sheets: list[Sheet]
    has_comments: bool = False
    has_drawings: bool = False  # charts, pictures and text boxes


def _within(numbers: list[int], first: int, last: int) -> range:
    return range(bisect_left(numbers, first), bisect_right(numbers, last))


def column_letters(column: int) -> str:
    ahead, last = divmod(column, 26)
    return (column_letters(ahead - 1) if ahead else "") + chr(ord("A") + last)


def check_cells(count: int) -> None:
    if count > limits.MAX_CELLS:
        raise too_many_cells()


def too_many_cells() -> limits.Unreadable:
    return limits.Unreadable(
        tr(
            "Its sheets span over {limit:,} cells. Remove stray cells far from the data, "
            "or split it into parts.",
            limit=limits.MAX_CELLS,
        )
    )
