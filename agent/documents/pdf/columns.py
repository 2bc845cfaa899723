"""Find columns of prose, which are read one after the other and not line by line."""

import re
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from .rows import Row, as_cells, as_rows, drawing_breaks
from .spans import RIGHT_TO_LEFT, WIDE, Span

MIN_LINES = 3
MIN_GUTTER = 0.7  # as parts of the font's size, like the next two
MIN_COLUMN_WIDTH = 7
MAX_BLANK_HEIGHT = 3.5  # across all columns; a larger gap ends them
MAX_DEPTH = 6


def split_columns(rows: list[Row], depth: int = 0) -> Iterator[list[Row]]:
    """The page's blocks of rows, in reading order."""
    start = index = 0
    tried: dict[int, int] = {}  # for a gutter's place, the row down to which it was no column's
    while index < len(rows) and depth < MAX_DEPTH:
        for x in _gutters(rows, index):
            if tried.get(round(x / 10), 0) > index:
                continue
            top, end = _reach(rows, start, index, x)
            spans = [span for row in rows[top:end] for span in row]
            sides = [s for s in spans if s.left < x], [s for s in spans if s.left >= x]
            if not _are_columns(*sides):
                tried[round(x / 10)] = end
                continue
            yield rows[start:top]
            is_reversed = sum(bool(RIGHT_TO_LEFT.match(s.text)) for s in spans) > len(spans) / 2
            for side in reversed(sides) if is_reversed else sides:
                yield from split_columns(as_rows(side), depth + 1)
            start, index = end, end - 1
            break
        index += 1
    yield rows[start:]


def _gutters(rows: list[Row], index: int) -> Iterator[float]:
    """Places just left of where a column may start. Two columns need not share baselines."""
    spans = sorted((span for row in rows[index : index + 2] for span in row), key=lambda s: s.left)
    reach = spans[0].right
    for span in spans[1:]:
        is_wide = span.right - span.left > MIN_COLUMN_WIDTH * span.size
        if is_wide and span.left - reach > MIN_GUTTER * span.size:
            yield span.left - MIN_GUTTER * span.size / 2
        reach = max(reach, span.right)


def _reach(rows: list[Row], first: int, index: int, x: float) -> tuple[int, int]:
    """The rows around this one that nothing crosses at `x`."""

    def is_open(row: int, upper: int) -> bool:
        above, below = rows[upper][0], rows[upper + 1][0]
        is_near = below.y - above.y < MAX_BLANK_HEIGHT * max(above.size, below.size)
        return is_near and not any(span.left < x < span.right for span in rows[row])

    top, end = index, index + 1
    while top > first and is_open(top - 1, top - 1):
        top -= 1
    while end < len(rows) and is_open(end, end - 1):
        end += 1
    # A running head or a footer stands apart.
    if top == 0 and end > 2 and _is_apart(rows[0], rows[1], rows[1:3]):
        top += 1
    if end == len(rows) and end - top > 2 and _is_apart(rows[-2], rows[-1], rows[-3:-1]):
        end -= 1
    if not top <= index < end:
        return index, index + 1
    # Columns that were drawn one after the other end where the drawing went on below both.
    breaks = [top, *(top + each for each in drawing_breaks(rows[top:end])), end]
    for upper, lower in pairwise(breaks):
        if lower - upper >= MIN_LINES and upper <= index + 1 and lower > index:
            while lower < end and rows[lower][0].left > x:  # the last column is the longest
                lower += 1
            return upper, lower
    return _without_tables(rows, top, end, index, x)


def _without_tables(rows: list[Row], top: int, end: int, index: int, x: float) -> tuple[int, int]:
    """Leave out a table that stands above or below the columns, behind a blank line."""
    if end - top < MIN_LINES:
        return top, end
    distances = {row: rows[row][0].y - rows[row - 1][0].y for row in range(top + 1, end)}
    usual = sorted(distances.values())[len(distances) // 4]
    gaps = [row for row, gap in distances.items() if gap > 1.4 * max(usual, rows[row][0].size)]

    for upper, lower in pairwise([top, *gaps, end]):
        left = [[span for span in row if span.left < x] for row in rows[upper:lower]]
        if sum(len(as_cells(row)) > 1 for row in left if row) < 0.4 * len(left):
            continue
        if lower <= index:
            top = lower
        elif upper > index:
            end = upper
            break
        else:
            return upper, lower
    # A line that stands alone under the left column follows both.
    if end - 1 in gaps and end - 1 > index and rows[end - 1][-1].left < x:
        end -= 1
    return top, end


def _is_apart(upper: Row, lower: Row, usual: list[Row]) -> bool:
    return lower[0].y - upper[0].y > max(1.5 * (usual[1][0].y - usual[0][0].y), 2 * upper[0].size)


def _are_columns(left: list[Span], right: list[Span]) -> bool:
    if min(len(left), len(right)) < MIN_LINES - 1:
        return False
    left_rows, right_rows = ([as_cells(row) for row in as_rows(side)] for side in (left, right))
    # Of three columns, the first is split off first.
    edge = min(span.left for span in right)
    next_lines = [row[0] for row in right_rows if row[0].left < edge + 4 * row[0].size]
    lines = [row[0] for row in left_rows if len(row) == 1]
    is_left_prose = len(lines) > 0.6 * len(left_rows) and _is_prose(lines)
    is_right_prose = _is_prose(next_lines)
    drawn = sorted([(s.order, 0) for s in left] + [(s.order, 1) for s in right])
    crossings = sum(one[1] != other[1] for one, other in pairwise(drawn))
    shorter = min(len(left_rows), len(right_rows))
    if crossings > max(2, shorter / 8):  # line by line, or else cell by cell as in a table
        return is_left_prose and is_right_prose and crossings >= 1.5 * shorter
    if is_left_prose and is_right_prose:
        return True
    # Each side was drawn whole. It may be a sidebar, or the first column of a table.
    baselines = {round(span.y) for span in left}
    aligned = sum(round(row[0].y) in baselines for row in right_rows)
    is_long = shorter >= 4 * MIN_LINES
    has_prose = is_left_prose or is_right_prose
    if has_prose and aligned < 0.5 * shorter:
        return True
    return is_long and _is_text(lines) and _is_text(next_lines)


def _is_text(lines: list[Span]) -> bool:
    return bool(lines) and median((s.right - s.left) / s.size for s in lines) > 2 * MIN_COLUMN_WIDTH


def _is_prose(lines: list[Span]) -> bool:
    """Whether lines fill their width and sentences run on from one to the next."""
    if len(lines) < MIN_LINES - 1:
        return False
    start = min(line.left for line in lines)
    width = sorted(line.right - start for line in lines)[len(lines) * 9 // 10]
    if width < MIN_COLUMN_WIDTH * median(line.size for line in lines):
        return False
    texts = [line.text for line in lines]
    runs_on = 0
    for line, (text, following) in zip(lines, pairwise(texts), strict=False):
        if WIDE.search(text) or not any(c.islower() or c.isupper() for c in following):
            is_full = line.right - start > width - 2.5 * line.size
            runs_on += is_full and sum(map(str.isalpha, text)) > 0.6 * len(text)
        else:
            is_full = line.right - start > 0.65 * width and text.count(" ") >= 2
            runs_on += is_full and (following[0].islower() or text[-1] in ",-")
    is_capitalised = sum(text[:1].isupper() for text in texts) > 0.8 * len(texts)
    has_sentences = any(re.search(r"[^\W\d][.,;!?](\s|$)|[。，、！？؟،।]", text) for text in texts)
    return runs_on >= 0.35 * (len(lines) - 1) and has_sentences and not is_capitalised
