"""Excel workbooks: every sheet as a table, with the values that Excel would show."""

import io
import re
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time, timedelta
from typing import Any

import openpyxl
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape

from ..base.language import tr
from . import limits
from .tables import as_csv

Grid = dict[int, dict[int, str]]  # by row and column, so that a far-off cell costs nothing

_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^]]*\]')  # in a number format


def read_workbook(data: bytes) -> str:
    reader = _Reader(data)
    with closing(_open(data, values=False)) as book:
        return "\n".join(reader.sheet(sheet) for sheet in book.worksheets)


def _open(data: bytes, values: bool) -> openpyxl.Workbook:
    """The library gives either the formulas or their saved results, never both."""
    return openpyxl.load_workbook(
        io.BytesIO(data), read_only=True, data_only=values, keep_links=False
    )


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._results: openpyxl.Workbook | None = None
        self._cells = self._characters = 0

    def sheet(self, sheet: Any) -> str:
        grid: Grid = {}
        formulas = set()
        for cell in self._filled_cells(sheet, counted=True):
            if cell.data_type == "f":
                formulas.add((cell.row, cell.column))
            self._store_cell(grid, cell)
        lines = [f"## {sheet.title}"]
        if sheet.sheet_state != "visible":
            lines.append(tr("(This sheet is hidden.)"))
        if lacks_results := bool(formulas) and not self._use_saved_results(
            sheet.title, grid, formulas
        ):
            lines.append(tr("(Formulas that were saved without a result are shown as written.)"))
        columns = sorted({column for row in grid.values() for column in row})
        self._count_cells(len(grid) * len(columns) - sum(map(len, grid.values())))
        rows = ([row.get(column, "") for column in columns] for row in grid.values())
        if not lacks_results:
            return "\n".join([*lines, as_csv(rows)])
        # A formula means nothing without the cells' addresses.
        letters = ["", *map(get_column_letter, columns)]
        numbered = ([str(number), *row] for number, row in zip(grid, rows, strict=True))
        return "\n".join([*lines, as_csv([letters]) + as_csv(numbered)])

    def _use_saved_results(self, title: str, grid: Grid, formulas: set[tuple[int, int]]) -> bool:
        """Put saved results in the place of formulas, and say whether each had one."""
        self._results = self._results or _open(self._data, values=True)
        cells = self._filled_cells(self._results[title], counted=False)
        results = [cell for cell in cells if (cell.row, cell.column) in formulas]
        if all(cell.value == 0 for cell in results):  # some programs save 0 for "not calculated"
            return False
        for cell in results:
            self._store_cell(grid, cell)
        return len(results) == len(formulas)

    def _filled_cells(self, sheet: Any, counted: bool) -> Iterator[Any]:
        sheet.reset_dimensions()  # the declared size is often wrong, and would cut rows off
        for row in sheet.iter_rows():
            if counted:
                self._count_cells(len(row) or 1)
            # The type "str" with no value is a formula whose result is the empty text.
            yield from (cell for cell in row if cell.value is not None or cell.data_type == "str")

    def _store_cell(self, grid: Grid, cell: Any) -> None:
        text = _cell_text(cell)
        self._characters += len(text)
        limits.check_characters(self._characters)
        grid.setdefault(cell.row, {})[cell.column] = text

    def _count_cells(self, cells: int) -> None:
        self._cells += cells
        if self._cells > limits.MAX_CELLS:
            raise limits.Unreadable(
                tr(
                    "Its sheets span over {limit:,} cells. Remove stray cells far from the data, "
                    "or split it into parts.",
                    limit=limits.MAX_CELLS,
                )
            )


def _cell_text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            return unescape(value).replace("\r\n", "\n")
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, cell.number_format or "")
        case datetime() if value.time() == time():
            return str(value.date())
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            sign = "-" if value < timedelta() else ""
            return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case _ if cell.data_type == "f":  # an array formula, or a what-if table
            return str(getattr(value, "text", "=TABLE()"))
    return str(value)


def _number(value: float, pattern: str) -> str:
    """All fifteen digits that Excel keeps. A format counts only where it changes the meaning."""
    if "%" in pattern and "%" in _LITERAL.sub("", pattern):
        return f"{value * 100:.15g}%"
    if isinstance(value, int):  # a postcode's or an account number's leading zeros
        return str(value).zfill(len(pattern) if not pattern.strip("0") else 0)
    return f"{value:.15g}"
