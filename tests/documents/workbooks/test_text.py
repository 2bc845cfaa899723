import io
import re
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from stepglass.documents.formats import parse
from stepglass.documents.workbooks.number_format import parse_format
from stepglass.documents.workbooks.reading import read_workbook

SAMPLES = Path(__file__).parent / "samples"  # each workbook was saved in three ways by LibreOffice
SHEET = "xl/worksheets/sheet1.xml"
COSTS = """## Costs
(Hidden or filtered rows are left out: 5.)
(Hidden columns are left out: C.)
Costs of the trip
Team,Item,Amount
North,Hotel,€480.125
North,Train,-¥480
South,Weight,2.5 kg
,Share,15.5%
,Postcode,00501
,Day,2024-03-15
,Time,14:30:00
,Worked,26:00:00
,Sum,14
,Fault,#DIV/0!
,Phone,138-0013-8000
,Sales,1.5M
,Paid,TRUE
,Bus,90
,Taxi,(merged with the cell above)

## 备注
(This sheet is hidden.)
"two  spaces
and a line"
"""


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def rewritten(data, change):
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return file.getvalue()


def text(data):
    return parse(".xlsx", data)[1].text


def one_cell(value, number_format):
    book = openpyxl.Workbook()
    book.active["A1"] = value
    book.active["A1"].number_format = number_format
    return saved(book)


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods"])
def test_a_workbook_reads_as_it_is_seen_in_every_format(suffix):
    content = parse("", (SAMPLES / f"costs{suffix}").read_bytes())[1]
    assert content.text == COSTS
    assert content.notes == (
        "Costs: Hidden or filtered rows are left out: 5.",
        "Costs: Hidden columns are left out: C.",
        "The hidden sheet 备注 is included.",
        "Comments on cells are left out.",
    )


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods"])
def test_typed_rows_keep_values_hidden_cells_and_merged_ranges(suffix):
    costs, remarks = read_workbook((SAMPLES / f"costs{suffix}").read_bytes()).sheets
    assert costs.rows[2] == ["North", "Hotel", 7, 480.125]
    assert [row[3] for row in costs.rows[4:10]] == [
        *(999, 2.5, 0.155, 501),
        *(date(2024, 3, 15), time(14, 30)),
    ]
    assert (range(2, 5), range(1)) in costs.merged_indexes()
    assert (remarks.row_numbers, remarks.column_numbers, remarks.is_hidden) == ([8], [2], True)


def strict(name, xml):
    for old, new in [
        (b"spreadsheetml/2006/main", b"spreadsheetml/main"),
        (b"officeDocument/2006/relationships", b"officeDocument/relationships"),
    ]:
        xml = xml.replace(b"schemas.openxmlformats.org/" + old, b"purl.oclc.org/ooxml/" + new)
    return xml


def prefixed(name, xml):
    if name != SHEET:
        return xml
    return re.sub(rb"<(/?)(\w+[\s/>])", rb"<\1x:\2", xml).replace(b"xmlns=", b"xmlns:x=")


def address_last(name, xml):
    return re.sub(rb'<(c|row) r="(\w+)"([^>]*?)(/?)>', rb"<\1\3 r='\2'\4>", xml)


def no_row_numbers(name, xml):
    return re.sub(rb'<row r="\d+"', b"<row", xml) if name == SHEET else xml


def indented(name, xml):
    return re.sub(rb"><(c|v|f|row|/c|/row)\b", rb">\n  <\1", xml)


def empty_fills(name, xml):
    return re.sub(rb"<fill>.*?</fill>", b"<fill/>", xml)


def far_off_style(name, xml):
    far = b'<row r="1048576"><c r="XFD1048576" s="1"/></row></sheetData>'
    return xml.replace(b"</sheetData>", far)


@pytest.mark.parametrize(
    "change",
    [strict, prefixed, address_last, no_row_numbers, indented, empty_fills, far_off_style],
)
def test_other_programs_xml_reads_the_same(change):
    assert text(rewritten((SAMPLES / "costs.xlsx").read_bytes(), change)) == COSTS


@pytest.mark.parametrize(
    ("code", "value", "shown"),
    [
        ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', -1234.5, "-$1234.5"),
        ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', 0, "$0"),
        ("#,##0.00\\ [$€-407];[Red]\\-#,##0.00\\ [$€-407]", -3, "-3 €"),
        ("[$R$-416]\\ #,##0.00", 12.29, "R$ 12.29"),
        ("#,##0.00_ ;[Red]\\(#,##0.00\\)", -2.345, "-2.345"),
        ('0.00"元"', 8, "8元"),
        ('General" days"', 3, "3 days"),
        ('0" t-shirts (large)"', 3, "3 t-shirts (large)"),
        ('0"%"', 15, "15%"),
        ('0\\.0,"万"', 123456, "12.3万"),
        ("#,##0,", 123456, "123456"),
        ('[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', 2500, "2.5K"),
        ('[=1]"男";[=0]"女"', 0, "女"),
        ("[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", 2125550100, "(212) 555-0100"),
        ("[>=100000]##\\,##\\,##0.00;##,##0.00", 1234567.5, "1234567.5"),
        ('"INV-"0000', 42, "INV-0042"),
        ("+0.0%;-0.0%", -0.05, "-5%"),
        ("0.00E+00", 5, "5"),
        ('# ?/16" in"', 1.5, "1.5 in"),
    ],
)
def test_a_format_adds_its_meaning_and_takes_no_digit_away(code, value, shown):
    assert parse_format(code).show(value) == shown


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (12.5, "0.0 km", "12.5 km"),
        (3, 'G/通用格式"m"', "3m"),
        (45366, '[$-411]ggge"年"m"月"d"日"', "2024-03-15"),
        (datetime(2024, 3, 15, 9, 5), "yyyy/m/d h:mm", "2024-03-15 09:05:00"),
        (-1.5 / 24, "h:mm", "-1:30:00"),
        (time(14, 30), '上午/下午h"时"mm"分"', "14:30:00"),
        (date(1850, 6, 1), "yyyy-mm-dd", "1850-06-01"),
        ("#N/A", "General", "#N/A"),
        ("007", '0" kg"', "007"),
    ],
)
def test_a_cell_is_not_mistaken_for_another_kind(value, code, shown):
    assert text(one_cell(value, code)) == f"## Sheet\n{shown}\n"


@pytest.mark.parametrize(("number", "shown"), [(31, "2024-03-15"), (58, "2024-03-15"), (33, "")])
def test_built_in_east_asian_formats_are_dates_and_times(number, shown):
    data = rewritten(
        one_cell(45366 if shown else 0.75, "mm-dd-yy"),
        lambda name, xml: xml.replace(b'numFmtId="14"', b'numFmtId="%d"' % number),
    )
    assert text(data) == f"## Sheet\n{shown or '18:00:00'}\n"


def test_a_long_order_number_keeps_every_digit():
    data = rewritten(
        one_cell(5, "General"), lambda name, xml: xml.replace(b">5<", b">202403150000123457<")
    )
    assert text(data) == "## Sheet\n202403150000123457\n"


def test_a_heading_merged_across_names_each_of_its_columns():
    book = openpyxl.Workbook()
    for row in (["Shop", "2024", None], [None, "May", "June"], ["Mill", 1, 2]):
        book.active.append(row)
    book.active.merge_cells("B1:C1")
    book.active.merge_cells("A1:A2")
    assert text(saved(book)) == "## Sheet\nShop,2024,2024\nShop,May,June\nMill,1,2\n"


def test_a_workbook_without_cells_gives_no_text():
    assert text(saved(openpyxl.Workbook())) == ""


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods"])
def test_struck_and_raised_text_in_cells_is_marked(suffix):
    lines = parse(suffix, (SAMPLES / f"looks{suffix}").read_bytes())[1].text.splitlines()
    assert lines[2:] == ["~~Cancelled~~,~~90~~", "10⁶ cells,5", "~~ninety~~ thirty,12.3456万元"]


def test_the_first_piece_of_a_text_has_its_cells_look():
    book = openpyxl.Workbook()
    book.active["A1"] = CellRichText("ninety", TextBlock(InlineFont(b=True), " thirty"))
    book.active["A1"].font = Font(strike=True)
    assert text(saved(book)).splitlines()[1] == "~~ninety~~ thirty"


def test_a_year_of_a_japanese_era_is_a_date():
    assert parse_format('[$-411]ggge"年"').is_date


def test_a_shift_that_ends_at_midnight_does_not_end_in_1900():
    assert text(one_cell(1, "h:mm")).splitlines()[1] == "24:00:00"
