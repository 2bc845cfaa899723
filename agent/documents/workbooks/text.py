"""A workbook as text: every sheet as a table, with what a user sees in it."""

from datetime import datetime, time, timedelta
from itertools import compress

from ...base.language import tr
from .. import limits
from ..content import Content
from ..ranges import list_ranges
from ..tables import as_csv
from .reading import read_workbook
from .sheet import Sheet, Value, column_letters


def workbook_text(data: bytes) -> Content:
    book = read_workbook(data)
    blocks, notes = [], []
    for sheet in book.sheets:
        remarks = _remarks(sheet)
        notes += [f"{sheet.name}: {remark}" for remark in remarks]
        if sheet.is_hidden:
            remarks.insert(0, tr("This sheet is hidden."))
            notes.append(tr("The hidden sheet {name} is included.", name=sheet.name))
        lines = [f"## {sheet.name}", *(f"({remark})" for remark in remarks), _table(sheet)]
        blocks.append("\n".join(lines))
        limits.check_characters(sum(map(len, blocks)))
    if book.has_comments:
        notes.append(tr("Comments on cells are left out."))
    if book.has_drawings:
        notes.append(tr("Charts, pictures and text boxes are left out."))
    has_cells = any(sheet.rows for sheet in book.sheets)
    return Content("\n".join(blocks) if has_cells else "", tuple(notes))


def _remarks(sheet: Sheet) -> list[str]:
    remarks = []
    if listed := list_ranges(sheet.row_numbers, sheet.hidden_rows, lambda row: str(row + 1)):
        remarks.append(tr("Hidden or filtered rows are left out: {rows}.", rows=listed))
    if listed := list_ranges(sheet.column_numbers, sheet.hidden_columns, column_letters):
        remarks.append(tr("Hidden columns are left out: {columns}.", columns=listed))
    if sheet.formulas:
        remarks.append(tr("Formulas that were saved without a result are shown as written."))
    return remarks


def _table(sheet: Sheet) -> str:
    rows = [  # a call for every number and text would take a fifth longer
        [f"{c:.15g}" if type(c) is float else c if type(c) is str else cell_text(c) for c in row]
        for row in sheet.rows
    ]
    if (replaced := sheet.shown | sheet.marked | sheet.formulas) or sheet.struck:
        by_number = dict(zip(sheet.row_numbers, rows, strict=True))
        indexes = {number: index for index, number in enumerate(sheet.column_numbers)}
        for row, column in replaced.keys() | sheet.struck:
            if row in by_number and column in indexes:
                text = replaced.get((row, column), by_number[row][indexes[column]])
                is_struck = (row, column) in sheet.struck and text.strip()
                by_number[row][indexes[column]] = f"~~{text}~~" if is_struck else text
    _fill_merged(sheet, rows)
    visible_rows = [number not in sheet.hidden_rows for number in sheet.row_numbers]
    visible_columns = [number not in sheet.hidden_columns for number in sheet.column_numbers]
    if sheet.formulas:  # a formula means nothing without the cells' addresses
        numbered = ([str(n + 1), *row] for n, row in zip(sheet.row_numbers, rows, strict=True))
        rows = [["", *map(column_letters, sheet.column_numbers)], *numbered]
        visible_rows, visible_columns = [True, *visible_rows], [True, *visible_columns]
    rows = list(compress(rows, visible_rows))
    if not all(visible_columns):
        rows = [list(compress(row, visible_columns)) for row in rows]
    return as_csv(rows).replace("\r\n", "\n")


def _fill_merged(sheet: Sheet, rows: list[list[str]]) -> None:
    """Repeat a merged label in each cell that it covers. A repeated amount would be summed."""
    characters = 0
    for down, across in sheet.merged_indexes():
        top, left = down[0], across[0]
        text = rows[top][left]
        if left == 0 and not any(rows[top][across[-1] + 1 :]) and len(across) > 1:
            continue  # a title or a remark, across the table
        is_amount = type(sheet.rows[top][left]) in (int, float)
        for row in down:
            mark = tr("(merged with the cell above)") if row > top else tr("(merged)")
            filler = mark if is_amount else text
            characters += len(filler) * len(across)
            limits.check_characters(characters)
            rows[row][left : across[-1] + 1] = [filler] * len(across)
        rows[top][left] = text


def cell_text(value: Value) -> str:
    match value:
        case bool():
            return str(value).upper()
        case float():
            return f"{value:.15g}"
        case datetime() if value.time() == time():
            return str(value.date())
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            sign = "-" if value < timedelta() else ""
            return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)
