"""Find the rows that may not be data: totals, empty rows, repeated headers and notes at the end."""

import re
from dataclasses import dataclass

from ....base.language import tr
from . import totals
from .column_types import ColumnTypes
from .columns import is_value, listed
from .raw_table import RawTable, among
from .sql_text import escaped, literal

LAST_ROWS = 12  # these may be notes below the table
LABEL_COLUMNS = 6  # a word such as "Total" is looked for in the first columns of text
MAX_SUSPECTS = 1000  # of more, only those are judged that look like a total

_REMARK = re.compile(r"(?i)[*#※]|(?:notes?|source)\b|备?注|说明|制表|.*[:：]|.{30}")


@dataclass(frozen=True)
class OtherRows:
    skipped: set[int]
    notes: list[str]
    suspects: list[totals.Suspect]  # their sums decide whether they are totals


def find_other_rows(raw: RawTable, types: ColumnTypes) -> OtherRows:
    rows = _unusual_rows(raw, types)
    empty = {at for at, cells in rows.items() if not any(cells)}
    names = [name.strip() for name in raw.header]
    headers = {at for at, cells in rows.items() if cells == names and sum(map(bool, cells)) > 1}
    remarks = {}
    start = max(raw.length - LAST_ROWS - len(empty), 1)
    for at, cells in reversed(raw.rows(f"rowid >= {start} AND NOT {among(empty)}").items()):
        if not _is_remark(cells, types):
            break
        remarks[at] = " ".join(filter(None, cells))
    skipped, end = empty | headers | remarks.keys(), raw.length
    while end - 1 in skipped or end - 1 in rows:
        end -= 1
    suspects = [totals.Suspect(at, x, at >= end) for at, x in rows.items() if at not in skipped]
    if len(suspects) > MAX_SUSPECTS:
        suspects = [each for each in suspects if totals.looks_like_total(each, len(names))]
    notes = []
    if empty:
        notes.append(tr("Skipped empty rows: {count}.", count=len(empty)))
    if headers:
        notes.append(tr("Skipped repeats of the header: {count}.", count=len(headers)))
    if remarks:
        notes.append(
            tr("Skipped below the table: {values}.", values=listed(reversed(remarks.values())))
        )
    return OtherRows(skipped, notes, suspects)


def _unusual_rows(raw: RawTable, types: ColumnTypes) -> dict[int, list[str]]:
    """Rows with a word such as "Total", with no words at all, or with the header's words."""
    name = next(filter(None, raw.header), "")
    first = f"coalesce({', '.join(raw.columns)}, '')"
    pattern = literal(rf"^\s*$|^{escaped(name)}$|{totals.LABEL}")
    kinds = [each.kind for each in types.readings]
    # A cast is much faster than a regular expression, and rules out nearly all rows.
    type = {"number": "DOUBLE", "date": "DATE"}.get(kinds[0])
    is_odd = f"try_cast(c0 AS {type}) IS NULL" if type and not is_value(name) else "true"
    tests = [f"CASE WHEN {is_odd} THEN regexp_matches({first}, {pattern}) END"]
    words = [at for at, kind in enumerate(kinds) if at and kind == "text"][:LABEL_COLUMNS]
    for at in words:
        values = raw.all_values(f"c{at}", types.examples[at])
        if values is None or any(re.search(totals.LABEL, each) for each in values):
            tests.append(f"regexp_matches(c{at}, {literal(totals.LABEL)})")
    # A row without labels stands out only where most rows have them.
    counts = [each.total() for each in types.examples]
    labels = [at for at, kind in enumerate(kinds) if kind != "number" and counts[at]] or [0]
    if max(counts[at] for at in labels) > max(counts) * 0.6:
        tests.append(f"coalesce({', '.join(f'c{at}' for at in labels)}) IS NULL")
    return raw.rows(" OR ".join(tests))


def _is_remark(cells: list[str], types: ColumnTypes) -> bool:
    """Whether a row at the end is a note on the table, such as "Source: …"."""
    filled = [at for at, cell in enumerate(cells) if cell]
    kinds = [x.kind for x, seen in zip(types.readings, types.examples, strict=True) if seen]
    if len(kinds) < 2 or set(kinds) == {"text"} or not filled or any(map(is_value, cells)):
        return False
    if len(filled) == 1 and types.readings[filled[0]].kind != "text":
        return True
    return len(filled) * 2 <= len(kinds) + 1 and bool(_REMARK.match(cells[filled[0]]))
