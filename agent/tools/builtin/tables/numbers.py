"""Numbers as people write them: ￥1,200.50, 1.250,50, (310.75), 15%, 1.2万."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from .sql_text import escaped, literal

# It stands before a fraction that a workbook or database stored as a number, so that 1.234
# is never taken for 1,234. Unicode reserves this character for a program's internal use.
EXACT = "\ufdd0"
MAX_ID_DIGITS = 15  # a longer whole number is an id: no spreadsheet could calculate with it

_CURRENCY = (
    r"(?:US|HK|NT|[ACRS])?\$|[¥€£₹₩₽₺₫฿₪]|RMB|CNY|USD|EUR|GBP|JPY|CHF|HKD|CAD|AUD|INR|kr\.?|zł"
)
UNIT = (
    rf"{_CURRENCY}|[%‰]|[美欧日港]?元|円|[mk]?g|t|[cmk]?m[23]?|m[lL]|[lL]|lbs?|oz|k?Wh?|°[CF]?|"
    r"pcs|h|min|m?s|days?|[KMGT]B|公斤|千克|公里|小时|[个件台人天次吨克米箱套张份斤]"
)
_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{_CURRENCY})? ?(?P<inner>[-(])?"
    r"(?P<digits>[0-9](?:[0-9.,' ]*[0-9])?|[.,][0-9]+)(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    rf"(?P<early>\))? ?(?P<factor>[万亿])?(?P<after>{UNIT})?(?P<close>[-)])?"
)
_SPELLED = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?P<group>[{other}' ])(?:[0-9]{{3}}(?P=group))*[0-9]{{3}}"
        rf"|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}(?=\.|$))(?:[{mark}][0-9]+)?"  # also lakhs
    )
    for mark, other in (".,", ",.")
}
_PLAIN_CHARS = str.maketrans("−–’", "--'")
_SAME_UNIT = {"元": "¥", "RMB": "¥", "CNY": "¥", "EUR": "€", "USD": "$", "US$": "$", "GBP": "£"}
_POWERS = {"万": 4, "亿": 8, "%": -2, "‰": -3}
_RUN = re.compile(r"([0-9]+|[０-９]+)")


@dataclass(frozen=True)
class Number:
    text: str  # as written
    digits: str  # with their separators
    marks: str  # the decimal marks that it can have: ".", "," or both
    is_negative: bool
    unit: str
    power: int  # of ten, by which a percent sign or 万 multiplies it
    exponent: str

    @property
    def is_ambiguous(self) -> bool:
        """Whether its value depends on the decimal mark, as that of 1.234 does."""
        return len(self.marks) == 2 and ("." in self.digits or "," in self.digits)

    @property
    def is_id(self) -> bool:
        if not self.digits.isdigit() or self.unit or self.exponent:
            return False
        is_phone = self.text.startswith("+") and len(self.digits) > 9
        return is_phone or len(self.digits) > MAX_ID_DIGITS or bool(re.match("0.", self.digits))

    def mark(self, usual: str) -> str:
        return usual if usual in self.marks else self.marks

    def value(self, usual_mark: str) -> Decimal:
        whole, _, fraction = self.digits.partition(self.mark(usual_mark))
        plain = f"{'-' * self.is_negative}0{re.sub('[^0-9]', '', whole)}.{fraction}{self.exponent}"
        return Decimal(plain).scaleb(self.power)

    def size(self, usual_mark: str) -> tuple[int, int]:
        """How many digits it has before and after the decimal mark."""
        whole, _, fraction = self.digits.partition(self.mark(usual_mark))
        return sum(map(str.isdigit, whole)) + self.power, max(len(fraction) - self.power, 0)


@lru_cache(20_000)
def read_number(text: str) -> Number | None:
    if len(text) > 60:
        return None
    found = _NUMBER.fullmatch(_plain(text).strip().removeprefix(EXACT))
    if not found or re.search("[²³¹①-⒛]", text[: found.end("digits")]):
        return None
    signs = "".join(found[name] or "" for name in ("open", "sign", "inner", "early", "close"))
    digits, after = found["digits"], found["after"] or ""
    marks = "".join(mark for mark, spelled in _SPELLED.items() if spelled.fullmatch(digits))
    if signs not in ("", "+", "-", "()") or not marks:
        return None
    unit = found["before"] or after
    power = _POWERS.get(found["factor"], 0) + _POWERS.get(after, 0)
    marks = "." if text.startswith(EXACT) else marks
    is_negative, exponent = signs in ("-", "()"), found["exponent"] or ""
    return Number(text, digits, marks, is_negative, _SAME_UNIT.get(unit, unit), power, exponent)


def number_shape(text: str) -> str:
    """A regular expression for all the values that are read in the same way as this one."""
    pieces = _RUN.split(text)
    for at, piece in enumerate(pieces):
        if at % 2 == 0:
            pieces[at] = escaped(piece)
            continue
        zero, one, nine = "019" if piece.isascii() else "０１９"
        first = f"[{zero}-{nine}]" if at > 1 else zero if piece[0] == zero else f"[{one}-{nine}]"
        pieces[at] = f"{first}[{zero}-{nine}]{{{len(piece) - 1}}}"
    return "".join(pieces)


def digits_sql(column: str, numbers: list[Number], mark: str) -> str:
    """SQL for plain digits. The numbers agree in sign, power, decimal mark and exponent's form."""
    first = numbers[0]
    kept = "0123456789eE+-" if first.exponent else "0123456789"
    sql = column
    is_plain = all(each.text.lstrip("-") == each.digits + each.exponent for each in numbers)
    if first.exponent and not is_plain:
        return f"{_sign(first)}replace(regexp_extract({sql}, '[0-9.,]+[eE][-+]?[0-9]+'), ',', '.')"
    # A unit goes first and whole, since it may hold a point or a digit: "kr.", "m2".
    for unit in {found for each in numbers for found in re.findall(r"kr\.|m[23²³]", each.text)}:
        sql = f"replace({sql}, {literal(unit)}, '')"
    chars = sorted({char for each in numbers for char in each.text})
    if any("０" <= char <= "９" for char in chars):
        sql = f"translate({sql}, '０１２３４５６７８９', '0123456789')"
    for char in chars:  # `replace` is many times faster than a regular expression
        if _plain(char) not in kept + mark and not (is_plain and char == "-"):
            sql = f"replace({sql}, {literal(char)}, '')"
    for char in chars:
        if _plain(char) == mark and char != ".":
            sql = f"replace({sql}, {literal(char)}, '.')"
    power = f" || 'e{first.power}'" if first.power else ""
    return f"{'' if is_plain else _sign(first)}{sql}{power}"


def _sign(number: Number) -> str:
    return "'-' || " if number.is_negative else ""


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_PLAIN_CHARS)
