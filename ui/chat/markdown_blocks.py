"""Cut Markdown into small pieces that can each be drawn alone.

A growing answer then only ever redraws its last piece, however long its paragraph, code or table.
"""

import re
from dataclasses import dataclass
from typing import Literal

TARGET_PIECE_CHARS = 700  # after this, a piece ends at the next good break
MAX_PIECE_CHARS = 3000  # after this, a piece ends wherever it is
MAX_COLUMNS = 40  # a wider table could not be read, and stays text

_FENCE = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,})\s*([^\s`]*)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ \t|:-]+\n")
_FORMULA_EDGE = re.compile(r"\$\$|\\\[|\\\]")


@dataclass(frozen=True)
class Fence:
    indent: int
    marker: str
    language: str


@dataclass(frozen=True)
class Table:
    start: str  # its head and first rows, which set the widths of the columns


@dataclass(frozen=True)
class Piece:
    kind: Literal["prose", "code", "table"]
    text: str
    end: int
    settled: bool  # no text that follows can change it
    within: Fence | Table | None = None
    closes: bool = True  # the next piece is not part of the same code or table


def next_piece(text: str, start: int, within: Fence | Table | None) -> Piece:
    """The piece that begins at `start`, inside the code or table that the last one left open."""
    lines = re.findall(r".*\n|.+", text[start : start + MAX_PIECE_CHARS])
    more = len(text) > start + MAX_PIECE_CHARS
    if isinstance(within, Fence):
        return _code(lines, start, within, more)
    if isinstance(within, Table):
        return _table(lines, start, within, more)
    if lines and (fence := _fence(lines[0])):
        return _code(lines[1:], start + len(lines[0]), fence, more)
    if _starts_table(lines, 0):
        return _table(lines, start, None, more)
    return _prose(lines, start, more)


def next_plain_piece(text: str, start: int) -> Piece:
    """Like `next_piece`, for text that is shown as it was typed."""
    part = text[start : start + MAX_PIECE_CHARS]
    more = len(text) > start + MAX_PIECE_CHARS
    if more:
        part = part[: part.rfind("\n") + 1] or part
    return Piece("prose", part.removesuffix("\n"), start + len(part), more)


def _fence(line: str) -> Fence | None:
    found = _FENCE.match(line) if line.endswith("\n") else None
    return Fence(len(found[1]), found[2], found[3]) if found else None


def _starts_table(lines: list[str], at: int) -> bool:
    has_head = at + 1 < len(lines) and 0 < lines[at].count("|") <= MAX_COLUMNS
    return has_head and bool(_TABLE_RULE.fullmatch(lines[at + 1]))


def _prose(lines: list[str], start: int, more: bool) -> Piece:
    size, in_formula = 0, False
    for at, line in enumerate(lines):
        after_gap = at > 0 and not lines[at - 1].strip()
        full = (
            size >= (TARGET_PIECE_CHARS if after_gap else 2 * TARGET_PIECE_CHARS) and not in_formula
        )
        ends = _fence(line) or _starts_table(lines, at) or (full and not line[0].isspace())
        if at and ends:
            return Piece("prose", "".join(lines[:at]), start + size, True)
        in_formula ^= len(_FORMULA_EDGE.findall(line)) % 2 == 1
        size += len(line)
    text = "".join(lines)
    if more:
        places = (text.rfind(mark) + len(mark) for mark in ("\n", "。", ". ", " "))
        text = text[: next((end for end in places if end > TARGET_PIECE_CHARS), len(text))]
    return Piece("prose", text, start + len(text), more)


def _code(lines: list[str], start: int, fence: Fence, more: bool) -> Piece:
    kept, end = list[str](), start
    for line in lines:
        whole, bare = line.endswith("\n"), line.strip()
        indent = len(line) - len(line.lstrip(" "))
        if more and not whole and kept:
            break
        end += len(line)
        closing = bare.startswith(fence.marker) and not bare.strip(fence.marker[0])
        if closing and indent < fence.indent + 4:
            return Piece("code", "".join(kept), end, whole or more, fence)
        kept.append(line[min(indent, fence.indent) :])
        if whole and end - start >= TARGET_PIECE_CHARS:
            return Piece("code", "".join(kept), end, True, fence, closes=False)
    return Piece("code", "".join(kept), end, more, fence, closes=False)


def _table(lines: list[str], start: int, table: Table | None, more: bool) -> Piece:
    taken, size, settled, closes = 0, 0, more, False
    least = 1 if table else 3
    for line in lines:
        whole = line.endswith("\n")
        if more and not whole and taken:
            closes = taken < least  # a row too long for any piece goes on as prose
            break
        if "|" not in line:
            settled = closes = whole or more
            if settled:
                break
        taken, size = taken + 1, size + len(line)
        if (
            whole
            and taken >= least
            and (size >= TARGET_PIECE_CHARS or taken >= (5 if table else 12))
        ):
            settled = True
            break
    text = "".join(lines[:taken])
    return Piece("table", text, start + size, settled, table or Table(text), closes)
