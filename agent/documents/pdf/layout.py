"""A page's spans as text: prose in reading order, and tables with a bar between their cells."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from .columns import split_columns
from .rows import Row, as_cells, as_rows, drawing_breaks
from .spans import SLANTED, WIDE, Span

MAX_ROW_DISTANCE = 4  # in a table, as parts of the font's size
PARAGRAPH_DISTANCE = 1.9

_LEADER = re.compile(r"(?: ?\.){6,} ?")  # the dots that lead to a page number

Band = tuple[float, float]  # the left and the right edge of a table's column


def page_text(spans: list[Span]) -> str:
    if _is_vertical(spans):
        pairs = pairwise([spans[0], *spans])
        return "".join(("" if _is_below(*pair) else "\n") + pair[1].text for pair in pairs).strip()
    blocks = []
    for direction, _ in Counter(span.direction for span in spans).most_common():
        turned = [span for span in spans if span.direction == direction]
        if direction == SLANTED:
            blocks.append("\n".join(span.text for span in turned))
        else:
            found = split_columns(as_rows(turned))
            blocks += ["\n".join(_lines([*map(_cells, rows)])) for rows in found if rows]
    return _LEADER.sub(" … ", "\n\n".join(blocks))


def _is_vertical(spans: list[Span]) -> bool:
    """Chinese and Japanese may run down the page. They are then drawn in reading order."""
    stacked = sum(
        len(one.characters) == 1 and bool(WIDE.match(one.text)) and _is_below(one, other)
        for one, other in pairwise(spans)
    )
    return stacked > max(3, sum(len(span.characters) for span in spans) / 2)


def _is_below(upper: Span, lower: Span) -> bool:
    return abs(upper.left - lower.left) < upper.size and 0 < lower.y - upper.y < 2 * upper.size


def _cells(row: Row) -> Row:
    """Text that is alone between two lines takes their whole width, however it is aligned."""
    cells = as_cells(row)
    if len(cells) == 1:
        return cells
    counts = Counter(cell.rule_before for cell in cells)
    return [
        replace(cell, left=cell.rule_before + 1, right=cell.rule_after - 1)
        if counts[cell.rule_before] == 1 and 2 < cell.rule_after - cell.rule_before < math.inf
        else cell
        for cell in cells
    ]


def _lines(rows: list[Row]) -> Iterator[str]:
    start = 0
    while start < len(rows):
        first = rows[start][0]
        if start and first.y - rows[start - 1][0].y > PARAGRAPH_DISTANCE * first.size:
            yield ""
        end, bands = _table_at(rows, start)
        if end - start > 1:
            yield from _table(rows[start:end], bands)
        else:
            yield " | ".join(cell.text for cell in rows[start])
        start = end


def _table_at(rows: list[Row], start: int) -> tuple[int, list[Band]]:
    """Where the table that starts at this row ends, and its columns."""
    bands = [(cell.left, cell.right) for cell in rows[start]]
    end, found = start + 1, bands
    latest = max(cell.order for cell in rows[start])
    # A wrapped cell that is centred in its row starts above its neighbours.
    if len(bands) == 1 and not (end < len(rows) and rows[end][0].order < latest):
        return end, bands
    for index in range(start + 1, len(rows)):
        row = rows[index]
        is_near = row[0].y - rows[index - 1][0].y < MAX_ROW_DISTANCE * row[0].size
        is_other = len(row) > 1 and _is_ruled(row) != _is_ruled(rows[start])
        if is_other or not is_near or not (wider := _with_row(bands, row)):
            break
        bands = wider
        if len(row) > 1 or row[0].order < latest or row[0].left > bands[0][1]:
            end, found = index + 1, bands
        latest = max(latest, *(cell.order for cell in row))
    return end, found


def _is_ruled(row: Row) -> bool:
    return any(math.isfinite(cell.rule_before) or math.isfinite(cell.rule_after) for cell in row)


def _with_row(bands: list[Band], row: Row) -> list[Band] | None:
    """The columns with this row in them, or None if it does not fit them."""
    wider, taken = list(bands), set[int]()
    for cell in row:
        hits = [i for i, band in enumerate(bands) if band[0] < cell.right and cell.left < band[1]]
        if len(hits) > 1 or taken.intersection(hits):
            return None
        taken.update(hits)
        if hits:
            left, right = bands[hits[0]]
            wider[hits[0]] = min(left, cell.left), max(right, cell.right)
        else:
            wider.append((cell.left, cell.right))
    return sorted(wider)


def _table(rows: list[Row], bands: list[Band]) -> Iterator[str]:
    """Empty cells are kept, so that an amount stays under its heading."""
    bands = _join_headings(rows, bands)
    groups = _drawn_together(rows)
    for group in groups:
        cells = _by_band([cell for row in group for cell in row], bands)
        is_wrapped = len(groups) > 1 and _is_one_row(cells, len(groups))
        for line in [cells] if is_wrapped else [_by_band(row, bands) for row in group]:
            text = " | ".join(_joined([span.text for span in cell]) for cell in line)
            yield text.strip()


def _by_band(spans: list[Span], bands: list[Band]) -> list[list[Span]]:
    cells: list[list[Span]] = [[] for _ in bands]
    for span in spans:
        cells[max(i for i, band in enumerate(bands) if band[0] <= span.left)].append(span)
    return cells


def _join_headings(rows: list[Row], bands: list[Band]) -> list[Band]:
    """A heading at the left of its column and numbers at the right of it do not overlap."""
    head = _by_band(rows[0], bands)
    body = _by_band([cell for row in rows[1:] for cell in row], bands)
    kinds = [(bool(above), bool(below)) for above, below in zip(head, body, strict=True)]
    joined, index = [], 0
    while index < len(bands):
        count = 2 if set(kinds[index : index + 2]) == {(True, False), (False, True)} else 1
        joined.append((bands[index][0], bands[index + count - 1][1]))
        index += count
    return joined


def _drawn_together(rows: list[Row]) -> list[list[Row]]:
    """Group the lines wherever all above were drawn before all below."""
    breaks = set(drawing_breaks(rows))
    groups = [[rows[0]]]
    for index, row in enumerate(rows[1:], 1):
        is_last_cell_wrapped = (
            len(row) == 1
            and row[0].order == groups[-1][-1][-1].order + 1
            and -1 < row[0].left - groups[-1][-1][-1].left < row[0].size
            and row[0].y - groups[-1][-1][-1].y < 1.5 * row[0].size
            and row[0].text[:1].islower()
        )
        if index in breaks and not is_last_cell_wrapped:
            groups.append([])
        groups[-1].append(row)
    return groups


def _is_one_row(cells: list[list[Span]], groups: int) -> bool:
    """Whether these lines are one row with wrapped cells, and not a table drawn by columns."""
    for cell in cells:
        is_drawn_whole = all(0 < b.order - a.order <= 2 for a, b in pairwise(cell))
        is_close = all(b.y - a.y < 1.7 * a.size for a, b in pairwise(cell))
        numbers = sum(not re.search(r"[^\W\d]", span.text) for span in cell)
        if not (is_drawn_whole and is_close) or numbers > 1:
            return False
    orders = [span.order for cell in cells for span in cell]
    return orders == sorted(orders) and (groups > 2 or any(len(cell) == 1 for cell in cells))


def _joined(lines: list[str]) -> str:
    pairs = pairwise(["", *lines])
    return "".join(
        line if not above or (WIDE.match(above[-1]) and WIDE.match(line)) else f" {line}"
        for above, line in pairs
    )
