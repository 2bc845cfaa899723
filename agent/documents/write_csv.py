"""Write typed rows as CSV. In a saved file, text stays text: no cell becomes a formula."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, time
from decimal import Decimal

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠](?![0-9.,]*\Z)|[\t\r]|=")


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """With a byte order mark, without which Excel misreads UTF-8."""
    written = io.StringIO()
    csv.writer(written).writerows(map(harmless_cells, itertools.chain([header], rows)))
    return written.getvalue().encode("utf-8-sig")


def harmless_cells(row: Sequence[object]) -> list[str]:
    """An apostrophe stands before text that a spreadsheet would calculate."""
    return [f"'{x}" if isinstance(x, str) and looks_like_formula(x) else cell_text(x) for x in row]


def looks_like_formula(text: str) -> bool:
    return bool(_FORMULA.match(text))


def csv_line(cells: Sequence[str]) -> str:
    written = io.StringIO()
    csv.writer(written).writerow(cells)  # with these line ends, it quotes both kinds in a cell
    return written.getvalue()[:-2] + "\n"


def cell_text(value: object) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.15g}"  # further digits are the noise of binary fractions
        case Decimal():
            return f"{value:f}"
        case datetime() if value.time() == time():
            return str(value.date())
    return str(value)
