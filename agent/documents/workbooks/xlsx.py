"""Excel's .xlsx and .xlsm. calamine reads the values, and `sheet_xml.py` finds the rest."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import compress

from lxml import etree
from python_calamine import CalamineWorkbook

from .cell_looks import XML_PARSER, CellLooks
from .number_format import BUILT_IN, MAX_TIME_DAYS, NumberFormat, parse_format
from .sheet import Position, Sheet, Value, Workbook, check_cells
from .sheet_xml import SheetXml


def read_xlsx(data: bytes) -> Workbook:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        package = _Package(archive, data)
        sheets, cells = [], 0
        for sheet, part in package.sheets():
            package.read(sheet, part)
            cells += len(sheet.row_numbers) * len(sheet.column_numbers)
            check_cells(cells)
            sheets.append(sheet)
        names = [name.lower() for name in archive.namelist()]
    return Workbook(
        sheets,
        has_comments=any("comment" in name for name in names),
        has_drawings=any(
            "/media/" in name or "/charts/" in name or "/drawings/drawing" in name for name in names
        ),
    )


class _Package:
    def __init__(self, archive: zipfile.ZipFile, data: bytes) -> None:
        self._archive = archive
        # Some programs write backslashes in these names, or another letter case.
        self._names = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        self._formats = self._read_formats()
        strings = self._names.get("xl/sharedstrings.xml")
        self._looks = CellLooks(
            self._elements("xl/styles.xml", "{*}fonts/{*}font"),
            self._elements("xl/styles.xml", "{*}cellXfs/{*}xf"),
            archive.read(strings) if strings else b"",
        )
        settings = self._elements("xl/workbook.xml", "{*}workbookPr")
        is_1904 = any(each.get("date1904") in ("1", "true") for each in settings)
        self._epoch = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)

    def _elements(self, part: str, path: str) -> list[etree._Element]:
        if part not in self._names:
            return []
        root = etree.fromstring(self._archive.read(self._names[part]), XML_PARSER)
        return [] if root is None else root.findall(path)

    def _read_formats(self) -> list[NumberFormat]:
        """The number format of each cell style."""
        codes = {str(number): code for number, code in BUILT_IN.items()}
        for each in self._elements("xl/styles.xml", "{*}numFmts/{*}numFmt"):
            codes[each.get("numFmtId", "")] = each.get("formatCode", "")
        styles = self._elements("xl/styles.xml", "{*}cellXfs/{*}xf")
        return [parse_format(codes.get(style.get("numFmtId", ""), "")) for style in styles]

    def sheets(self) -> Iterator[tuple[Sheet, str]]:
        """Each worksheet, still empty, with the name of its part. Chart sheets have no cells."""
        links = {each.get("Id"): each for each in self._elements("xl/_rels/workbook.xml.rels", "*")}
        for entry in self._elements("xl/workbook.xml", "{*}sheets/{*}sheet"):
            ids = [value for key, value in entry.items() if str(key).endswith("}id")]
            link = links.get(str(ids[0])) if ids else None
            if link is not None and link.get("Type", "").endswith("/worksheet"):
                target = link.get("Target", "").replace("\\", "/").lower()
                path = posixpath.normpath(posixpath.join("/xl", target))[1:]
                part = self._names[target if target in self._names else path]
                yield Sheet(entry.get("name", ""), entry.get("state", "visible") != "visible"), part

    def read(self, sheet: Sheet, part: str) -> None:
        xml = SheetXml(self._archive.read(part))
        sheet.merged = xml.merged()
        sheet.hidden_rows, sheet.hidden_columns = xml.hidden_rows(), xml.hidden_columns()
        sheet.formulas = xml.formulas_without_results()
        self._looks.add_to(sheet, xml)
        corrections = self._corrections(sheet, xml)
        rows, columns = xml.extent()
        if xml.is_sparse(rows, columns):
            rows, columns, packed = xml.without_gaps()
            book = self._with_part(part, packed)
        else:
            book = self._book
        del xml
        found = book.get_sheet_by_name(sheet.name)
        top, left = found.start or (0, 0)
        grid: list[list[Value]] = found.to_python()
        del found
        sheet.rows = grid
        sheet.row_numbers = list(rows[top : top + len(grid)])
        sheet.column_numbers = list(columns[left : left + len(grid[0])]) if grid else []
        _correct(sheet, corrections)
        _drop_empty(sheet)

    def _corrections(self, sheet: Sheet, xml: SheetXml) -> dict[Position, Value]:
        """The cells that calamine leaves empty or changes. This fills `sheet.shown` too."""
        cells: dict[Position, Value] = {**xml.errors(), **xml.long_integers()}
        formats = self._formats
        styles = [index for index, each in enumerate(formats) if each.adds_meaning]
        for position, style, number in xml.numbers(styles):
            cells.setdefault(position, number)  # calamine takes `0.0 km` for a date
            sheet.shown[position] = formats[style].show(number)
        dates = [index for index, each in enumerate(formats) if each.is_date]
        for position, _, days in xml.numbers(dates, only_negative=True):
            if days > -600_000:  # further back, there is no date
                moment = timedelta(seconds=round(days * 86400))
                cells[position] = moment if days % 1 else (self._epoch + moment).date()
        times = [index for index, each in enumerate(formats) if each.is_time]
        for position, _, days in xml.numbers(times):
            if 1 <= days < MAX_TIME_DAYS:
                cells[position] = timedelta(seconds=round(days * 86400))
        return cells | dict.fromkeys(sheet.formulas, "")

    def _with_part(self, part: str, xml: bytes) -> CalamineWorkbook:
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
            for lower, name in self._names.items():
                if name == part:
                    copy.writestr(name, xml)
                elif lower.endswith((".xml", ".rels")) and "/worksheets/" not in lower:
                    copy.writestr(name, self._archive.read(name))
        packed.seek(0)
        return CalamineWorkbook.from_filelike(packed)


def _correct(sheet: Sheet, corrections: dict[Position, Value]) -> None:
    rows = {number: index for index, number in enumerate(sheet.row_numbers)}
    columns = {number: index for index, number in enumerate(sheet.column_numbers)}
    if all(row in rows and column in columns for row, column in corrections):
        for (row, column), value in corrections.items():
            sheet.rows[rows[row]][columns[column]] = value
        return
    cells = {
        (row, column): value
        for row, values in zip(sheet.row_numbers, sheet.rows, strict=True)
        for column, value in zip(sheet.column_numbers, values, strict=True)
        if value != ""
    }
    sheet.set_cells(cells | corrections)


def _drop_empty(sheet: Sheet) -> None:
    rows, columns = {row for row, _ in sheet.formulas}, {column for _, column in sheet.formulas}
    used = [
        any(values) or number in rows or values.count("") < len(values)
        for number, values in zip(sheet.row_numbers, sheet.rows, strict=True)
    ]
    sheet.rows = list(compress(sheet.rows, used))
    sheet.row_numbers = list(compress(sheet.row_numbers, used))
    used = [
        number in columns or any(values[index] != "" for values in sheet.rows)
        for index, number in enumerate(sheet.column_numbers)
    ]
    if not all(used):
        sheet.rows = [list(compress(values, used)) for values in sheet.rows]
        sheet.column_numbers = list(compress(sheet.column_numbers, used))
