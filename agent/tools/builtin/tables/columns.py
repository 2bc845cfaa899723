"""Decide how a column's text is read, from examples of it.

A reading lists the shapes of the values that it was made for. DuckDB then looks through the whole
column for other shapes, and those join the examples. So Python judges each spelling once, DuckDB
converts the rows, and a rule never meets a value that it was not made for.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ....base.language import tr
from ....base.text import one_line
from ....documents.table_records import ColumnKind
from .dates import ANY_ORDER, date_formats, date_shape
from .numbers import EXACT, Number, digits_sql, number_shape, read_number
from .sql_text import literal, matches, quoted

MIN_TYPED_SHARE = 0.6  # of a column's values, for it to count as numbers or dates
MAX_DECIMAL_PLACES = 4  # with more, products of exact decimals overflow, so DOUBLE is used
MAX_LISTED = 3

_MISSING = re.compile(
    r"[-–—/\\?.…]*|n/?a|n\.a\.|nan|-?inf(inity)?|null|none|无|#[\w/]+[!?]?|[$€£¥￥] *-",
    re.IGNORECASE,
)
_CODE = re.compile(r"[A-Za-z]{1,4}-?[0-9]+|[0-9]+-?[A-Za-z]|[0-9]+(-[0-9]+)+")
_ADDRESS = re.compile(r"[12]?[0-9]{1,2}(\.[12][0-9]{2}){3}")  # 192.168.100.200
_VERSION = re.compile(r"[0-9]{1,3}(\.[0-9]{1,3}){2,}")
_DATE_NAME = re.compile(r"(?:^|[ _])dat(?:e|um)$|^date[ _]|日期$", re.IGNORECASE)
_EAST_ASIAN = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7a3]")
_SERIAL_DAYS = range(25_569, 73_051)  # 1970 to 2099, as a spreadsheet counts days


@dataclass
class Reading:
    kind: ColumnKind
    sql: str  # converts the column of text
    shapes: list[str] = field(default_factory=list)  # regular expressions for what it converts
    odd: list[str] = field(default_factory=list)  # the examples that it leaves empty
    notes: list[str] = field(default_factory=list)
    mark: str = "."  # the decimal mark
    is_open: bool = True  # whether further examples could change it
    is_unsure: bool = False  # whether the other columns could


@dataclass(frozen=True)
class Habits:
    """What the rest of a file says about a value such as 1,234."""

    marks: frozenset[str] = frozenset()  # the decimal marks that other columns leave no doubt of
    separator: str = ""  # between the cells of a CSV file


def choose_reading(name: str, column: str, examples: Mapping[str, int], habits: Habits) -> Reading:
    """`column` is the name in SQL. `examples` gives how often each value was seen."""
    values = {text: count for text, count in examples.items() if not is_missing(text)}
    if not values:
        return Reading("text", text_sql(column), odd=[*examples])
    needed = sum(values.values()) * MIN_TYPED_SHARE
    numbers = [number for text in values if (number := read_number(text))]
    if sum(values[each.text] for each in numbers) >= needed:
        odd = [text for text in examples if not read_number(text)]
        return _numbers(name, column, numbers, odd, habits)
    dates = [text for text in values if date_formats(text)]
    if sum(map(values.__getitem__, dates)) >= needed:
        return _dates(name, column, dates, [text for text in examples if not date_formats(text)])
    if sum(values[each.text] for each in numbers if not each.is_id) > needed / 2:
        return as_text(column, tr("{column} mixes numbers and words, so it is text.", column=name))
    return as_text(column)


def certain_marks(values: Iterable[str]) -> frozenset[str]:
    numbers = (read_number(text) for text in values if not text.startswith(EXACT))
    return frozenset(each.marks for each in numbers if each and len(each.marks) == 1)


def is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text.strip()))


def is_value(text: str) -> bool:
    """Whether a cell holds a number or a date."""
    return bool(read_number(text) or date_formats(text))


def as_text(column: str, *notes: str) -> Reading:
    return Reading("text", text_sql(column), notes=[*notes], is_open=False)


def text_sql(column: str) -> str:
    return f"nullif(nfc_normalize(trim(replace({column}, '{EXACT}', ''))), '')"


def is_tidy(text: str) -> bool:
    """Whether `text_sql` would leave it as it is."""
    return text == text.strip() and EXACT not in text and unicodedata.is_normalized("NFC", text)


def listed(values: Iterable[str]) -> str:
    shown = [f"“{one_line(text.removeprefix(EXACT), 40)}”" for text in dict.fromkeys(values)]
    return ", ".join(shown[:MAX_LISTED] + ["…"] * (len(shown) > MAX_LISTED))


def _numbers(
    name: str, column: str, numbers: list[Number], odd: list[str], habits: Habits
) -> Reading:
    is_whole = all(each.digits.isdigit() and not each.unit for each in numbers)
    if any(each.is_id for each in numbers) or (is_whole and any(map(_CODE.fullmatch, odd))):
        return as_text(column)
    if all(_ADDRESS.fullmatch(x.text) for x in numbers) or any(map(_VERSION.fullmatch, odd)):
        return as_text(column)
    if len(units := _units(numbers)) > 1:
        note = tr(
            "{column} mixes units ({values}), so it is text. Add up each unit by itself.",
            column=name,
            values=listed(units.values()),
        )
        return as_text(column, note)
    unsure = next((each for each in numbers if each.is_ambiguous), None)
    mark, is_certain = _decimal_mark(name, numbers, unsure, habits)
    if unsure and not mark:
        note = tr(
            "{column} is text, because {value} can mean {one} or {other}. Ask which, and convert "
            "it in the query with replace and CAST.",
            column=name,
            value=listed([unsure.text]),
            one=_shown(unsure, "."),
            other=_shown(unsure, ","),
        )
        # A later value may settle it.
        shapes = _distinct(number_shape(each.text) for each in numbers)
        return Reading("text", text_sql(column), shapes, odd, [note], is_unsure=True)
    reading = _converted(column, numbers, mark or ".")
    reading.odd, reading.is_unsure = odd, not is_certain
    changed = [
        x
        for x in numbers
        if not re.fullmatch(rf" *{EXACT}?[-+]?[0-9]*\.?[0-9eE+-]*[0-9] *", x.text)
    ]
    if unsure and not is_certain:
        reading.notes.append(
            tr(
                "{column}: {value} was read as {number}. In some countries it means {other}.",
                column=name,
                value=listed([unsure.text]),
                number=_shown(unsure, mark),
                other=_shown(unsure, ",."[mark == ","]),
            )
        )
    elif example := (unsure if mark == "," else None) or max(changed, key=_oddness, default=None):
        reading.notes.append(_was_read(name, example.text, _shown(example, reading.mark)))
    elif _DATE_NAME.search(name) and all(int(x.value(".")) in _SERIAL_DAYS for x in numbers):
        return _serial_dates(name, reading, numbers, is_whole)
    return reading


def _units(numbers: list[Number]) -> dict[str, str]:
    """An example of each unit. A bare number fits any unit, but 20 beside 15% may be 20% or 20."""
    units = {each.unit: each.text for each in numbers if each.unit}
    bare = (x.text for x in numbers if not x.unit and not x.digits.startswith("0"))
    if "%" in units and (whole := next((x for x in bare if not x.startswith(EXACT)), None)):
        units[""] = whole
    return units


def _decimal_mark(
    name: str, numbers: list[Number], unsure: Number | None, habits: Habits
) -> tuple[str, bool]:
    """The mark for values that allow both, or "", and whether the file leaves no doubt of it."""
    marks = certain_marks(each.text for each in numbers) or habits.marks
    if marks or not unsure:
        return ("".join(marks) if len(marks) == 1 else ""), True
    units = {each.unit for each in numbers}
    has_comma, is_grouped = "," in unsure.digits, _looks_grouped(numbers)
    # Neither these currencies nor Chinese, Japanese and Korean have a decimal comma.
    if has_comma and (units & {"¥", "$", "£"} or _EAST_ASIAN.search(name)):
        return ".", True
    if not has_comma and habits.separator == ",":  # there, 1.200 is how any program writes 1.2
        return "." * (not is_grouped and "€" not in units), False
    return ("." if has_comma else ",") * is_grouped, False


def _looks_grouped(numbers: list[Number]) -> bool:
    """A program that writes the zeros of 1.200 as decimals would write those of 310.000 too."""
    has_zeros = any(each.is_ambiguous and each.digits.endswith("0") for each in numbers)
    return has_zeros and any(re.fullmatch("[1-9][0-9]{2}", each.digits) for each in numbers)


def _converted(column: str, numbers: list[Number], usual: str) -> Reading:
    by_shape = {number_shape(each.text): each for each in numbers}
    groups: dict[object, dict[str, Number]] = defaultdict(dict)
    for shape, each in by_shape.items():
        is_plain = each.text.lstrip("-") == each.digits + each.exponent
        sign = is_plain or ("-" if each.is_negative else "+")
        groups[each.mark(usual), sign, each.power, bool(each.exponent)][shape] = each
    cases = [
        ([*group], digits_sql(column, [*group.values()], next(iter(group.values())).mark(usual)))
        for group in sorted(groups.values(), key=len)
    ]
    whole, places = map(max, zip(*(each.size(usual) for each in by_shape.values()), strict=True))
    if places > MAX_DECIMAL_PLACES or whole + places > 18 or any(x.exponent for x in numbers):
        type = "DOUBLE"
    else:
        type = f"DECIMAL(18, {places})" if places else "BIGINT"
    return Reading(
        "number", f"try_cast({_by_shape(column, cases)} AS {type})", [*by_shape], mark=usual
    )


def _serial_dates(name: str, reading: Reading, numbers: list[Number], is_whole: bool) -> Reading:
    moment = f"TIMESTAMP '1899-12-30' + to_seconds(round({reading.sql} * 86400))"
    note = tr(
        "{column}: numbers such as {value} were read as a spreadsheet's dates.",
        column=name,
        value=listed([numbers[0].text]),
    )
    sql = f"CAST({moment} AS DATE)" if is_whole else moment
    return Reading("date", sql, reading.shapes, reading.odd, [note])


def _dates(name: str, column: str, dates: list[str], odd: list[str]) -> Reading:
    by_shape = {date_shape(text): text for text in dates}
    unsure = [text for text in by_shape.values() if ANY_ORDER not in date_formats(text)]
    orders = {"dmy", "mdy", "ymd"}.intersection(*map(date_formats, unsure))
    open_dates = [text for text in unsure if len(date_formats(text)) > 1]
    if open_dates and len(orders) != 1:
        formats = " / ".join(map(literal, date_formats(open_dates[0]).values()))
        note = tr(
            "{column} is text, because {value} can be more than one date. "
            "Ask which, and use {sql}.",
            column=name,
            value=listed(open_dates[:1]),
            sql=f"strptime({quoted(name)}, {formats})",
        )
        return Reading("text", text_sql(column), [*by_shape], odd, [note])
    groups: dict[str, list[str]] = defaultdict(list)
    for shape, text in by_shape.items():
        fitting = date_formats(text)
        groups[fitting[next(iter(orders if len(fitting) > 1 else fitting))]].append(shape)
    type = "TIMESTAMP" if any("%M" in format for format in groups) else "DATE"
    cases = [(shapes, _date_sql(column, format, type)) for format, shapes in groups.items()]
    reading = Reading("date", _by_shape(column, cases), [*by_shape], odd)
    if other := [format for format in groups if not format.startswith("%Y-%m-%d")]:
        spelled = re.sub("%(.)", lambda code: _FIELD_NAMES.get(code[1], ""), other[0])
        reading.notes.append(_was_read(name, by_shape[groups[other[0]][0]], spelled))
    return reading


_FIELD_NAMES = {"Y": "YYYY", "y": "YY", "m": "MM", "b": "MMM", "B": "MMMM", "d": "DD"}
_FIELD_NAMES |= {"H": "hh", "I": "hh", "M": "mm", "S": "ss"}


def _date_sql(column: str, format: str, type: str) -> str:
    is_standard = format in ("%Y-%m-%d", "%Y/%m/%d", "%Y-%m-%d %H:%M:%S")
    parsed = column if is_standard else f"try_strptime(trim({column}), {literal(format)})"
    return f"try_cast({parsed} AS {type})"


def _by_shape(column: str, cases: list[tuple[list[str], str]]) -> str:
    *others, (_, last) = cases
    tests = "".join(f"WHEN {matches(column, shapes)} THEN {sql} " for shapes, sql in others)
    return f"CASE {tests}ELSE {last} END" if others else last


def _was_read(name: str, text: str, result: str) -> str:
    return tr(
        "{column}: {value} was read as {result}.", column=name, value=listed([text]), result=result
    )


def _oddness(number: Number) -> tuple[bool, int]:
    return number.is_negative, sum(not char.isdigit() for char in number.text)


def _shown(number: Number, mark: str) -> str:
    return f"{number.value(mark).normalize():f}"


def _distinct(values: Iterable[str]) -> list[str]:
    return [*dict.fromkeys(values)]
