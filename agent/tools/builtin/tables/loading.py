"""Load a grid of text into DuckDB as a table with types, and say what was skipped or converted."""

import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import duckdb

from ....base.language import tr
from ....base.text import one_line
from ....documents.limits import Unreadable
from ....documents.table_records import Column, TableInfo
from . import totals
from .column_types import ColumnTypes
from .columns import is_missing, listed, text_sql
from .grids import MAX_COLUMNS, Grid
from .header import free_name, unique_names
from .numbers import EXACT
from .other_rows import OtherRows, find_other_rows
from .raw_table import RawTable
from .sql_text import literal, quoted

MAX_EXAMPLES = 6


@dataclass(frozen=True)
class Note:
    text: str
    column: str = ""  # if set, the note matters only to a query that uses this column


@dataclass(frozen=True)
class Table:
    info: TableInfo
    other_names: list[str]
    notes: list[Note]


def load(connection: duckdb.DuckDBPyConnection, grid: Grid, scratch: Path) -> Table:
    """Rows that may be totals are left out at first. If some are data, the table is made again."""
    if len(grid.header.names) > MAX_COLUMNS:
        raise Unreadable(
            tr("It has over {limit:,} columns. Split it into parts.", limit=MAX_COLUMNS)
        )
    raw = RawTable(connection, grid, scratch / "rows.csv")
    names, name = unique_names(raw.header), grid.names[0]
    types = ColumnTypes(raw, names, grid.separator)
    others = OtherRows(set(), [], []) if grid.is_database else find_other_rows(raw, types)
    notes = grid.header.notes + grid.notes + raw.notes + others.notes
    if left_out := others.skipped | {each.at for each in others.suspects}:
        raw.leave_out(left_out)
        types = ColumnTypes(raw, names, grid.separator)
    info, column_notes = _create(raw, types, name, names)
    if others.suspects:
        amounts = [x for x, y in zip(names, types.readings, strict=True) if y.kind == "number"]
        blocks = _block_sums(raw, name, amounts, others.suspects, sorted(left_out))
        found, more = totals.judge(others.suspects, blocks, types.readings, types.examples)
        notes += more
        if len(found) < len(others.suspects):
            raw.leave_out(others.skipped | found)
            info, column_notes = _create(raw, ColumnTypes(raw, names, grid.separator), name, names)
    if not grid.is_database:
        notes += _check_last_row(raw, info) + _second_table(raw, types)
    raw.drop()
    return Table(info, grid.names[1:], [*map(Note, notes), *column_notes])


def _create(
    raw: RawTable, types: ColumnTypes, table: str, names: list[str]
) -> tuple[TableInfo, list[Note]]:
    types.check()
    selected: dict[Column, str] = {}
    notes: list[Note] = []
    for at, (name, reading) in enumerate(zip(names, types.readings, strict=True)):
        if at and not raw.header[at] and not types.examples[at]:
            continue
        values = _labels(types.examples[at]) if reading.kind == "text" else []
        examples = tuple(one_line(each, 40) for each in values[:MAX_EXAMPLES])
        selected[Column(name, reading.kind, examples)] = types.value_sql(at)
        texts = reading.notes + _several_spellings(name, values)
        if lost := types.lost_values(at):
            texts.append(
                tr(
                    "{column}: cells that could not be read count as empty ({count}): {values}.",
                    column=name,
                    count=lost.total(),
                    values=listed(lost),
                )
            )
        if not all(map(is_missing, lost)):
            beside = free_name(f"{name}_text", {each.lower() for each in names})
            sql = f"CASE WHEN {types.value_sql(at)} IS NULL THEN {text_sql(f'c{at}')} END"
            selected[Column(beside)] = sql
            texts[-1] += " " + tr("They are in the column {column}.", column=beside)
        notes += (Note(text, name) for text in texts)
    header = ", ".join(quoted(column.name) for column in selected)
    [(count,)] = raw.run(
        f"CREATE OR REPLACE TABLE memory.main.{quoted(table)} ({header}) AS "
        f"SELECT {', '.join(selected.values())} FROM {raw.data}"
    )
    return TableInfo(table, tuple(selected), count), notes


def _check_last_row(raw: RawTable, info: TableInfo) -> list[str]:
    amounts = [quoted(each.name) for each in info.columns if each.kind == "number"]
    if not amounts or info.rows < 3:
        return []
    table = f"memory.main.{quoted(info.name)}"
    [sums] = raw.run(f"SELECT {', '.join(f'sum({x})' for x in amounts)} FROM {table}")
    [last] = raw.run(f"FROM {table} LIMIT 1 OFFSET {info.rows - 1}")
    own = [x for x, column in zip(last, info.columns, strict=True) if column.kind == "number"]
    whole = totals.Block(info.rows, [Decimal(str(x or 0)) for x in sums])
    cells = ["" if x is None else str(x) for x in last]
    return totals.note_on_last_row(cells, [Decimal(str(x or 0)) for x in own], whole)


def _second_table(raw: RawTable, types: ColumnTypes) -> list[str]:
    """Its signs are the header's word among numbers, or a repeated name after an empty column."""
    names = [name.casefold() for name in raw.header]
    is_below = any(
        reading.kind != "text" and name in map(str.casefold, reading.odd)
        for name, reading in zip(names, types.readings, strict=True)
    )
    is_beside = any(
        not name and not types.examples[at] and set(names[:at]) & set(names[at:]) - {""}
        for at, name in enumerate(names)
    )
    note = tr(
        "It seems to hold several tables, which were read as one, so a sum may be wrong. "
        "Put each table on a sheet of its own."
    )
    return [note] * bool(is_below or is_beside)


def _labels(examples: Iterable[str]) -> list[str]:
    tidy = (unicodedata.normalize("NFC", each.removeprefix(EXACT).strip()) for each in examples)
    return [*dict.fromkeys(filter(None, tidy))]


def _several_spellings(name: str, values: list[str]) -> list[str]:
    """Warn of a label that GROUP BY would count in several groups."""
    spellings = defaultdict(list)
    for value in values:
        spellings[unicodedata.normalize("NFKC", value).casefold().rstrip(".。")].append(value)
    if same := next((each for key, each in spellings.items() if key and len(each) > 1), None):
        return [
            tr("{column}: {values} count as different values.", column=name, values=listed(same))
        ]
    return []


def _block_sums(
    raw: RawTable,
    table: str,
    amounts: list[str],
    suspects: list[totals.Suspect],
    left_out: list[int],
) -> list[totals.Block]:
    """The rows of the new table before each suspect, back to the one before, and then the rest."""
    starts = [0, *(each.at - bisect_left(left_out, each.at) for each in suspects)]
    # Of blocks with the same start, all but the last are empty.
    bounds = {start: number for number, start in enumerate(starts)}
    columns = [f"a{at}" for at in range(len(amounts))]
    fields = ", ".join(
        [
            "row_number() OVER () - 1 AS place",
            *map("{} AS {}".format, map(quoted, amounts), columns),
        ]
    )
    rows = f"(SELECT {fields} FROM memory.main.{quoted(table)})"
    if len(bounds) > 20:
        listing = f"unnest({literal(str([*bounds]))}::BIGINT[])"
        rows += f" ASOF JOIN {listing} bounds(start) ON place >= start"
        start = "start"
    else:
        start = f"CASE {' '.join(f'WHEN place >= {at} THEN {at}' for at in reversed(bounds))} END"
    sums = ", ".join([start, "count(*)", *(f"sum({column})" for column in columns)])
    blocks = [totals.Block(0, [Decimal(0)] * len(amounts))] * len(starts)
    for first, count, *values in raw.run(f"SELECT {sums} FROM {rows} GROUP BY 1"):
        blocks[bounds[first]] = totals.Block(count, [Decimal(str(x or 0)) for x in values])
    return blocks
