"""The calculator's numbers: exact fractions, bounded so that no operation can take long."""

import math
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from functools import reduce

from ....base.errors import StepglassError
from ....base.language import tr

MAX_DIGITS = 1000
SHOWN_DIGITS = 15  # for a result such as 1/3, whose digits never end
_MAX_MAGNITUDE = 10**MAX_DIGITS
_DECIMALS = Context(prec=50)


class Arithmetic:
    """The operations of one calculation. It tracks how many digits survive their rounding."""

    def __init__(self) -> None:
        self._reliable_digits: int | None = None  # None until something is rounded

    def bounded(self, value: Fraction) -> Fraction:
        if abs(value.numerator) >= _MAX_MAGNITUDE * value.denominator:
            raise OverflowError
        if value.denominator <= _MAX_MAGNITUDE:
            return value
        if abs(value) * _MAX_MAGNITUDE < 1:
            raise OverflowError
        return self.rounded(_decimal(value))

    def rounded(self, value: Decimal | float) -> Fraction:
        digits = SHOWN_DIGITS if isinstance(value, float) else _DECIMALS.prec - 5
        self._reliable_digits = min(digits, self._reliable_digits or digits)
        if isinstance(value, Decimal) and abs(value.adjusted()) >= MAX_DIGITS:
            raise OverflowError
        return Fraction(value)

    def add(self, one: Fraction, other: Fraction) -> Fraction:
        """Add two numbers. A sum that is only rounding error, as in sqrt(2)^2 - 2, becomes 0."""
        total = one + other
        if self._reliable_digits and abs(total) * 10**self._reliable_digits < abs(one):
            return Fraction(0)
        return self.bounded(total)

    def power(self, base: Fraction, exponent: Fraction) -> Fraction:
        if base == 0:
            return Fraction(0 ** ((exponent > 0) - (exponent < 0)))
        digits = math.log10(max(abs(base.numerator), base.denominator))
        if exponent.denominator == 1 and abs(exponent) * Fraction(digits) <= MAX_DIGITS:
            return self.bounded(base**exponent.numerator)
        if base < 0 and exponent.denominator % 2 == 0:
            raise ValueError
        size = _DECIMALS.power(_decimal(abs(base)), _decimal(exponent))
        if not size:
            raise OverflowError
        return self.rounded(size) * (-1 if base < 0 and exponent.numerator % 2 else 1)

    def apply(self, name: str, values: list[Fraction]) -> Fraction:
        """Call one of `ONE_ARG_FUNCTIONS` or `MULTI_ARG_FUNCTIONS`."""
        if self._reliable_digits and name in ("floor", "ceil", "round", "factorial"):
            values = [Fraction(self.show(value, self._reliable_digits)) for value in values]
        match name, values:
            case "sqrt", [x]:
                return self.power(x, Fraction(1, 2))
            case "cbrt", [x]:
                return self.power(x, Fraction(1, 3))
            case "pow", [x, y]:
                return self.power(x, y)
            case "exp", [x]:
                return self.power(self.rounded(CONSTANTS["e"]), x)
            case "ln", [x]:
                return self._ln(x)
            case "log" | "lg" | "log10", [x]:
                return self._ln(x) / self._ln(Fraction(10))
            case "log2", [x]:
                return self._ln(x) / self._ln(Fraction(2))
            case "log", [x, base]:
                return self._ln(x) / self._ln(base)
            case "sin" | "cos", [x]:
                return self._sin_or_cos(getattr(math, name), x)
            case "tan", [x]:
                return self._sin_or_cos(math.sin, x) / self._sin_or_cos(math.cos, x)
            case "asin" | "acos" | "atan" | "radians" | "degrees", [x]:
                return self.rounded(getattr(math, name)(x))
            case "abs", [x]:
                return abs(x)
            case "floor" | "ceil", [x]:
                return Fraction(getattr(math, name)(x))
            case "round", [x]:
                return _round(x, 0)
            case "round", [x, places]:
                return _round(x, _as_integer(places, MAX_DIGITS))
            case "factorial", [x]:
                return Fraction(math.factorial(_as_integer(x, MAX_DIGITS)))
            case "gcd", [_, *_]:
                return Fraction(math.gcd(*(_as_integer(x, _MAX_MAGNITUDE) for x in values)))
            case "min" | "max", [_, *_]:
                return min(values) if name == "min" else max(values)
            case "sum" | "mean", [_, *_]:
                total = reduce(self.add, values)
                return total if name == "sum" else total / len(values)
        raise StepglassError(
            tr(
                "{name} does not take {count} values. Check its commas.",
                name=name,
                count=len(values),
            )
        )

    def show(self, value: Fraction, digits: int = SHOWN_DIGITS) -> str:
        """Format a number with no separator or exponent. A finite decimal is shown in full."""
        if not self._reliable_digits and _MAX_MAGNITUDE % value.denominator == 0:
            digits = 2 * MAX_DIGITS
        else:  # a large amount keeps its cents, if those digits are reliable
            with_cents = len(str(abs(int(value)))) + 2
            digits = max(digits, min(with_cents, self._reliable_digits or with_cents))
        context = Context(prec=digits)
        return f"{context.divide(value.numerator, value.denominator).normalize(context):f}"

    def _ln(self, value: Fraction) -> Fraction:
        if value <= 0:
            raise ValueError
        return self.rounded(_DECIMALS.ln(_decimal(value)))

    def _sin_or_cos(self, function: Callable[[float], float], angle: Fraction) -> Fraction:
        turn = 2 * Fraction(PI)
        if abs(angle) > 10**30:  # our pi has too few digits to reduce such an angle
            raise ValueError
        result = function(float(angle % turn if abs(angle) > turn else angle))
        # A float's pi is not quite pi, yet sin(pi) is 0.
        return self.rounded(0.0 if abs(result) < 1e-15 and abs(angle) > 1 else result)


PI = Decimal("3.14159265358979323846264338327950288419716939937510")
CONSTANTS = {"pi": PI, "π": PI, "e": _DECIMALS.exp(1)}
ONE_ARG_FUNCTIONS = (
    *("sqrt", "cbrt", "exp", "ln", "lg", "log10", "log2", "abs", "floor", "ceil", "factorial"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "radians", "degrees"),
)
MULTI_ARG_FUNCTIONS = ("round", "log", "pow", "min", "max", "sum", "mean", "gcd")


def _decimal(value: Fraction) -> Decimal:
    return _DECIMALS.divide(value.numerator, value.denominator)


def _as_integer(value: Fraction, limit: int) -> int:
    if value.denominator != 1:
        raise ValueError
    if abs(value) > limit:
        raise OverflowError
    return value.numerator


def _round(value: Fraction, places: int) -> Fraction:
    """Halves go away from zero, as at school."""
    unit = Fraction(10) ** -places
    return math.floor(abs(value) / unit + Fraction(1, 2)) * unit * (-1 if value < 0 else 1)
