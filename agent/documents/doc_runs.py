"""The runs of text in a Word 97-2003 file, each with its look. [MS-DOC] describes the format."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from .looks import Look, shift_of

Properties = dict[int, int]  # by the property's code

# Where the file's header gives the place and the length of each table.
_STYLES, _RUNS, _PARAGRAPHS, _FONTS, _PIECES = 0xA2, 0xFA, 0x102, 0x112, 0x1A2
DELETED, INSERTED, SYMBOL, DATA_OFFSET = 0x0800, 0x0801, 0x6A09, 0x6A03
_STRIKE, _DOUBLE_STRIKE, _HIDDEN, _SCRIPT, _POSITION = 0x0837, 0x2A53, 0x083C, 0x2A48, 0x4845
_STYLE, _FONT = 0x4A30, 0x4A4F
_VALUE_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)  # by the top bits of the code; 0 means that a byte tells
_AS_STYLE, _AGAINST_STYLE = 0x80, 0x81
_PAGE_BYTES = 512


@dataclass(frozen=True)
class Run:
    position: int  # in characters, from the start of the text
    offset: int  # in bytes, in the stream
    width: int  # bytes for each character
    text: str  # one character for each UTF-16 unit, so that positions hold
    look: Look
    properties: Properties


class Runs:
    def __init__(self, stream: bytes, tables: bytes) -> None:
        self._stream, self._tables = stream, tables
        self._styles = dict(self._read_styles())
        self._fonts = dict(enumerate(self._read_fonts()))

    def __iter__(self) -> Iterator[Run]:
        runs, paragraphs = dict(self._pages(_RUNS)), dict(self._pages(_PARAGRAPHS))
        run_ends, paragraph_ends = sorted(runs), sorted(paragraphs)
        ends = sorted({*runs, *paragraphs})
        for position, first, last, width in self._pieces():
            inside = ends[bisect_right(ends, first) : bisect_right(ends, last - 1)]
            for start, end in pairwise([first, *inside, last]):
                own = _properties(_covering(runs, run_ends, start))
                style = _number(_covering(paragraphs, paragraph_ends, start), 0, 2)
                data = self._stream[start:end]
                text = data.decode("cp1252", "replace") if width == 1 else _units(data)
                at = position + (start - first) // width
                yield Run(at, start, width, text, self._look(style, own), own)

    def _look(self, paragraph_style: int, own: Properties) -> Look:
        found: Properties = {}
        for layer in (*self._chain(paragraph_style), *self._chain(own.get(_STYLE, -1)), own):
            for code, value in layer.items():
                if code in (_STRIKE, _DOUBLE_STRIKE, _HIDDEN) and value >= _AS_STYLE:
                    value = found.get(code, 0) ^ (value == _AGAINST_STYLE)
                found[code] = value
        half_points = (found.get(_POSITION, 0) + 0x8000) % 0x10000 - 0x8000
        return Look(
            is_struck=bool(found.get(_STRIKE) or found.get(_DOUBLE_STRIKE)),
            is_hidden=bool(found.get(_HIDDEN)),
            shift={1: 1, 2: -1}.get(found.get(_SCRIPT, 0)) or shift_of(half_points / 2),
            font=self._fonts.get(found.get(SYMBOL, found.get(_FONT, -1)) % 0x10000, ""),
        )

    def _chain(self, style: int) -> list[Properties]:
        chain: dict[int, Properties] = {}
        while style in self._styles and style not in chain:
            base, chain[style] = self._styles[style]
            style = base
        return list(reversed(chain.values()))

    def _table(self, entry: int) -> bytes:
        start, length = struct.unpack_from("<II", self._stream, entry)
        return self._tables[start : start + length]

    def _pieces(self) -> Iterator[tuple[int, int, int, int]]:
        """The text is kept in pieces: the position, first byte, end and width of each."""
        table = self._table(_PIECES)
        while table[0] == 1:
            table = table[3 + _number(table, 1, 2) :]
        count = (_number(table, 1) - 4) // 12
        positions = struct.unpack_from(f"<{count + 1}I", table, 5)
        for index, (start, end) in enumerate(pairwise(positions)):
            is_narrow, offset = divmod(_number(table, 11 + 4 * count + 8 * index), 2**30)
            offset, width = (offset // 2, 1) if is_narrow else (offset, 2)
            yield start, offset, offset + (end - start) * width, width

    def _pages(self, entry: int) -> Iterator[tuple[int, bytes]]:
        """The end of each run or paragraph in the stream, with its properties."""
        table = self._table(entry)
        for index in range(len(table) // 8 * 4 + 4, len(table), 4):
            offset = _number(table, index) * _PAGE_BYTES
            page = self._stream[offset : offset + _PAGE_BYTES]
            count = page[-1]
            for each in range(count):
                start = 2 * page[4 * count + 4 + each * (1 if entry == _RUNS else 13)]
                if entry == _RUNS:
                    properties = page[start + 1 : start + 1 + page[start]]
                else:  # only its style, which follows a length of one or two bytes
                    properties = page[start + (1 if page[start] else 2) :][:2]
                yield _number(page, 4 * each + 4), properties if start else b""

    def _read_styles(self) -> Iterator[tuple[int, tuple[int, Properties]]]:
        table = self._table(_STYLES)
        offset, count, header = struct.unpack_from("<3H", table)
        offset += 2
        for index in range(count):
            style = table[offset + 2 : offset + 2 + _number(table, offset, 2)]
            offset += 2 + len(style)
            base, kind = divmod(_number(style, 2, 2), 16)
            start = header + 4 + 2 * _number(style, header, 2)  # after its name
            if kind == 1:  # a paragraph's own properties come first
                start += 2 + (length := _number(style, start, 2)) + length % 2
            if kind in (1, 2):
                yield index, (base, _properties(style[start + 2 :][: _number(style, start, 2)]))

    def _read_fonts(self) -> Iterator[str]:
        table = self._table(_FONTS)[4:]
        while table:
            yield _units(table[40 : 1 + table[0]]).partition("\0")[0]
            table = table[1 + table[0] :]


def _covering(values: dict[int, bytes], ends: list[int], offset: int) -> bytes:
    index = bisect_right(ends, offset)
    return values[ends[index]] if index < len(ends) else b""


def _properties(data: bytes) -> Properties:
    found, offset = {}, 0
    while offset + 2 < len(data):
        code = _number(data, offset, 2)
        size = _VALUE_BYTES[code >> 13] or 1 + data[offset + 2]
        found[code] = _number(data, offset + 2, size)
        offset += 2 + size
    return found


def _number(data: bytes, offset: int, size: int = 4) -> int:
    return int.from_bytes(data[offset : offset + size], "little")


def _units(data: bytes) -> str:
    return "".join(map(chr, struct.unpack_from(f"<{len(data) // 2}H", data)))
