from decimal import Decimal

import pytest

from stepglass.documents.table_records import Column, ResultTable
from stepglass.inspection.result_chart import chart_of
from stepglass.inspection.result_table import ShownTable, table_html


def table(rows, chart="", first="text", names=("k", "v")):
    columns = (Column(names[0], first), *(Column(name, "number") for name in names[1:]))
    return ShownTable(ResultTable(columns, len(rows), len(rows), chart=chart), rows)


def test_amounts_have_separators_and_years_do_not():
    shown = table([["2024", "-1234567.50"]], first="number", names=("year", "amount"))
    assert [shown.cell(0, 0), shown.cell(0, 1)] == ["2024", "−1,234,567.50"]
    assert shown.value(0, 1) == Decimal("-1234567.50")


def test_text_stays_text_in_html():
    page = "".join(table_html(table([["<script>", "1200"]], names=("<b>", "v"))))
    assert '<td>&lt;script&gt;</td><td class="amount">1,200</td>' in page
    assert "<b>" not in page


def test_bars_start_at_zero_and_an_empty_cell_has_none():
    chart = chart_of(table([["a", "300000"], ["b", "400000"], ["c", ""]], "bar"))
    assert (chart.zero, chart.heights) == (0, [[0.75, 1, None]])
    assert [tick.label for tick in chart.up] == ["0", "100k", "200k", "300k", "400k"]


def test_a_line_spaces_dates_by_time():
    rows = [["2024-01-11", "3"], ["2024-01-01", "1"], ["2024-01-02", "2"]]
    first, second, last = chart_of(table(rows, "line", "date")).places
    assert (second - first) / (last - first) == pytest.approx(0.1)


def test_a_chart_says_what_it_leaves_out():
    chart = chart_of(table([[str(n), "1"] for n in range(500)], "bar"))
    assert chart.note.startswith("The chart shows 120 of 500 rows")


@pytest.mark.parametrize("value", ["0", "5", "-5", "1e-300", "1e+99"])
def test_a_chart_of_equal_values_has_a_scale(value):
    chart = chart_of(table([["1", value], ["1", value], ["2", "nan"]], "scatter", "number"))
    assert 0 <= chart.heights[0][0] <= 1
