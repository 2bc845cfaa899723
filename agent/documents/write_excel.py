"""Write a table as an Excel workbook. Text stays text: no cell becomes a formula."""

import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

from ..base.errors import StepglassError
from ..base.language import tr

MAX_ROWS = 1_048_576  # these four are Excel's own limits
MAX_COLUMNS = 16_384
MAX_CELL_CHARS = 32_767
MAX_DIGITS = 15
MIN_WIDTH, MAX_WIDTH = 8, 60  # of a column, in characters
MEASURED_ROWS = 1000

# Excel reads _x0041_ as "A", and that is also its only spelling of a control character.
_NEEDS_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)|[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class Formatted(NamedTuple):
    """A value with an Excel number format, and the text that this format shows."""

    value: object
    format: str
    shown: str


def workbook_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """One sheet with a header row. Numbers, dates, times and booleans keep their types, None is
    an empty cell, and any other value is written as text."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    book.properties.creator = ""
    sheet = book.create_sheet("Sheet1")
    remaining = iter(rows)
    first = list(itertools.islice(remaining, MEASURED_ROWS))
    columns = list(itertools.zip_longest(header, *first))
    check_size(len(first) + 1, len(columns))
    for number, column in enumerate(columns, 1):
        widest = max(text_width(_cell(value).shown) for value in column)
        width = min(max(widest + 4, MIN_WIDTH), MAX_WIDTH)  # with room for the filter's button
        sheet.column_dimensions[get_column_letter(number)].width = width
    sheet.freeze_panes = "A2"
    sheet.print_title_rows = "1:1"
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    sheet.page_setup.fitToHeight = 0
    wrapped = Alignment(wrap_text=True, vertical="top")

    def written(value: object, *, is_header: bool = False) -> Any:
        content, number_format, shown = _cell(value)
        is_text = isinstance(content, str)
        if not is_text and not number_format and not is_header:
            return content
        cell = WriteOnlyCell(sheet, content)  # type: ignore[arg-type]
        if is_text:
            cell.data_type = "s"  # or "=1+1" would be a formula, and "#N/A" an error
            if shown.startswith(("=", "+", "-", "@")) or shown.isdigit():
                cell.number_format = "@"  # so that it also stays text when someone edits it
            if "\n" in shown or (len(shown) > MAX_WIDTH // 2 and text_width(shown) > MAX_WIDTH):
                cell.alignment = wrapped
        elif number_format:
            cell.number_format = number_format
        if is_header:
            cell.font = Font(name="Calibri", size=11, bold=True)
            cell.fill = PatternFill("solid", fgColor="E8ECF4")
        return cell

    try:
        sheet.append([written(name, is_header=True) for name in header])
        count = 1
        for count, row in enumerate(itertools.chain(first, remaining), 2):
            check_size(count, len(row))
            sheet.append([written(value) for value in row])
        if columns:
            sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{count}"
    finally:
        book.save(saved := io.BytesIO())  # saving also removes openpyxl's temporary file
    return saved.getvalue()


def check_size(rows: int, columns: int, cell_chars: int = 0) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or cell_chars > MAX_CELL_CHARS:
        raise StepglassError(
            tr(
                "An Excel sheet holds at most {rows:,} rows, {columns:,} columns and "
                "{characters:,} characters in a cell. Save the table as .csv instead.",
                rows=MAX_ROWS,
                columns=MAX_COLUMNS,
                characters=MAX_CELL_CHARS,
            )
        )


def _cell(value: object) -> Formatted:
    """A value that Excel would change, such as an id of 18 digits, is written as text."""
    match value:
        case Formatted():
            return value
        case None | "":
            return Formatted(None, "", "")
        case bool():
            return Formatted(value, "", str(value))
        case int() if abs(value) < 10**MAX_DIGITS:
            return Formatted(value, "0" if abs(value) >= 10**10 else "", str(value))
        case float() if math.isfinite(value):
            return Formatted(value, "", f"{value:.10g}")
        case Decimal() if value.is_finite() and abs(value) < 10**MAX_DIGITS:
            places = len(f"{value:f}".partition(".")[2])
            return Formatted(value, f"0.{'0' * places}" if 0 < places <= 6 else "", f"{value:f}")
        case datetime() if value.year >= 1900 and not value.tzinfo:
            return Formatted(value, "yyyy-mm-dd hh:mm:ss", f"{value:%Y-%m-%d %H:%M:%S}")
        case date() if value.year >= 1900 and not isinstance(value, datetime):
            return Formatted(value, "yyyy-mm-dd", value.isoformat())
        case time() if not value.tzinfo:
            return Formatted(value, "hh:mm:ss", f"{value:%H:%M:%S}")
    text = str(value).replace("\r\n", "\n")
    escaped = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    check_size(1, 1, len(escaped))  # openpyxl would cut it without a word
    return Formatted(escaped, "", text)


def text_width(text: str) -> int:
    """The longest line, in which a Chinese character counts twice."""
    return max(
        sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in line[: MAX_WIDTH + 1])
        for line in text.split("\n")
    )
