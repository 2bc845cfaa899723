"""Tables in one form, comma-separated, however they were saved. No value is interpreted."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

_SEPARATORS = "\t;|,，"  # in a tie the earlier wins: commas are also found inside numbers
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)  # Excel's own first line
_SAMPLE_CHARS = 100_000


def read_csv(text: str) -> str:
    separator, start = find_separator(text)
    text = text[start:]
    try:
        return as_csv(_rows(text, separator, strict=True))
    except csv.Error:  # with a stray quote, parsing would swallow rows, so show it as it is
        return text


def find_separator(text: str) -> tuple[str, int]:
    """The separator, and the length of a first line that only declares it."""
    if declared := _DECLARED.match(text):
        return declared[1], declared.end()
    return max(_SEPARATORS, key=lambda each: _separator_score(text[:_SAMPLE_CHARS], each)), 0


def as_csv(rows: Iterable[Sequence[str]]) -> str:
    """Write CSV, leaving out empty rows and the empty cells at the end of a row."""
    written = io.StringIO()
    writer = csv.writer(written, lineterminator="\n")
    for row in rows:
        width = len(row)
        while width and not row[width - 1].strip():
            width -= 1
        if width:
            line = ",".join(row[:width])
            if line.count(",") < width and '"' not in line and line.isprintable():
                written.write(line + "\n")  # nothing needs quotes, and this is faster
            else:
                writer.writerow(row[:width])
    return written.getvalue()


def _rows(text: str, separator: str, strict: bool) -> Iterator[list[str]]:
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator_score(sample: str, separator: str) -> tuple[int, bool]:
    """Count the rows that this separator splits into the same number of columns.

    csv.Sniffer is misled by a title line and by decimal commas, and can take quadratic time.
    """
    widths = Counter(len(row) for row in _rows(sample, separator, strict=False) if any(row))
    uncut = widths.pop(1, 0)
    if widths.total() < max(uncut, 1):
        return 0, separator == ","
    return max(widths.values()), False
