"""What a result's chart shows: its first column against the other columns of numbers."""

import math
from dataclasses import dataclass
from datetime import datetime

from ..base.language import current_language, tr
from .result_table import ShownTable

MAX_SERIES = 6
MAX_BARS = 120
MAX_POINTS = 2500  # drawing more would stall the window
MAX_LABELS = 120  # more never fit along an axis
MAX_VALUE = 1e100


@dataclass(frozen=True)
class Tick:
    place: float  # from 0 to 1 along its axis
    label: str


@dataclass(frozen=True)
class Chart:
    """All places run from 0 to 1, so that drawing needs only the size of the box."""

    kind: str
    names: list[str]  # of the series
    places: list[float]  # of the rows, across
    heights: list[list[float | None]]  # for each series, of each row
    zero: float
    across: list[Tick]
    up: list[Tick]
    note: str  # what is left out


def chart_of(table: ShownTable) -> Chart | None:
    kind = table.stored.chart
    columns = [at for at in range(1, len(table.names)) if table.is_number(at)]
    series = columns[:MAX_SERIES]
    if not kind or not series:
        return None
    rows = [*range(len(table.rows))][: (MAX_BARS if kind == "bar" else MAX_POINTS) // len(series)]
    xs = {row: x for row in rows if (x := _number(table, row, 0)) is not None}
    if kind != "bar" and len(set(xs.values())) > 1:
        rows = sorted(xs, key=xs.__getitem__)
        places, across = _scale_across(table, rows, xs)
    else:
        places = [(at + 0.5) / len(rows) for at in range(len(rows))]
        across = [
            Tick(places[at], _row_label(table, row))
            for at, row in enumerate(rows)
            if at % math.ceil(len(rows) / MAX_LABELS) == 0
        ]
    values = [[_number(table, row, column) for row in rows] for column in series]
    known = [value for column in values for value in column if value is not None]
    if not known:
        return None
    low, high, up = _scale(known + [0.0] * (kind == "bar"))  # a bar's length must be its value
    heights = [[None if x is None else (x - low) / (high - low) for x in each] for each in values]
    note = ""
    if len(rows) < table.stored.total_rows or len(series) < len(columns):
        note = tr(
            "The chart shows {rows:,} of {all_rows:,} rows, "
            "and {columns} of {all_columns} columns.",
            rows=len(rows),
            all_rows=table.stored.total_rows,
            columns=len(series),
            all_columns=len(columns),
        )
    names = [table.names[column] for column in series]
    return Chart(kind, names, places, heights, -low / (high - low), across, up, note)


def _scale_across(
    table: ShownTable, rows: list[int], xs: dict[int, float]
) -> tuple[list[float], list[Tick]]:
    low, high = xs[rows[0]], xs[rows[-1]]
    if table.stored.chart == "scatter" and table.is_number(0):
        low, high, ticks = _scale([low, high])
        return [(xs[row] - low) / (high - low) for row in rows], ticks
    places = [0.03 + 0.94 * (xs[row] - low) / (high - low) for row in rows]
    labelled = range(0, len(rows), math.ceil(len(rows) / MAX_LABELS))
    return places, [Tick(places[at], _row_label(table, rows[at])) for at in labelled]


def _row_label(table: ShownTable, row: int) -> str:
    text = table.rows[row][0] if table.is_number(0) else table.cell(row, 0)
    return " ".join(text[:80].split())


def _scale(values: list[float]) -> tuple[float, float, list[Tick]]:
    """Round ends that hold all values, and about four ticks."""
    low, high = min(values), max(values)
    if high - low <= max(abs(high) * 1e-9, 1 / MAX_VALUE):
        low, high = min(low, 0), max(high, 0 if low < -1 / MAX_VALUE else 2 / MAX_VALUE)
        high = 1 if high - low < 1e-90 else high
    power = 10 ** math.floor(math.log10((high - low) / 4))
    step = next(power * each for each in (1, 2, 5, 10, 20) if power * each >= (high - low) / 4)
    first, last = math.floor(low / step), math.ceil(high / step)
    largest = max(abs(first), abs(last)) * step
    ticks = [
        Tick((at - first) / (last - first), _short(at * step, largest))
        for at in range(first, last + 1)
    ]
    return first * step, last * step, ticks


def _short(value: float, largest: float) -> str:
    units = {1e8: "亿", 1e4: "万"} if current_language() == "zh" else {1e9: "B", 1e6: "M", 1e3: "k"}
    size = next((size for size in units if largest >= max(size, 1e4)), 1)
    return f"{value / size:.12g}{units.get(size, '') if value else ''}".replace("-", "−")


def _number(table: ShownTable, row: int, column: int) -> float | None:
    text, kind = table.rows[row][column], table.stored.columns[column].kind
    try:
        if kind == "date":
            return (datetime.fromisoformat(text) - datetime.min).total_seconds()
        value = float(text) if kind == "number" else math.nan
    except (ValueError, TypeError):
        return None
    return value if abs(value) < MAX_VALUE else None
