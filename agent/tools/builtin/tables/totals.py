"""Find the rows that are not data: totals, subtotals, repeated headers and notes below a table.

A word such as "Total" only makes a row a suspect, since a company or a product can have that name.
The row's numbers, its place and its empty cells decide.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from ....base.language import tr
from .columns import Reading, is_value, listed
from .numbers import read_number

_CHINESE = "[合总總小共累] *[计計]|总和|汇总|合 *計"
_WORDS = r"(?:grand |sub[- ]?)?total(?:s|es|e)?|sum|(?:zwischen|gesamt)?summe|gesamt|итого|합계"
_AVERAGE = "average|mean|平均[值数]?"
LABEL = rf"(?i)\b(?:{_WORDS}|average|mean)\b|итого|합계|平均|{_CHINESE}"  # for DuckDB too
_WHOLE_LABEL = re.compile(rf"(?i)(?:{_WORDS}|{_AVERAGE}|(?:本[页月年])?(?:{_CHINESE})) *[:：]?")
_REMARK = re.compile(r"(?i)[*#※]|(?:notes?|source|备?注|说明|制表|数据来源)\b|.*[:：]|.{30}")

Sums = list[Decimal]  # for each column of numbers


@dataclass(frozen=True)
class Suspect:
    at: int
    cells: list[str]
    is_last: bool  # no row of data follows


def is_remark(cells: Sequence[str], kinds: Sequence[str]) -> bool:
    """Whether a row at the end is a note on the table, such as "Source: …"."""
    filled = [at for at, cell in enumerate(cells) if cell]
    if len(cells) < 2 or not filled or any(map(is_value, cells)):
        return False
    if len(filled) == 1 and kinds[filled[0]] != "text":
        return True
    is_sparse = len(filled) * 2 <= len(cells) and set(kinds) != {"text"}
    return is_sparse and bool(_REMARK.match(cells[filled[0]]))


def judge(
    suspects: Sequence[Suspect], blocks: Sequence[Sums], readings: Sequence[Reading]
) -> tuple[set[int], list[str]]:
    """The rows to skip, and notes on them.

    `blocks` has the sums of the rows before each suspect, back to the suspect before it, and last
    the sums of the rows after all suspects.
    """
    columns = [at for at, each in enumerate(readings) if each.kind == "number"]
    whole = _added(*blocks)
    running = [Decimal(0)] * len(columns)
    starts = [running]  # the running sums at the start, and at each total so far
    totals, different, kept = [], [], []
    for index, row in enumerate(suspects):
        running = _added(running, blocks[index])
        previous = suspects[index - 1].at if index else -1
        own = {
            place: number.value(readings[at].mark)
            for place, at in enumerate(columns)
            if (number := read_number(row.cells[at]))
        }
        spans = [
            [a - b for a, b in zip(running, x, strict=True)] for x in starts[:1] + starts[-50:]
        ]
        agreeing = max(_agreeing(own, sums) for sums in (*spans, whole, blocks[index + 1]))
        words = [cell for at, cell in enumerate(row.cells) if cell and not is_value(cell)]
        label = next((cell for cell in words if re.search(LABEL, cell)), "")
        others = [row.cells[at] for at, each in enumerate(readings) if each.kind != "number"]
        is_sparse = not all(others) or any(row.cells[at] == label for at in columns if label)
        is_named = bool(_WHOLE_LABEL.fullmatch(label))
        is_bare = len(words) <= 1 and not any(map(is_value, others))
        if label:
            # After a single row, an equal amount can be chance, and Total a company.
            is_plain = is_named and (label.lower() != "total" or row.at - previous > 2)
            adds_up = agreeing and (is_sparse or is_bare or is_plain or agreeing == len(own) > 1)
        else:  # without a label, every number has to be the sum of several rows
            adds_up = bool(own) and agreeing == len(own) and row.at > 1
        if adds_up or (is_named and is_bare and is_sparse):
            totals.append((row, label))
            starts.append(running)
            if own and not agreeing and not re.search(f"(?i){_AVERAGE}", label):
                different.append(label)
        elif is_named and is_bare and row.is_last and row.at > 1:
            totals.append((row, label))
            different += [label] * bool(own)
        else:
            mine = [own.get(place, Decimal(0)) for place in range(len(columns))]
            running, whole = _added(running, mine), _added(whole, mine)
            kept += [label] * bool(label and (is_named or (is_sparse and is_bare)))
    return {row.at for row, _ in totals}, _notes(totals, different, kept)


def _agreeing(own: Mapping[int, Decimal], sums: Sums) -> int:
    """How many of a row's numbers are these sums, when rounded as that number is."""
    return sum(
        bool(value) and abs(value - sums[place]) <= _rounding(value) for place, value in own.items()
    )


def _rounding(value: Decimal) -> Decimal:
    last_digit = Decimal(1).scaleb(min(int(value.as_tuple().exponent), 0))
    return max(last_digit / 2, abs(value) / 10**12)


def _added(*sums: Sums) -> Sums:
    return [sum(column, Decimal(0)) for column in zip(*sums, strict=True)]


def _notes(totals: list[tuple[Suspect, str]], different: list[str], kept: list[str]) -> list[str]:
    notes = []
    if totals:
        labels = listed(label or next(filter(None, row.cells)) for row, label in totals)
        notes.append(
            tr("Skipped total rows ({count}): {values}.", count=len(totals), values=labels)
        )
    if different:
        notes.append(
            tr(
                "The row {values} is not the sum of the rows. Check the file.",
                values=listed(different),
            )
        )
    if kept:
        notes.append(
            tr(
                "Rows with {values} were kept, since they are not the sum of other rows.",
                values=listed(kept),
            )
        )
    return notes
