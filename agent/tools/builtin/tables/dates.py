"""Dates as people write them: 2024-01-31, 31.01.2024, 1/31/2024, 2024年1月31日, 31 Jan 2024."""

import itertools
import re
from datetime import datetime
from functools import lru_cache

from .sql_text import escaped

ANY_ORDER = ""  # the spelling allows one reading only
_DATE = re.compile(
    r"(?P<date>(?:[0-9]{1,4}|[A-Za-z]{3,9})(?:[-/.年月 ,]{1,2}(?:[0-9]{1,4}|[A-Za-z]{3,9})){2}日?)"
    r"(?:(?P<gap>[ T]|, )(?P<time>[0-9]{1,2}:[0-9]{2}"
    r"(?P<seconds>:[0-9]{2}(?P<part>\.[0-9]{1,6})?)?)"
    r"(?P<noon> ?[AaPp][Mm])?)?"
)
_FIELD = re.compile(r"([0-9]+|[A-Za-z]+)")


@lru_cache(20_000)
def date_formats(text: str) -> dict[str, str]:
    """The `strptime` formats that fit, by the order of their fields: "dmy", "mdy" or "ymd"."""
    if not (found := _DATE.fullmatch(text.strip())):
        return {}
    pieces = _FIELD.split(found["date"])
    fields, formats = pieces[1::2], {}
    clock = _time_format(found) if found["time"] else ""
    for order in _orders(fields, pieces[2]):
        codes = [*itertools.starmap(_code, zip(order, fields, strict=True))]
        format = "".join(itertools.chain(*zip(codes, pieces[2::2], strict=True))) + clock
        try:
            datetime.strptime(text.strip(), format)
        except ValueError:
            continue
        formats[order] = format
    if len(formats) == 1 and (len(fields[0]) == 4 or not "".join(fields).isdigit()):
        return {ANY_ORDER: next(iter(formats.values()))}
    return formats


def date_shape(text: str) -> str:
    """A regular expression for the dates that the same formats fit."""
    found = _DATE.fullmatch(text.strip())
    assert found
    is_fixed = ANY_ORDER in date_formats(text)
    date_end = text.index(found["date"]) + len(found["date"])

    def field(piece: re.Match[str]) -> str:
        if not piece[0].isalnum() or not piece[0].isascii() or piece.start() >= date_end:
            return "[0-9]+" if piece[0].isdigit() else escaped(piece[0])
        if piece[0].isalpha():
            return piece[0]
        if len(piece[0]) > 2:
            return f"[0-9]{{{len(piece[0])}}}"
        if is_fixed:
            return "[0-9]{1,2}"
        number = int(piece[0])
        if not 0 < number <= 31:
            return piece[0]
        return "(?:0?[1-9]|1[0-2])" if number <= 12 else "(?:1[3-9]|2[0-9]|3[01])"

    return re.sub(r"[0-9]+|[A-Za-z]+|(?s:.)", field, text)


def _orders(fields: list[str], separator: str) -> list[str]:
    if (len(fields[0]) == 4 and fields[0].isdigit()) or separator == "年":
        return ["ymd"]
    if fields[0].isalpha():
        return ["mdy"]
    if fields[1].isalpha() or (separator == "." and len(fields[2]) == 4):
        return ["dmy"]  # no country writes the month first with points
    if separator in ("/", "-") or len(fields[0]) == len(fields[1]) == 2:  # 1.2.24 may be a version
        return ["dmy", "mdy"] if len(fields[2]) == 4 else ["dmy", "mdy", "ymd"]
    return []


def _code(meaning: str, field: str) -> str:
    if meaning == "y":
        return "%y" if len(field) == 2 else "%Y"
    if meaning == "m" and field.isalpha():
        return "%b" if len(field) == 3 else "%B"
    return f"%{meaning}"


def _time_format(found: re.Match[str]) -> str:
    noon = found["noon"] or ""
    seconds = ":%S" * bool(found["seconds"]) + ".%f" * bool(found["part"])
    return f"{found['gap']}{'%I' if noon else '%H'}:%M{seconds}{noon[:-2]}{'%p' * bool(noon)}"
