"""Find a table's header among its first rows, and name the columns."""

import itertools
import re
import unicodedata
from collections.abc import Container, Sequence
from dataclasses import dataclass

from ....base.language import tr
from .columns import is_missing, is_value, listed
from .dates import date_formats
from .numbers import EXACT, UNIT, read_number

SEARCHED_ROWS = 60

Row = Sequence[str]
_UNIT = re.compile(rf"[(\[（].*[)\]）]|(?:in )?[万亿千]?(?:{UNIT})(?:/\w+)?")


@dataclass(frozen=True)
class Header:
    names: list[str]  # "" for a column without a name
    start: int  # the index of the first row of data
    notes: list[str]


def find_header(rows: Sequence[Row]) -> Header:
    """`rows` are the first rows of a table. At least one of them is not empty."""
    width = max(map(len, rows))
    grid = {
        at: [cell.strip() for cell in row] + [""] * (width - len(row))
        for at, row in enumerate(rows)
        if any(cell.strip() for cell in row)
    }
    indexes, filled = [*grid], [*grid.values()]
    at = _header_index(filled)
    names, above, below = filled[at], filled[:at], filled[at + 1 :]
    notes = []
    if _is_data(names, below):
        notes.append(tr("It has no header row, so its columns are numbered."))
        return Header([""] * width, indexes[at], _skipped(above) + notes)
    if len(below) > 1 and _is_second_header(names, below[0], below[1:]):
        at += 1
        names, above, below = filled[at], filled[:at], filled[at + 1 :]
    if above and (joined := _joined(above[-1], names)) != names:
        names, above = joined, above[:-1]
        notes.append(tr("Two header rows were joined."))
    if len(below) > 1 and _is_units(below[0], below[1:]):
        at += 1
        units = [
            f"{name} {unit}"
            for name, unit in zip(names, below[0], strict=True)
            if _UNIT.fullmatch(unit)
        ]
        notes.append(tr("Skipped a row of units: {values}.", values=listed(units)))
    return Header(names, indexes[at] + 1, _skipped(above) + notes)


def unique_names(names: Sequence[str]) -> list[str]:
    """Names for SQL, which ignores letter case."""
    taken: dict[str, str] = {}
    for number, written in enumerate(names, 1):
        name = unicodedata.normalize("NFC", " ".join(written.removeprefix(EXACT).split()))
        name = free_name(name or f"column{number}", taken)
        taken[name.lower()] = name
    return [*taken.values()]


def free_name(name: str, taken: Container[str]) -> str:
    """`taken` holds names in lower case."""
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    return next(x for x in itertools.chain([name], numbered) if x.lower() not in taken)


def _count(row: Row) -> int:
    return sum(map(bool, row))


def _header_index(rows: list[list[str]]) -> int:
    """The first row that is about as full as the table, and is no title or "Exported: …" line."""
    counts = sorted(map(_count, rows))
    usual = max(counts[len(counts) * 3 // 4], min(counts[-1], 2) if counts[-2:] != [1, 2] else 1)
    wide = [at for at, row in enumerate(rows) if _count(row) * 2 > usual]
    for at, following in itertools.pairwise(wide):
        row, first = rows[at], next(filter(None, rows[at]))
        is_remark = first.endswith((":", "：")) or re.match(r"# .*:|.+[:：] ?\S", first)
        is_narrow = _count(row) < _count(rows[following])
        later = (x for x in wide if x > at and _count(rows[x]) >= max(usual, _count(row)))
        has_words_below = any(not any(map(is_value, rows[x])) for x in itertools.islice(later, 8))
        has_values = any(any(map(is_value, x)) for x in rows[following:])
        is_detail = is_remark or (_count(row) < usual and any(map(is_value, row)))
        if not (is_detail and has_words_below and (has_values or is_narrow)):
            return at
    return wide[-1] if wide else 0


def _value_columns(rows: list[list[str]]) -> list[int]:
    """The columns that mostly hold numbers or dates."""
    columns = (
        [cell for cell in column if not is_missing(cell)] for column in zip(*rows, strict=True)
    )
    return [at for at, cells in enumerate(columns) if sum(map(is_value, cells)) * 2 > len(cells)]


def _is_data(row: Row, below: list[list[str]]) -> bool:
    """Whether the first row looks like the others. Years and 1, 2, 3 can be names of columns."""
    columns = _value_columns(below)
    if not columns or not all(is_value(row[at]) for at in columns):
        return False
    if any(date_formats(row[at]) and read_number(below[0][at]) for at in columns):
        return False
    cells = [row[at] for at in columns]
    if not all(cell.isascii() and cell.isdigit() for cell in cells):
        return True
    numbers = [*map(int, cells)]
    is_counting = len(numbers) > 2 and numbers == [*range(numbers[0], numbers[0] + len(numbers))]
    return not is_counting and not all(1900 <= number <= 2100 for number in numbers)


def _is_second_header(upper: Row, lower: Row, below: list[list[str]]) -> bool:
    has_groups = len(set(filter(None, upper))) < max(_count(upper), *map(_count, below))
    columns = _value_columns(below)
    words = [at for at in columns if not is_missing(lower[at]) and not _is_amount(lower[at])]
    is_named = len(words) * 2 > len(columns) and not any(map(_is_amount, lower))
    return has_groups and is_named and not _is_units(lower, below)


def _is_amount(cell: str) -> bool:
    return is_value(cell) and not re.fullmatch("(19|20)[0-9][0-9]", cell)


def _is_units(row: Row, below: list[list[str]]) -> bool:
    units = [at for at, cell in enumerate(row) if not is_missing(cell)]
    is_over_values = bool(set(units) & set(_value_columns(below)))
    return is_over_values and all(_UNIT.fullmatch(row[at]) for at in units)


def _joined(upper: Row, lower: list[str]) -> list[str]:
    """A name from the upper row is used only where the lower one is missing or repeated."""
    repeats = {name for name in lower if name and lower.count(name) > 1}
    is_title = _count(upper) == 1 and bool(upper[0]) and bool(lower[0])
    if is_title or any(":" in cell or "：" in cell for cell in upper):
        return lower
    groups = [next(filter(None, reversed(upper[: at + 1])), "") for at in range(len(upper))]
    return [
        f"{group} {name}".strip() if name in repeats and group != name else name or own
        for own, group, name in zip(upper, groups, lower, strict=True)
    ]


def _skipped(rows: list[list[str]]) -> list[str]:
    texts = [" ".join(dict.fromkeys(filter(None, row))) for row in rows]
    return [tr("Skipped above the header: {values}.", values=listed(texts))] if texts else []
