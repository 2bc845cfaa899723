"""OpenDocument spreadsheets, read as a stream of rows.

calamine gives neither their merged cells, hidden rows nor currencies. Finding those means
visiting every cell, and the value is then at hand.
"""

import io
import re
import zipfile
from datetime import datetime, time, timedelta

from lxml import etree

from .. import limits
from ..looks import Look
from .number_format import plain_number
from .sheet import Position, Range, Run, Sheet, Value, Workbook, check_cells

MAX_HIDDEN = 2**20  # rows or columns in one run: a whole sheet

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_PLAIN = Look()
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_SHOWN_NUMBER = re.compile(r"(\D*?)(\d(?:[\d.,'’\s]*\d)?)(\D*)")
_PLAIN_NUMBER = re.compile(r"[-−(\s]*[\d.,'’\s]*(E[-+]?\d+|\d/\d+)?[-)\s]*|#+")


def read_ods(data: bytes) -> Workbook:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        manifest = "META-INF/manifest.xml"
        if manifest in archive.namelist() and b"encryption-data" in archive.read(manifest):
            raise limits.encrypted()
        reader = _Reader()
        tags = [f"{_TABLE}table{kind}" for kind in ("", "-row", "-column")]
        with archive.open("content.xml") as content:
            for _, element in etree.iterparse(content, tag=tags, resolve_entities=False):
                reader.read(element)
    return reader.book


class _Reader:
    def __init__(self) -> None:
        self.book = Workbook([])
        self._hidden_styles: set[str] = set()
        self._looks: dict[str, Look] | None = None  # by style
        self._total = 0
        self._start_sheet()

    def _start_sheet(self) -> None:
        self._sheet = Sheet("")
        self._cells: dict[Position, Value] = {}
        self._row = self._column = 0
        self._struck_columns: set[int] = set()

    def read(self, element: etree._Element) -> None:
        if self._looks is None:
            self._looks = _read_looks(element.getroottree())
        is_hidden = element.get(f"{_TABLE}visibility", "visible") != "visible"
        if element.tag == f"{_TABLE}table-row":
            count = int(element.get(f"{_TABLE}number-rows-repeated", 1))
            rows = range(self._row, self._row + count)
            self._read_rows(element, rows)
            self._sheet.hidden_rows.update(rows[:MAX_HIDDEN] if is_hidden else ())
            self._row += count
        elif element.tag == f"{_TABLE}table-column":
            count = int(element.get(f"{_TABLE}number-columns-repeated", 1))
            columns = range(self._column, self._column + count)
            self._sheet.hidden_columns.update(columns[:MAX_HIDDEN] if is_hidden else ())
            if self._look(element.get(f"{_TABLE}default-cell-style-name")).is_struck:
                self._struck_columns.update(columns[:MAX_HIDDEN])
            self._column += count
        else:
            self._end_sheet(element)
        element.clear()

    def _end_sheet(self, table: etree._Element) -> None:
        if not self.book.sheets:
            path = f"{_OFFICE}automatic-styles/*/*[@{_TABLE}display='false']/.."
            styles = table.getroottree().findall(path)
            self._hidden_styles = {style.get(f"{_STYLE}name", "") for style in styles}
        self._sheet.name = table.get(f"{_TABLE}name", "")
        self._sheet.is_hidden = table.get(f"{_TABLE}style-name") in self._hidden_styles
        self._sheet.set_cells(self._cells)
        self.book.has_drawings |= table.find(f"{_TABLE}shapes") is not None
        self.book.sheets.append(self._sheet)
        self._start_sheet()

    def _read_rows(self, element: etree._Element, rows: range) -> None:
        end = 0
        for cell in element.iterchildren(f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell"):
            attributes = {str(key): str(value) for key, value in cell.items()}
            start, end = end, end + int(attributes.get(f"{_TABLE}number-columns-repeated", 1))
            if cell.tag != f"{_TABLE}table-cell":
                continue
            text = self._text(cell)
            value = _value(attributes, text)
            formula = attributes.get(f"{_TABLE}formula", "")
            lacks_result = formula and not len(cell) and f"{_OFFICE}value-type" not in attributes
            if value == "" and not lacks_result:
                continue
            self._total += len(rows) * (end - start)
            check_cells(self._total)
            shown = _shown(value, text, attributes) if isinstance(value, float) else ""
            down = int(attributes.get(f"{_TABLE}number-rows-spanned", 1))
            across = int(attributes.get(f"{_TABLE}number-columns-spanned", 1))
            style = attributes.get(f"{_TABLE}style-name")
            runs = self._runs(cell) if self._looks else []
            for row in rows:
                for column in range(start, end):
                    self._cells[row, column] = value
                    if self._look(style).is_struck if style else column in self._struck_columns:
                        self._sheet.struck.add((row, column))
                    if runs:
                        self._sheet.set_runs((row, column), runs)
                    if shown:
                        self._sheet.shown[row, column] = shown
                    if lacks_result:
                        self._sheet.formulas[row, column] = formula.removeprefix("of:")
                    if down * across > 1:
                        merged = Range(row, column, row + down - 1, column + across - 1)
                        self._sheet.merged.append(merged)

    def _look(self, style: str | None) -> Look:
        return (self._looks or {}).get(style or "", _PLAIN)

    def _runs(self, cell: etree._Element) -> list[Run]:
        """The pieces of a cell's text, if any has a look of its own."""
        runs: list[Run] = []
        for paragraph in cell.iterfind(f"{_TEXT}p"):
            runs.append(("\n" * bool(runs) + (paragraph.text or ""), None))
            for child in paragraph:
                look = (self._looks or {}).get(child.get(f"{_TEXT}style-name", ""))
                runs += [(_paragraph(child), look), (child.tail or "", None)]
        return runs if any(look for _, look in runs) else []

    def _text(self, cell: etree._Element) -> str:
        lines = []
        for child in cell.iterchildren("{*}*"):
            if child.tag in (f"{_TEXT}p", f"{_TEXT}h"):
                lines.append(_paragraph(child))
            elif child.tag == f"{_OFFICE}annotation":
                self.book.has_comments = True
            elif ":drawing:" in child.tag:
                self.book.has_drawings = True
        return "\n".join(lines)


def _read_looks(content: etree._ElementTree) -> dict[str, Look]:
    looks = {}
    for style in content.iterfind(f"{_OFFICE}automatic-styles/{_STYLE}style"):
        for settings in style.iterfind(f"{_STYLE}text-properties"):
            line = settings.get(f"{_STYLE}text-line-through-style")
            line = line or settings.get(f"{_STYLE}text-line-through-type", "")
            place = settings.get(f"{_STYLE}text-position", "")
            shift = -1 if place.startswith(("sub", "-")) else int(place[:1] not in "0")
            if line or shift:
                looks[style.get(f"{_STYLE}name", "")] = Look(line not in ("", "none"), shift=shift)
    return looks


def _paragraph(element: etree._Element) -> str:
    if element.tag == f"{_TEXT}s":
        return " " * min(int(element.get(f"{_TEXT}c", 1)), 100)
    if element.tag in (f"{_TEXT}tab", f"{_TEXT}line-break"):
        return "\t" if element.tag == f"{_TEXT}tab" else "\n"
    if element.tag == f"{_TEXT}ruby-text":
        return ""
    return (element.text or "") + "".join(_paragraph(each) + (each.tail or "") for each in element)


def _value(attributes: dict[str, str], text: str) -> Value:
    try:
        match attributes.get(f"{_OFFICE}value-type"):
            case "float" | "currency" | "percentage" if not re.match(r"#[A-Z]|Err:", text):
                return float(attributes[f"{_OFFICE}value"])
            case "boolean":
                return attributes[f"{_OFFICE}boolean-value"] == "true"
            case "date":
                moment = datetime.fromisoformat(attributes[f"{_OFFICE}date-value"])
                return moment.date() if moment.time() == time() else moment.replace(tzinfo=None)
            case "time" if found := _DURATION.fullmatch(attributes[f"{_OFFICE}time-value"]):
                days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
                span = timedelta(days, round(seconds), minutes=minutes, hours=hours)
                if found[1]:
                    return -span
                return span if span.days else (datetime.min + span).time()
    except (KeyError, ValueError, OverflowError):  # the cell's text still says what is shown
        pass
    return text or attributes.get(f"{_OFFICE}string-value", "")


def _shown(value: float, text: str, attributes: dict[str, str]) -> str:
    """The number in full, with the currency or unit that the cell shows. "" if it shows none."""
    if attributes.get(f"{_OFFICE}value-type") == "percentage":
        return f"{plain_number(value * 100)}%"
    if _PLAIN_NUMBER.fullmatch(text):
        if re.fullmatch(r"0\d+", text):
            return text
        currency = attributes.get(f"{_OFFICE}currency")
        return f"{plain_number(value)} {currency}" if currency else ""
    if found := _SHOWN_NUMBER.fullmatch(text):
        digits = int(re.sub(r"\D", "", found[2]))
        decimals = len(re.split(r"\D", found[2])[-1])
        is_full = any(abs(abs(value) * 10**places - digits) <= 0.5001 for places in (0, decimals))
        if is_full and not found[3].startswith(("万", "亿")):  # 123456 is shown as 12.3456万
            signs = r"[-−()]" if value < 0 else r"\+"
            prefix, suffix = (re.sub(r"\s+", " ", re.sub(signs, "", found[n])) for n in (1, 3))
            sign = "-" if value < 0 else ""
            return f"{sign}{prefix.lstrip()}{plain_number(abs(value))}{suffix.rstrip()}"
    return text.strip()  # in thousands, or with marks between its digits
