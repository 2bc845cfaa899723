"""What an Excel number format adds to a number's meaning: a currency, a unit, leading zeros.

Rounding, colours and digit grouping are left out, so that all fifteen digits reach the model
with one kind of decimal point. Libraries that draw a format as Excel does would round.
"""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

# Excel writes out the currency formats that it uses. Libraries that do not, mean dollars.
BUILT_IN = {
    **dict.fromkeys((5, 6, 7, 8, 42, 44), "$0"),
    **dict.fromkeys((9, 10, 67, 68), "0%"),
    **dict.fromkeys((*range(14, 20), 22, *range(27, 37), 45, 47, *range(50, 59)), "yyyy-mm-dd"),
    **dict.fromkeys((20, 21), "h:mm"),
    **dict.fromkeys(range(71, 82), "yyyy-mm-dd"),  # Thai
}

MAX_TIME_DAYS = 60  # below this, a time such as 24:00 is not a day in 1900

_GENERAL = r"General|G/通用格式|G/標準|G/표준"
_TOKEN = re.compile(rf'"[^"]*"?|\[[^]]*\]|[\\!_*].|{_GENERAL}|E[+-]|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+\.?\d*)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_DIGITS = ("0", "#", "?")


def plain_number(value: float) -> str:
    """All fifteen digits that Excel keeps."""
    return str(value) if isinstance(value, int) else f"{value:.15g}"


@dataclass(frozen=True)
class _Section:
    """One of a format's parts between semicolons."""

    prefix: str = ""
    suffix: str = ""
    mask: tuple[str, ...] = ()  # digits with text between them, as in a phone number
    min_digits: int = 0
    scale: float = 1
    has_number: bool = True
    condition: tuple[Callable[[float, float], bool], float] | None = None

    @property
    def is_plain(self) -> bool:
        return not (self.prefix or self.suffix or self.mask or self.min_digits > 1)

    def show(self, value: float) -> str:
        if not self.has_number and any(map(str.isalpha, self.prefix)):
            return self.prefix  # a word in the number's place, such as "Yes"
        size = abs(value) if self.scale == 1 else abs(value) * self.scale
        if self.mask:
            digits = self._fill_mask(round(size))
        else:
            whole, point, fraction = plain_number(size).partition(".")
            digits = whole.zfill(self.min_digits) + point + fraction
        if value < 0:
            return f"-{self.prefix.removesuffix('-')}{digits}{self.suffix.removesuffix('-')}"
        return f"{self.prefix}{digits}{self.suffix}"

    def _fill_mask(self, number: int) -> str:
        digits, filled = list(str(number)), []
        for part in reversed(self.mask):
            if part not in _DIGITS:
                filled.append(part[1:])
            elif digits or part == "0":
                filled.append(digits.pop() if digits else "0")
        return "".join([*digits, *reversed(filled)])


@dataclass(frozen=True)
class NumberFormat:
    sections: tuple[_Section, ...] = ()
    is_date: bool = False  # or a time
    is_time: bool = False  # and no day

    @property
    def adds_meaning(self) -> bool:
        return not all(section.is_plain for section in self.sections)

    def show(self, value: float) -> str:
        return self._section(value).show(value)

    def _section(self, value: float) -> _Section:
        if self.sections[0].condition:
            for section in self.sections:
                if not section.condition or section.condition[0](value, section.condition[1]):
                    return section
            return _Section()
        index = 1 if value < 0 else 2 if value == 0 else 0
        return self.sections[index if index < len(self.sections) else 0]


@lru_cache(maxsize=1024)
def parse_format(code: str) -> NumberFormat:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    if _is_date(parts[0]):
        is_time = re.fullmatch(r"hh?:mm(:ss)?", "".join(parts[0]).lower())
        return NumberFormat(is_date=True, is_time=bool(is_time))
    return NumberFormat(tuple(_parse_section(part) for part in parts[:3] if "@" not in part))


def _is_date(tokens: list[str]) -> bool:
    """The `m` of `0.0 km` is no month: beside digits, letters are a unit without its quotes."""
    bare = "".join(token for token in tokens if token[0] not in '"\\!_*').lower()
    if re.search(r"\[(h+|m+|s+)\]", bare):
        return True
    bare = re.sub(r"\[[^]]*\]|(?<=s)[.,]0+", "", bare)
    is_number = re.search(rf"[0#?]|{_GENERAL}", bare, re.IGNORECASE)
    return not is_number and bool(re.search(r"[ymdhs]|aaa|^g+e", bare))


def _parse_section(tokens: list[str]) -> _Section:
    conditions = [found for token in tokens if (found := _CONDITION.fullmatch(token))]
    condition = (_COMPARISONS[conditions[0][1]], float(conditions[0][2])) if conditions else None
    tokens = ["#" if re.fullmatch(_GENERAL, each, re.IGNORECASE) else each for each in tokens]
    places = [index for index, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return _Section(_affix(tokens).strip(), has_number=False, condition=condition)
    start, end = places[0], places[-1] + 1
    if "/" in tokens[start:]:  # a fraction, whose denominator may be a number
        while end < len(tokens) and (tokens[end] == "/" or tokens[end].isdigit()):
            end += 1
    thousands = 0
    while tokens[end : end + 1] in ([","], ["."]):
        thousands += tokens[end] == ","
        end += 1
    number = tokens[start:end]
    prefix, suffix = _affix(tokens[:start]).lstrip(), _affix(tokens[end:]).rstrip()
    # Without a "K" or a "万" to say so, a number in thousands would only be wrong.
    scale = 100 ** tokens.count("%") / (1000**thousands if any(map(str.isalpha, suffix)) else 1)
    whole = number[: number.index(".")] if "." in number else number
    is_simple = not any(token.upper() in ("/", "E+", "E-") for token in number)
    mask: tuple[str, ...] = ()
    # Escaped commas and spaces between optional digits only group them, as in India.
    between = "".join(_literal(token) for token in whole if token not in _DIGITS)
    if is_simple and "." not in number and between.strip(", '" if "#" in whole else ""):
        prefix = "".join(map(_literal, tokens[:start])).lstrip().removeprefix("-")
        mask = tuple(each if each in _DIGITS else f"'{_literal(each)}" for each in number)
    zeros = whole.count("0") if is_simple else 0
    return _Section(prefix, suffix, mask, zeros, scale, condition=condition)


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency, then its locale
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*,.":  # a colour, a condition, padding or a separator
        return ""
    return token.strip('"') if token[0] == '"' else token[-1]


def _affix(tokens: list[str]) -> str:
    """The text beside a number, without the marks of a negative one: the sign is kept."""
    text = re.sub(r"\s+", " ", "".join(map(_literal, tokens)))
    if text.count("(") != text.count(")"):
        text = re.sub(r"[()]", "", text)
    text = re.sub(r"(?<![^\W\d])[-+−–—▲△]", "", text)
    return text if text.strip() else ""
