"""What calamine does not tell of an .xlsx sheet: formats, errors, hidden rows and formulas.

These are found with patterns, since visiting every element takes ten times as long as calamine
needs for all the values. In XML a `<` always starts a tag, so a cell's text cannot match.
"""

import html
import re
from collections.abc import Iterator, Sequence
from functools import cache

from .sheet import Position, Range, check_cells, column_letters, too_many_cells

MAX_COLUMNS = 16_384  # Excel's own limit
MAX_EMPTY_CELLS = 2_000_000  # calamine takes 32 bytes for each, all over a sheet's rectangle

_CELL = rb'<c r="([A-Z]+)(\d+)"'
_FORMULA = rb"<f(?:\s[^>]*?)?(?:/>|>([^<]*)</f>)\s*"
_VALUE = rb"[^>]*(?<!/)>\s*(?:<f[^>]*/>\s*|<f[^>]*>[^<]*</f>\s*)?<v[^>]*>\s*"
_NOT_A_NUMBER = rb"""(?![^>]*\st=["'](?!n["']))"""
_HIDDEN = rb"""\s(?:hidden=["'](?:1|true)|(?:ht|width)=["']0(?:\.0*)?["'])"""
_ADDRESS = re.compile(rb"""\sr\s*=\s*["']\$?([A-Za-z]*)\$?(\d+)["']""")


class SheetXml:
    def __init__(self, xml: bytes) -> None:
        if prefix := re.search(rb"<([\w.-]+:)worksheet\b", xml[:4096]):
            xml = xml.replace(b"<" + prefix[1], b"<").replace(b"</" + prefix[1], b"</")
        if re.search(rb'<c(?! r="[A-Z])[\s/>]|<row(?! r=")[\s/>]', xml):
            xml = _with_addresses(xml)
        self._xml = xml
        start, end = xml.find(b"<sheetData"), xml.rfind(b"</sheetData>")
        self._head, self._tail = xml[: max(start, 0)], xml[max(end, start, 0) :]

    def merged(self) -> list[Range]:
        pattern = rb"""<mergeCell\s[^>]*?ref=["']([A-Z]+)(\d+):([A-Z]+)(\d+)"""
        return [
            Range(*_position(left, top), *_position(right, bottom))
            for left, top, right, bottom in re.findall(pattern, self._tail)
        ]

    def hidden_rows(self) -> set[int]:
        return {int(row) - 1 for row in re.findall(rb'<row r="(\d+)"[^>]*?' + _HIDDEN, self._xml)}

    def hidden_columns(self) -> set[int]:
        hidden: set[int] = set()
        for tag in re.findall(rb"<col\s[^>]*", self._head):
            ends = dict(re.findall(rb"""\s(min|max)=["'](\d+)""", tag))
            if len(ends) == 2 and re.search(_HIDDEN, tag):
                hidden.update(range(int(ends[b"min"]) - 1, min(int(ends[b"max"]), MAX_COLUMNS)))
        return hidden

    def errors(self) -> dict[Position, str]:
        if not re.search(rb"""t=["']e["']""", self._xml):
            return {}
        pattern = _CELL + rb"""(?=[^>]*\st=["']e["'])""" + _VALUE + rb"([^<]+)"
        return {_position(c, r): text.decode() for c, r, text in re.findall(pattern, self._xml)}

    def long_integers(self) -> dict[Position, int]:
        """Exports write order numbers that have more digits than a float holds."""
        if not re.search(rb"<v>\d{16}", self._xml):
            return {}
        pattern = _CELL + _NOT_A_NUMBER + _VALUE + rb"(\d{16,40})<"
        return {_position(c, r): int(text) for c, r, text in re.findall(pattern, self._xml)}

    def numbers(
        self, styles: list[int], only_negative: bool = False
    ) -> Iterator[tuple[Position, int, float]]:
        """The position, the style and the value of each number that has one of these styles."""
        if not styles or (only_negative and b"<v>-" not in self._xml):
            return
        choices = b"|".join(b"%d" % style for style in styles)
        unstyled = rb"|(?![^>]*\ss=)" if 0 in styles else b""
        style = rb"""(?:(?=[^>]*\ss=["'](%b)["'])%b)""" % (choices, unstyled)
        sign = b"-" if only_negative else b"-?"
        number = rb"(%b(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*<" % sign
        for found in re.finditer(_CELL + style + _NOT_A_NUMBER + _VALUE + number, self._xml):
            yield _position(found[1], found[2]), int(found[3] or 0), float(found[4])

    def styled(self, styles: list[int]) -> set[Position]:
        """The cells that have one of these styles, and are not empty."""
        choices = b"|".join(b"%d" % style for style in styles)
        pattern = _CELL + rb"""[^>]*\ss=["'](?:%b)["'][^>]*(?<!/)>""" % choices
        return {_position(*each) for each in re.findall(pattern, self._xml)} if styles else set()

    def shared_strings(self) -> Iterator[tuple[Position, int]]:
        pattern = _CELL + rb"""(?=[^>]*\st=["']s["'])""" + _VALUE + rb"(\d+)"
        return ((_position(c, r), int(number)) for c, r, number in re.findall(pattern, self._xml))

    def inline_runs(self) -> Iterator[tuple[Position, bytes]]:
        """The texts in several looks that stand in the sheet itself."""
        if b"<rPr" in self._xml:
            pattern = _CELL + rb"[^>]*>\s*(<is>\s*<r>.*?</is>)"
            for column, row, text in re.findall(pattern, self._xml, re.DOTALL):
                yield _position(column, row), text

    def formulas_without_results(self) -> dict[Position, str]:
        if not re.search(rb"<f[\s>/]", self._xml):
            return {}
        cell = _CELL + rb"([^>]*)(?<!/)>\s*" + _FORMULA
        # Some programs save 0 for "not calculated", so one other result must show that they count.
        if re.search(cell + rb"(?:<v[^>/]*>(?!0?<)|<is>)", self._xml):
            cell += rb"(?=</c>|<v\s*/>|<v></v>)"
        return {
            _position(column, row): "=" + (html.unescape(formula.decode()) or "…")
            for column, row, attributes, formula in re.findall(cell, self._xml)
            if not re.search(rb"""\st=["']str""", attributes)  # its result is the empty text
        }

    def extent(self) -> tuple[Sequence[int], Sequence[int]]:
        """The rows and columns from A1 to the last cell. The declared size is often wrong."""
        columns = set(re.findall(rb'<c r="([A-Z]+)', self._xml))
        rows = re.findall(rb'<row r="(\d+)', self._xml)
        last = re.compile(_CELL).match(self._xml, max(self._xml.rfind(b'<c r="'), 0))
        height = max(map(int, [*rows, last[2] if last else b"0"]))
        return range(height), range(max(map(_column, columns), default=-1) + 1)

    def is_sparse(self, rows: Sequence[int], columns: Sequence[int]) -> bool:
        area = len(rows) * len(columns)
        return area > MAX_EMPTY_CELLS and area > MAX_EMPTY_CELLS + self._xml.count(b"</c>")

    def without_gaps(self) -> tuple[Sequence[int], Sequence[int], bytes]:
        """The rows and columns that are in use, and the sheet with these moved together."""
        xml = re.sub(rb"<c [^>]*/>", b"", self._xml)
        rows = sorted({int(row) - 1 for row in set(re.findall(rb'<c r="[A-Z]+(\d+)', xml))})
        columns = sorted(map(_column, set(re.findall(rb'<c r="([A-Z]+)', xml))))
        check_cells(len(rows) * len(columns))
        new_rows = {row + 1: index + 1 for index, row in enumerate(rows)}
        new_columns = {_letters(column): _letters(index) for index, column in enumerate(columns)}
        xml = re.sub(
            _CELL, lambda c: b'<c r="%b%d"' % (new_columns[c[1]], new_rows[int(c[2])]), xml
        )
        return rows, columns, xml


def _with_addresses(xml: bytes) -> bytes:
    """Give each row and cell its address as the first attribute. A file may leave it out."""
    row = column = 0

    def address(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        rest = tag[2]
        if given := rest and _ADDRESS.search(rest):
            rest = rest[: given.start()] + rest[given.end() :]
        if tag[1] == b"row":
            row, column = int(given[2]) if given else row + 1, -1
            return b'<row r="%d"%b' % (row, rest)
        row, column = (int(given[2]), _column(given[1].upper())) if given else (row, column + 1)
        if column >= MAX_COLUMNS:
            raise too_many_cells()
        return b'<c r="%b%d"%b' % (_letters(column), row, rest)

    return re.sub(rb"<(c|row)(?=[\s/>])([^>]*)", address, xml)


def _position(column: bytes, row: bytes) -> Position:
    return int(row) - 1, _column(column)


@cache
def _column(letters: bytes) -> int:
    if len(letters) > 3:
        raise too_many_cells()
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1


@cache
def _letters(column: int) -> bytes:
    return column_letters(column).encode()
