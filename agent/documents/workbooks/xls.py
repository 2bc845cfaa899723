"""Excel 97-2003. xlrd gives the number formats and the hidden rows, which calamine does not."""

import io
from datetime import datetime, time, timedelta
from itertools import pairwise
from typing import Any

import xlrd

from .. import limits
from ..looks import Look
from .number_format import BUILT_IN, MAX_TIME_DAYS, NumberFormat, parse_format
from .sheet import Position, Range, Sheet, Value, Workbook, check_cells

_DRAWING_GROUP = b"\x0f\x00\x00\xf0"  # starts the record that lists a workbook's drawings


def read_xls(data: bytes) -> Workbook:
    try:
        book = xlrd.open_workbook(
            file_contents=data,
            logfile=io.StringIO(),
            formatting_info=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,  # a fault of many exporters, which Excel ignores
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise limits.encrypted() from None
        raise
    codes = [getattr(book.format_map.get(xf.format_key), "format_str", "") for xf in book.xf_list]
    codes = [
        code or BUILT_IN.get(xf.format_key, "")
        for code, xf in zip(codes, book.xf_list, strict=True)
    ]
    sheets = [_read_sheet(source, codes) for source in book.sheets()]
    check_cells(sum(len(each.row_numbers) * len(each.column_numbers) for each in sheets))
    comments = any(source.cell_note_map for source in book.sheets())
    # Every drawing has an anchor record, and so has every comment.
    anchors = data.count(b"\x00\x00\x10\xf0\x12\x00\x00\x00") if _DRAWING_GROUP in data else 0
    return Workbook(sheets, comments, anchors > sum(len(s.cell_note_map) for s in book.sheets()))


def _read_sheet(source: Any, codes: list[str]) -> Sheet:
    sheet = Sheet(source.name, bool(source.visibility))
    sheet.merged = [Range(r1, c1, r2 - 1, c2 - 1) for r1, r2, c1, c2 in source.merged_cells]
    sheet.hidden_rows = {row for row, info in source.rowinfo_map.items() if info.hidden}
    sheet.hidden_columns = {column for column, info in source.colinfo_map.items() if info.hidden}
    formats = [parse_format(code) for code in codes]
    meaningful = {index for index, each in enumerate(formats) if each.adds_meaning}
    cells: dict[Position, Value] = {}
    for row in range(source.nrows):
        kinds = source.row_types(row)
        for column, value in enumerate(source.row_values(row)):
            if value == "":
                continue
            if kinds[column] == xlrd.XL_CELL_BOOLEAN:
                value = bool(value)
            elif kinds[column] == xlrd.XL_CELL_ERROR:
                value = xlrd.error_text_from_code.get(value, "#N/A")
            elif kinds[column] != xlrd.XL_CELL_TEXT:
                style = source.cell_xf_index(row, column)
                number_format = formats[style] if style < len(formats) else NumberFormat()
                if number_format.is_date:
                    value = _moment(value, codes[style], source.book.datemode)
                elif style in meaningful:
                    sheet.shown[row, column] = number_format.show(value)
            cells[row, column] = value
    sheet.set_cells(cells)
    _add_looks(sheet, source, cells)
    return sheet


def _add_looks(sheet: Sheet, source: Any, cells: dict[Position, Value]) -> None:
    looks = {
        number: Look(bool(font.struck_out), shift={1: 1, 2: -1}.get(font.escapement, 0))
        for number, font in enumerate(source.book.font_list)
    }
    styles = enumerate(looks.get(xf.font_index, Look()) for xf in source.book.xf_list)
    if struck := {number for number, look in styles if look.is_struck}:
        sheet.struck = {each for each in cells if source.cell_xf_index(*each) in struck}
    for position, changes in source.rich_text_runlist_map.items():
        text = str(cells.get(position, ""))
        bounds = pairwise([(0, -1), *changes, (len(text), -1)])
        sheet.set_runs(position, [(text[a:b], looks.get(font)) for (a, font), (b, _) in bounds])


def _moment(days: float, code: str, date_mode: int) -> Value:
    if not -600_000 < days < 2_900_000:  # outside the calendar
        return days
    is_elapsed = any(mark in code.lower() for mark in ("[h]", "[hh]", "[m]", "[mm]", "[s]", "[ss]"))
    is_late = 1 <= days < MAX_TIME_DAYS and parse_format(code).is_time
    if is_elapsed or is_late or (days < 0 and days % 1):
        return timedelta(seconds=round(days * 86400))
    if days < 0:
        return (datetime(1899, 12, 30) + timedelta(days)).date()
    moment: datetime = xlrd.xldate_as_datetime(days, date_mode)
    return moment.time() if days < 1 else moment.date() if moment.time() == time() else moment
