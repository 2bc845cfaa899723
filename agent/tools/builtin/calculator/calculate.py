"""Arithmetic as people type it, read by a small parser and never by `eval`."""

import decimal
import re
import time
import unicodedata
from fractions import Fraction

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.text import one_line
from ...functions import tool
from .arithmetic import (
    CONSTANTS,
    MAX_DIGITS,
    MULTI_ARG_FUNCTIONS,
    ONE_ARG_FUNCTIONS,
    PI,
    Arithmetic,
)

MAX_LENGTH = 100_000
MAX_DEPTH = 50
MAX_SECONDS = 5

_SYMBOLS = str.maketrans("×✕✖·⋅∗÷∕⁄−–—。、[]{}【】", "******///---.,()()()", "$¥€£")
_WORDS = {
    **dict.fromkeys(("x", "of", "times", "乘", "乘以"), "*"),
    **dict.fromkeys(("plus", "加", "加上"), "+"),
    **dict.fromkeys(("minus", "减", "减去"), "-"),
    "除以": "/",
    "**": "^",
}
_SUFFIXES: dict[str, Fraction | int] = {
    "%": Fraction(1, 100),
    "‰": Fraction(1, 1000),
    "万": 10**4,
    "亿": 10**8,
}
_TOKEN = re.compile(
    r"""0x[0-9a-f]+  # one token, so that it is refused and not read as 0 times something
    | (?: [1-9]\d{0,2} (?P<mark>[,_'’ ]) \d{3} (?:(?P=mark)\d{3})* (?!\d) (?:\.\d*)?
        | \d+\.?\d* | \.\d+ ) (?:e[+-]?\d+)?
    | log10 | log2 | [a-z_]+ | \*\* | // | [乘除]以 | 加上 | 减去 | \S""",
    re.VERBOSE,
)


@tool(kind="read")
def calculate(expression: str) -> str:
    """Do arithmetic, such as (2+3)*4 or sqrt(2). Use only when you have numbers to work on."""
    if len(expression) > MAX_LENGTH:
        raise StepglassError(
            tr("The expression is over {limit} characters long. Split it up.", limit=MAX_LENGTH)
        )
    try:
        return _Parser(_tokens(expression)).answer()
    except ZeroDivisionError:
        raise StepglassError(tr("This divides by zero, so it has no result.")) from None
    except (OverflowError, decimal.Overflow):
        raise StepglassError(
            tr(
                "A number here is too large or too small: the limit is {limit} digits.",
                limit=MAX_DIGITS,
            )
        ) from None
    except ValueError:
        raise StepglassError(
            tr("This has no real result: a function was given a value outside its range.")
        ) from None


def _tokens(typed: str) -> list[str]:
    def plain(text: str) -> str:
        return unicodedata.normalize("NFKC", text)

    # These two go first, or normalising would turn 2³ into 23 and 1½ into 11/2.
    text = re.sub("⁻?[⁰¹²³⁴-⁹]+", lambda raised: f"^({plain(raised[0])})", typed)
    text = re.sub(r"(?<!\d)(\d*) ?([¼-¾⅐-⅞])", lambda m: f"({m[1] or 0}+{plain(m[2])})", text)
    text = "".join(char for char in plain(text) if unicodedata.category(char) != "Cf")
    text = " ".join(text.lower().translate(_SYMBOLS).replace("math.", "").split())
    text = text.lstrip("= ").rstrip("=?. ")
    text = re.sub(r"%(?= ?[\d.(])|(?<= )%(?= -\d)", " mod ", text)  # else % means per cent
    return [_WORDS.get(token[0], token[0]) for token in _TOKEN.finditer(text)]


class _Parser:
    """Recursive descent, one method for each level of precedence, which evaluates as it parses."""

    def __init__(self, tokens: list[str]) -> None:
        self._pending = ["", *reversed(tokens)]  # a stack; "" is the end
        self._last = ""
        self._depth = 0
        self._in_list = False  # whether a comma could separate two values here
        self._deadline = time.monotonic() + MAX_SECONDS
        self._numbers = Arithmetic()
        self._assumptions: dict[str, None] = {}  # notes on how ambiguous input was read

    def answer(self) -> str:
        value = self._sum()
        self._expect("")
        return "\n".join([self._numbers.show(value), *self._assumptions])

    def _sum(self) -> Fraction:
        total = self._product()
        all_percent = self._last == "%"
        while sign := self._take("+", "-"):
            is_percent = self._pending[-2:-1] == ["%"]
            remaining = len(self._pending)
            term = self._product()
            is_percent = is_percent and remaining - len(self._pending) == 2
            if is_percent and not all_percent and total != 1:
                term *= total
                self._assumptions[tr("(A + B% was read as A plus B per cent of A.)")] = None
            all_percent = all_percent and is_percent
            total = self._numbers.add(total, term if sign == "+" else -term)
        return total

    def _product(self) -> Fraction:
        value = self._signed()
        while True:
            implied = self._pending[-1] in (
                "(",
                "√",
                *CONSTANTS,
                *ONE_ARG_FUNCTIONS,
                *MULTI_ARG_FUNCTIONS,
            )
            match "*" if implied else self._take("*", "/", "//", "mod"):
                case "*":
                    value *= self._signed()
                case "/":
                    value /= self._signed()
                case "//":
                    value = Fraction(value // self._signed())
                case "mod":
                    value %= self._signed()
                case _:
                    return value
            value = self._numbers.bounded(value)

    def _signed(self) -> Fraction:
        """Every kind of nesting passes through here, so the depth is limited here."""
        if self._depth > MAX_DEPTH:
            raise StepglassError(
                tr("The expression nests over {limit} levels deep. Split it up.", limit=MAX_DEPTH)
            )
        if time.monotonic() > self._deadline:
            raise StepglassError(tr("The expression takes too long to calculate. Split it up."))
        self._depth += 1
        if sign := self._take("+", "-"):
            value = self._signed() * (-1 if sign == "-" else 1)
        elif self._take("√"):
            value = self._numbers.apply("sqrt", [self._signed()])
        else:
            value = self._suffixed()
            if self._take("^"):
                value = self._numbers.power(value, self._signed())
        self._depth -= 1
        return value

    def _suffixed(self) -> Fraction:
        value = self._atom()
        if self._take("!"):  # only once: 5!! is another function
            value = self._numbers.apply("factorial", [value])
        if self._take("°"):
            value *= self._numbers.rounded(PI) / 180
        while suffix := self._take(*_SUFFIXES):
            value = self._numbers.bounded(value * _SUFFIXES[suffix])
        return self._numbers.bounded(value)

    def _atom(self) -> Fraction:
        if self._take("("):
            value = self._sum()
            self._expect(")")
            return value
        if name := self._take(*CONSTANTS):
            return self._numbers.rounded(CONSTANTS[name])
        if name := self._take(*ONE_ARG_FUNCTIONS, *MULTI_ARG_FUNCTIONS):
            return self._function(name)
        token = self._pending[-1]
        if not re.match(r"(?!0x)\.?\d", token):
            raise self._unexpected()
        if "," in token and self._in_list:
            raise _unclear_comma(token)
        digits, _, exponent = re.sub("[,_'’ ]", "", self._take(token)).partition("e")
        if len(digits) > 2 * MAX_DIGITS or abs(float(exponent or 0)) > MAX_DIGITS:
            raise OverflowError
        return Fraction(digits) * Fraction(10) ** int(exponent or 0)

    def _function(self, name: str) -> Fraction:
        self._expect("(")
        # In pow(2,100) the comma must separate two values, since pow cannot take just one.
        lone = self._pending[-2:-1] == [")"] and not re.search(",0", self._pending[-1])
        if lone and name in ("pow", "min", "max", "gcd"):
            self._pending += reversed(re.split("(,)", self._pending.pop()))
        outer, self._in_list = self._in_list, name in MULTI_ARG_FUNCTIONS
        values = [self._sum()]
        while self._take(",", ";"):
            values.append(self._sum())
        if name == "log" and len(values) == 1:
            self._assumptions[tr("(log was read as base 10; ln is the natural logarithm.)")] = None
        if name in ("sin", "cos", "tan") and values[0].denominator == 1 and abs(values[0]) > 6:
            self._assumptions[tr("(The angle was read as radians; write 30° for degrees.)")] = None
        self._expect(")")
        self._in_list = outer
        return self._numbers.apply(name, values)

    def _take(self, *wanted: str) -> str:
        if self._pending[-1] not in wanted:
            return ""
        self._last = self._pending.pop()
        return self._last

    def _expect(self, token: str) -> None:
        if self._pending[-1] != token:
            raise self._unexpected()
        self._take(token)

    def _unexpected(self) -> StepglassError:
        match self._pending[-1]:
            case "":
                return StepglassError(
                    tr("The expression ends too soon: a number or a closing bracket is missing.")
                )
            case ",":
                return _unclear_comma(f"{self._last},{self._pending[-2]}")
        return StepglassError(
            tr(
                "“{token}” does not belong there. Give only numbers, + - * / ^ % ! ( ) "
                "and these functions: {functions}.",
                token=one_line(self._pending[-1], 40),
                functions=", ".join(sorted(ONE_ARG_FUNCTIONS + MULTI_ARG_FUNCTIONS)),
            )
        )


def _unclear_comma(number: str) -> StepglassError:
    return StepglassError(
        tr(
            "The comma in “{number}” is ambiguous. Write decimals with a point, leave out "
            "thousands separators, and put a space after a comma between values.",
            number=one_line(number, 40),
        )
    )
