"""Give types to the cells of CSV that a model wrote. A cell must still look as it was written."""

import csv
import io
import re
from datetime import datetime
from decimal import Decimal

from ..base.errors import StepglassError
from ..base.language import tr
from .write_excel import MAX_CELL_CHARS, MAX_DIGITS, Formatted, check_size

_NUMBER = re.compile(
    r"(?P<minus>-?)(?P<currency>[$€£¥￥]?)"
    r"(?P<whole>0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(?P<fraction>\d+))?(?P<percent>%?)",
    re.ASCII,
)
# Only with the year first: 03/04/2026 is March in one country and April in another.
_DATE = re.compile(
    r"(\d{4})(?:-(?=\d+-)|/(?=\d+/)|年(?=\d+月))(\d\d?)[-/月](\d\d?)日?"
    r"(?:[ T](\d\d?):(\d\d)(?::(\d\d))?)?",
    re.ASCII,
)
_FORMULA = re.compile(r'(?:^|[,;\t\r])"?((?: *+=|[-+@])[^,;\t\r\n"]++)', re.MULTILINE)
_SIGNED_NUMBER = re.compile(r"[-+][$€£¥￥]?[\d. ]++(?:[eE][-+]?\d+)?%?|-+")


def typed_table(text: str) -> tuple[list[str], list[list[object]]]:
    """The header and the typed rows."""
    header, *rows = _read_rows(text.removeprefix("\ufeff").strip("\r\n")) or [[]]
    widest = max(map(len, [header, *rows]))
    longest = max((len(cell) for row in [header, *rows] for cell in row), default=0)
    check_size(len(rows) + 1, widest, longest)
    # Beside 007, the cell 123 is an id too, and sorts wrongly as a number.
    id_lengths = {
        (at, len(cell))
        for row in rows
        for at, cell in enumerate(row)
        if re.fullmatch(r"0\d+", cell)
    }
    return header, [
        [
            cell if cell.isdigit() and (at, len(cell)) in id_lengths else _typed(cell)
            for at, cell in enumerate(row)
        ]
        for row in rows
    ]


def formula_cells(text: str) -> list[str]:
    """The start of each cell that a spreadsheet program may run, whichever separator it assumes."""
    cells = (cell.strip() for cell in _FORMULA.findall(text.removeprefix("\ufeff")))
    return [cell for cell in cells if not _SIGNED_NUMBER.fullmatch(cell)]


def _read_rows(text: str) -> list[list[str]]:
    header = text.partition("\n")[0]
    separator = next((each for each in ",\t;" if each in header), ",")
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return list(reader)
    except csv.Error as error:
        if "field limit" in str(error):
            check_size(1, 1, MAX_CELL_CHARS + 1)
        raise StepglassError(
            tr(
                "The content is not valid CSV at line {line}. Put a cell that holds a comma or "
                "a quote in double quotes, and double each quote inside it.",
                line=reader.line_num,
            )
        ) from None


def _typed(cell: str) -> object:
    text = cell.strip()
    if number := _NUMBER.fullmatch(text):
        minus, currency, whole, fraction, percent = number.groups("")
        digits = whole.replace(",", "")
        if len((digits + fraction).lstrip("0")) > MAX_DIGITS or len(fraction) > 30:
            return cell
        if not (currency or fraction or percent or "," in whole):
            return int(minus + digits)
        value = Decimal(f"{minus}{digits}.{fraction}") / (100 if percent else 1)
        pattern = ("#,##0" if "," in whole else "0") + (fraction and "." + "0" * len(fraction))
        return Formatted(value, (currency and f'"{currency}"') + pattern + percent, text)
    if found := _DATE.fullmatch(text):
        year, month, day, hour, minute, second = map(int, found.groups("0"))
        try:
            moment = datetime(year, month, day, hour, minute, second)
        except ValueError:
            return cell
        pattern = {"-": "yyyy-mm-dd", "/": r"yyyy\/m\/d", "年": 'yyyy"年"m"月"d"日"'}[text[4]]
        pattern += " hh:mm" * bool(found[4]) + ":ss" * bool(found[6])
        return Formatted(moment, pattern, text) if year >= 1900 else cell
    return cell
