from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepglass.base.errors import StepglassError
from stepglass.tools.builtin.calculator.calculate import MAX_DEPTH, MAX_LENGTH, calculate

SUMS = {
    "(87+15)*4": "408",
    "0.1+0.2": "0.3",
    "1/3*3": "1",
    "2/3": "0.666666666666667",
    "（１２＋３）×４÷２＝？": "30",
    "1，200.50 − 0.5": "1200",
    "1,234,567 * 2": "2469134",
    "1 000 000 / 1'000 + 1_000": "2000",
    "$1,200 x 3": "3600",
    "3x4": "12",
    "2^3^2": "512",
    "-2**2": "-4",
    "2^-2": "0.25",
    "2³ + 10⁻¹": "8.1",
    "1½ * 2": "3",
    "2^100": "1267650600228229401496703205376",
    "10^20/3": "33333333333333333333.33",
    "1e-9 + 1E3": "1000.000000001",
    "15% of 200": "30",
    "100*(1+5%)^2": "110.25",
    "5% + 3%": "0.08",
    "10 % 3": "1",
    "10 % -3": "-2",
    "7 // 2": "3",
    "3.5万 除以 7": "5000",
    "2(3+4)": "14",
    "5!": "120",
    "√16 + math.sqrt(1,024)": "36",
    "sqrt(2)^2": "2",
    "floor(cbrt(27))": "3",
    "floor(log10(1000)) + ceil(log2(8)) + floor(log(243, 3))": "11",
    "sqrt(2)^2 - 2": "0",
    "sin(30°) - 0.5": "0",
    "floor(sin(30°) * 2)": "1",
    "sqrt(10^40 + 1) - 10^20": "0.000000000000000000005",
    "cbrt(-8)": "-2",
    "1.05^0.5": "1.02469507659596",
    "sin(pi) + cos(60°)": "0.5",
    "ln(e)": "1",
    "round(2.675, 2)": "2.68",
    "round(-2.5)": "-3",
    "pow(2,100) - 2^100": "0",
    "max(1, 234) + min(3,4)": "237",
    "mean(1, 2, 6)": "3",
    "0^0": "1",
    "-0.0": "0",
}


@pytest.mark.parametrize(("typed", "result"), SUMS.items())
def test_what_people_type_gives_the_right_value(typed, result):
    assert calculate(typed) == result


@pytest.mark.parametrize(
    ("typed", "result", "reading"),
    [
        ("200 + 10%", "220", "per cent of A"),
        ("80 - 25%", "60", "per cent of A"),
        ("log(1000)", "3", "base 10"),
        ("sin(30)", "-0.988031624092862", "radians"),
    ],
)
def test_where_conventions_differ_the_reading_is_stated(typed, result, reading):
    value, note = calculate(typed).splitlines()
    assert value == result
    assert reading in note


REFUSALS = [
    *((typed, "comma") for typed in ("1,5+2", "1.234,56", "0,125", "12,34", "round(1,234)")),
    *((typed, "too large") for typed in ("9**9**9", "1e999999999", "99999!", "0.1^99999")),
    *((typed, "too large") for typed in ("9" * 5000, "exp(1e9)", "round(1, 1e9)", "1.5^1e900")),
    *((typed, "not belong") for typed in ("__import__('os')", "(1).real", "0x10", "1 2", "1)")),
    *((typed, "nests") for typed in ("(" * 5000 + "1", "-" * 5000 + "1", "1^" * 5000 + "1")),
    *((typed, "zero") for typed in ("1/0", "5 % 0", "0^-1", "tan(pi/2)")),
    *((typed, "no real") for typed in ("sqrt(-1)", "ln(0)", "asin(2)", "2.5!")),
    *((typed, "too soon") for typed in ("", "1+", "(1")),
    ("sqrt(1, 2)", "does not take 2"),
    ("1" + "+1" * MAX_LENGTH, "characters long"),
]


@pytest.mark.parametrize(("typed", "cause"), REFUSALS, ids=lambda text: text[:20])
def test_a_refusal_names_its_cause(typed, cause):
    with pytest.raises(StepglassError, match=cause):
        calculate(typed)


def test_long_flat_sums_and_the_stated_depth_are_fine():
    assert calculate("+".join(["0.1"] * 20_000)) == "2000"
    assert calculate("+".join(f"1/{n}" for n in range(1, 3001))).startswith("8.5837498899")
    assert calculate("abs(" * MAX_DEPTH + "1" + ")" * MAX_DEPTH) == "1"


@given(st.decimals(-(10**9), 10**9, places=3), st.decimals(0, 10**6, places=3))
def test_decimals_are_exact(a, b):
    assert Decimal(calculate(f"{a:,f} × {b:,f} - {b:f}")) == a * b - b


@given(st.lists(st.sampled_from([*"0129.,()+-*/^%!e√²½ ", "max(", "ln(", "٣"])).map("".join))
def test_any_input_gives_a_number_or_a_refusal(typed):
    with suppress(StepglassError):
        assert Decimal(calculate(typed).splitlines()[0]).is_finite()
