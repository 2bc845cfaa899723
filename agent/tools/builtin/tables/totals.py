"""Decide which rows are totals and subtotals, so that nothing is counted twice.

A word such as "Total" only makes a row a suspect, since a company or a product can have that name.
The row's numbers, its place and its empty cells decide.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from ....base.language import tr
from .columns import Reading, is_value, listed
from .numbers import read_number

MAX_SUBTOTALS = 50  # that a total of a part of the table can span

_CJK = "[合总總小共累][ \u3000]*[计計]|总和|汇总|[総總总]額|总额|総計|합계|총계|итого|всего"
_WORDS = r"(?:grand |sub[- ]?)?total(?:s|es|e|t)?|sum|(?:zwischen|gesamt)?summe|(?:ins)?gesamt"
_WORDS += "|overall|(?:sub)?totaal|summa|razem|toplam|celkem"
_AVERAGE = "average|mean|平均[值数]?"
LABEL = rf"(?i)\b(?:{_WORDS}|average|mean)\b|平均|{_CJK}"  # for DuckDB too
_WHOLE_LABEL = re.compile(rf"(?i)(?:{_WORDS}|{_AVERAGE}|(?:本[页月年])?(?:{_CJK})) *[:：]?")


class Block(NamedTuple):
    """Rows of data that follow each other."""

    rows: int
    sums: list[Decimal]  # for each column of numbers

    def plus(self, other: "Block", sign: int = 1) -> "Block":
        sums = [mine + sign * theirs for mine, theirs in zip(self.sums, other.sums, strict=True)]
        return Block(self.rows + sign * other.rows, sums)


@dataclass(frozen=True)
class Suspect:
    at: int
    cells: list[str]
    is_last: bool  # no row of data follows

    @cached_property
    def label(self) -> str:
        return next((cell for cell in self.cells if re.search(LABEL, cell)), "")

    @property
    def is_named(self) -> bool:
        """Whether its label is only a word for a total."""
        return bool(_WHOLE_LABEL.fullmatch(self.label))


def looks_like_total(row: Suspect, width: int) -> bool:
    return row.is_named or sum(map(bool, row.cells)) < width - 1 or not row.label.isascii()


def judge(
    suspects: Sequence[Suspect],
    blocks: Sequence[Block],
    readings: Sequence[Reading],
    examples: Sequence[Collection[str]],
) -> tuple[set[int], list[str]]:
    """The rows to skip, and notes on them. Each suspect stands between two of the blocks."""
    amounts = [at for at, each in enumerate(readings) if each.kind == "number"]
    labels = [at for at, each in enumerate(readings) if each.kind != "number" and examples[at]]
    whole = above = Block(0, [Decimal(0)] * len(amounts))
    starts = [above]  # all that stood above the table's start, and above each total so far
    for block in blocks:
        whole = whole.plus(block)
    totals, different, kept = [], [], []
    for index, row in enumerate(suspects):
        above = above.plus(blocks[index])
        own = {
            place: number.value(readings[at].mark)
            for place, at in enumerate(amounts)
            if (number := read_number(row.cells[at]))
        }
        spans = [above.plus(start, -1) for start in starts[:1] + starts[-MAX_SUBTOTALS:]]
        spans += [whole, blocks[index + 1]] if row.label else []  # a total can stand first too
        words = [row.cells[at] for at in labels]
        is_sparse = not all(words) or row.label not in words
        is_bare = set(words) <= {"", row.label}
        adds_up = any(_adds_up(row, own, span, is_sparse, is_bare) for span in spans)
        if adds_up or (row.is_named and is_bare and (is_sparse or row.is_last) and whole.rows):
            totals.append(row)
            starts.append(above)
            if own and not adds_up and not re.search(f"(?i){_AVERAGE}", row.label):
                different.append(row)
            continue
        itself = Block(1, [own.get(place, Decimal(0)) for place in range(len(amounts))])
        above, whole = above.plus(itself), whole.plus(itself)
        if own and (row.is_named or is_bare) and (row.label or row.is_last):
            kept.append(row)
    return {row.at for row in totals}, _notes(totals, different, kept)


def note_on_last_row(cells: Sequence[str], values: Sequence[Decimal], whole: Block) -> list[str]:
    """A total under another name, such as "All regions", may also be chance, so it is kept."""
    rest = whole.plus(Block(1, [*values]), -1)
    pairs = [(own, others) for own, others in zip(values, rest.sums, strict=True) if own]
    equal = [own for own, others in pairs if abs(own - others) <= _rounding(own)]
    if rest.rows < 2 or len(equal) * 2 < len(pairs) or max(map(abs, equal), default=0) < 10:
        return []
    note = tr(
        "The last row, {values}, is the sum of the others, and was kept. If it is a total, "
        "leave it out in the query.",
        values=listed([" ".join(filter(None, cells))]),
    )
    return [note]


def _adds_up(
    row: Suspect, own: Mapping[int, Decimal], span: Block, is_sparse: bool, is_bare: bool
) -> bool:
    """The less a row looks like a total, the more its numbers have to prove."""
    equal = [abs(value - span.sums[at]) <= _rounding(value) for at, value in own.items() if value]
    if not any(equal):
        return False
    if not row.label:
        return all(equal) and span.rows > 1
    if span.rows > 1:
        return row.is_named or is_sparse or is_bare or (all(equal) and len(equal) > 1)
    # One equal row can be chance, and Total is also a company.
    is_clear = row.is_named and row.label.lower() != "total"
    ends_so = bool(re.search(f"(?i)(?:{_WORDS}|{_CJK})$", row.label))
    return is_clear or (is_sparse and is_bare) or (ends_so and (is_sparse or is_bare))


def _rounding(value: Decimal) -> Decimal:
    last_digit = Decimal(1).scaleb(min(int(value.as_tuple().exponent), 0))
    return max(last_digit / 2, abs(value) / 10**12)


def _notes(totals: list[Suspect], different: list[Suspect], kept: list[Suspect]) -> list[str]:
    def named(rows: list[Suspect]) -> str:
        return listed(row.label or " ".join(filter(is_value, row.cells)) for row in rows)

    notes = []
    if totals:
        notes.append(
            tr("Skipped total rows ({count}): {values}.", count=len(totals), values=named(totals))
        )
    if different:
        notes.append(
            tr(
                "The row {values} is not the sum of the rows. Check the file.",
                values=named(different),
            )
        )
    if kept:
        notes.append(
            tr(
                "Rows with {values} were kept, since they are not the sum of other rows.",
                values=named(kept),
            )
        )
    return notes
