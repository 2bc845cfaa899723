"""Find a reading for each column of a raw table that holds for all of its rows."""

from collections import Counter

from ....base.language import tr
from . import columns
from .columns import Habits, Reading
from .raw_table import RawTable
from .sql_text import literal, matches

MAX_NEW_EXAMPLES = 3000  # that one look through a column may add
MAX_LOOKS = 6
MAX_SHAPES = 2000


class ColumnTypes:
    """It begins with a sample. After `check`, the readings hold for every row of data."""

    def __init__(self, raw: RawTable, names: list[str], separator: str) -> None:
        self._raw, self._names, self._separator = raw, names, separator
        self.examples: list[Counter[str]] = raw.sample()
        self.complete: set[int] = set()  # the columns whose examples are all of their values
        self.readings: list[Reading] = []
        self._choose()

    def check(self) -> None:
        """Look through all rows for values that the readings were not made for."""
        for at, column in enumerate(self._raw.columns):
            if (values := self._raw.all_values(column, self.examples[at])) is not None:
                self.examples[at] = values
                self.complete.add(at)
        if not self._raw.is_small:
            self._choose()
        unchecked = [at for at in range(len(self._names)) if at not in self.complete]
        for _ in range(MAX_LOOKS):
            found = {at: self._new_examples(at) for at in unchecked if self.readings[at].is_open}
            if not (unchecked := [at for at, new in found.items() if new]):
                return
            for at in unchecked:
                self.examples[at].update(found[at])
            self._choose()
        for at in unchecked:
            note = tr("{column} has too many spellings, so it is text.", column=self._names[at])
            self.readings[at] = columns.as_text(self._raw.columns[at], note)

    def value_sql(self, at: int) -> str:
        column, reading = f"c{at}", self.readings[at]
        if reading.kind == "text":
            is_tidy = at in self.complete and all(map(columns.is_tidy, self.examples[at]))
            return column if is_tidy else reading.sql
        if not reading.odd:
            return reading.sql
        return f"CASE WHEN {matches(column, reading.shapes)} THEN {reading.sql} END"

    def lost_values(self, at: int) -> Counter[str]:
        """The values that a column of numbers or dates leaves empty."""
        reading = self.readings[at]
        # A date such as 2024-02-31 has the shape of a good one.
        is_sure = reading.kind == "number" or at in self.complete
        if reading.kind == "text" or (is_sure and not reading.odd):
            return Counter()
        rows = self._raw.run(
            f"SELECT c{at}, count(*) FROM {self._raw.data} WHERE {self.value_sql(at)} IS NULL "
            f"AND trim(c{at}) != '' GROUP BY 1 ORDER BY 2 DESC, 1"
        )
        return Counter(dict(rows))

    def _choose(self) -> None:
        def choose(habits: Habits) -> list[Reading]:
            each = zip(self._names, self._raw.columns, self.examples, strict=True)
            return [columns.choose_reading(*column, habits) for column in each]

        self.readings = choose(Habits(separator=self._separator))
        if any(each.is_unsure for each in self.readings):
            numbers = (at for at, each in enumerate(self.readings) if each.kind == "number")
            marks = frozenset[str]().union(
                *(columns.certain_marks(self.examples[x]) for x in numbers)
            )
            self.readings = choose(Habits(marks, self._separator))

    def _new_examples(self, at: int) -> list[str]:
        column, reading = f"c{at}", self.readings[at]
        known = matches(column, reading.shapes[:MAX_SHAPES])
        if reading.odd:
            known += f" OR {column} IN ({', '.join(map(literal, reading.odd))})"
        # Few values for each pattern of digits, so that a rare spelling is not crowded out.
        rows = self._raw.run(
            f"SELECT min({column}), max({column}) FROM {self._raw.data} WHERE NOT ({known}) "
            f"AND {column} IS NOT NULL GROUP BY regexp_replace({column}, '[2-9]', '1', 'g') "
            f"ORDER BY hash(min({column})) LIMIT {MAX_NEW_EXAMPLES}"
        )
        return [*{value: None for row in rows for value in row}]
