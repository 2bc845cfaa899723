import io
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pytest

from stepglass.base.errors import StepglassError
from stepglass.documents.write_excel import workbook_bytes


def sheet_of(data):
    return openpyxl.load_workbook(io.BytesIO(data)).active


@pytest.mark.parametrize(
    ("value", "saved", "kind"),
    [
        (12, 12, "n"),
        (Decimal("1200.50"), 1200.5, "n"),
        (True, True, "b"),
        (None, None, "n"),
        (date(2026, 3, 4), datetime(2026, 3, 4), "d"),
        ("007", "007", "s"),
        ("=1+1", "=1+1", "s"),
        ("#N/A", "#N/A", "s"),
        ("bell\a", "bell_x0007_", "s"),
        (110101199003077777, "110101199003077777", "s"),
        (float("inf"), "inf", "s"),
        (date(1815, 6, 18), "1815-06-18", "s"),
        (datetime(2026, 3, 4, tzinfo=UTC), "2026-03-04 00:00:00+00:00", "s"),
    ],
)
def test_a_value_keeps_its_type_unless_excel_would_change_it(value, saved, kind):
    cell = sheet_of(workbook_bytes(["value"], iter([[value]])))["A2"]
    assert (cell.value, cell.data_type) == (saved, kind)


def test_the_header_is_bold_text_that_stays_in_view_above_columns_that_fit():
    sheet = sheet_of(workbook_bytes(["=id", "name"], [[1, "杭州西湖区分公司"]]))
    assert (sheet["A1"].data_type, sheet["A1"].font.b, sheet.freeze_panes) == ("s", True, "A2")
    assert [sheet.column_dimensions[name].width for name in "AB"] == [8, 20]


def test_a_text_too_long_for_a_cell_is_refused_and_not_cut():
    with pytest.raises(StepglassError, match=r"Save the table as \.csv"):
        workbook_bytes(["text"], [["x" * 40_000]])
