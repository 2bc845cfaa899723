"""Sheets as people keep them. These tests run the child's side in the test's own process."""

import io
import sqlite3
from contextlib import closing
from datetime import date

import openpyxl
import pytest

from stepglass.base.errors import StepglassError
from stepglass.log.events import new_id
from stepglass.tools.builtin.tables import grids, queries, raw_table
from stepglass.tools.builtin.tables.source import Source


@pytest.fixture
def ask(tmp_path):
    def run(content, sql="FROM t", name="t.csv"):
        data = content.encode() if isinstance(content, str) else content
        text, table = queries.run("query", [Source(name, new_id(), data=data)], tmp_path, (sql, ""))
        return text.split("\n\n")[0].split("\n"), " ".join(table.notes)

    return run


def workbook(merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        book.worksheets[0].merge_cells(cells)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_each_column_is_read_in_its_own_spelling(ask):
    columns = {
        "yuan": (["￥1,200.50", "3元", "1.2万"], "13203.50"),
        "german": (["1.250,50 €", "1.000 €", "-0,5 €"], "2250.00"),
        "spaces": (["1\u00a0200,5", "7", "2 000"], "3207.5"),
        "swiss": (["1'200.50", "CHF 3", "１２．５"], "1216.00"),
        "minus": (["(310.75)", "10-", "−0.25"], "-321.00"),
        "percent": (["15%", "2.5%", "0.3"], "0.475"),
        "both": (["1,200.50", "1.250,50", "9"], "2460.00"),
        "area": (["12 m2", "3 m²", "1"], "16"),
        "power": (["1.5e3", "2", "-1E-1"], "1501.9"),
    }
    rows = zip(*(values for values, _ in columns.values()), strict=True)
    text = "\n".join(map(";".join, [columns, *rows]))
    lines, notes = ask(text, "SELECT sum(COLUMNS(*)) FROM t")
    assert lines[1].split(",") == [total for _, total in columns.values()]
    assert "“￥1,200.50” was read as 1200.5" in notes


def test_ids_stay_text(ask):
    text = (
        "a,b,c,d\n007,110101199003071234,+8613800138000,1001\n12,5,+8613800138001,A17\n3,6,7,1002"
    )
    assert ask(text) == (text.split("\n"), "")


def test_addresses_and_versions_stay_text(ask):
    text = "ip,version\n192.168.100.200,1.10\n10.100.100.100,1.2.3\n10.100.100.101,1.9"
    assert ask(text) == (text.split("\n"), "")


def test_one_column_with_decimal_commas_is_not_two(ask):
    assert ask("amount\n1,5\n2\n2,25\n")[0] == ["amount", "1.50", "2.00", "2.25"]


def test_a_workbooks_column_in_two_currencies_is_not_added_up(ask):
    book = openpyxl.Workbook()
    book.active.append(["cost"])
    for row, sign in enumerate("€$", 2):
        book.active.cell(row, 1, 480).number_format = f'"{sign}"0'
    book.save(saved := io.BytesIO())
    lines, notes = ask(saved.getvalue(), name="t.xlsx")
    assert lines == ["cost", "€480", "$480"]
    assert "mixes units" in notes


def test_dates_in_several_spellings_become_dates(ask):
    spellings = ["2024-01-31", "2024/1/31", "2024年1月31日", "31.01.2024", "31 Jan 2024"]
    spellings += ["January 31, 2024", "31/01/2024", "2024-01-31 09:30", "31/01/2024 1:05 PM"]
    text = "day;n\n" + "".join(f"{each};1\n" for each in [*spellings, "01/02/2024", "2024-02-31"])
    lines, notes = ask(text, "SELECT day::DATE, count(*) FROM t GROUP BY 1 ORDER BY 1")
    assert lines[1:] == ["2024-01-31,9", "2024-02-01,1", ",1"]
    assert "“2024-02-31”" in notes


@pytest.mark.parametrize(
    ("values", "note"),
    [
        (["1.234", "2.500"], "“1.234” can mean 1.234 or 1234"),
        (["1,200.50", "1.250,50", "1,300"], "“1,300” can mean 1300 or 1.3"),
        (["01/02/2024", "03/04/2024"], "more than one date"),
        (["13/02/2024", "02/13/2024", "03/04/2024"], "“03/04/2024” can be more than one date"),
        (["$5", "€5"], "mixes units"),
        (["15%", "20"], "mixes units"),
    ],
)
def test_an_ambiguous_column_stays_text_and_says_why(ask, values, note):
    lines, notes = ask(
        "k;v\n" + "".join(f"a;{x}\n" for x in values), "SELECT DISTINCT typeof(v) FROM t"
    )
    assert lines[1:] == ["VARCHAR"]
    assert note in notes


def test_a_word_among_numbers_is_reported_and_kept_beside_them(ask):
    lines, notes = ask("k,v\na,1\nb,about 5\nc,2\nd,n/a\ne,4\n")
    assert lines == ["k,v,v_text", "a,1,", "b,,about 5", "c,2,", "d,,n/a", "e,4,"]
    assert "count as empty (2)" in notes


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Sales,,\n,,\n{h}{a}\n,,\n{b}", "above the header: “Sales”"),
        ("Exported:,2024-01-01\nBy:,Li\n{h}{a}{b}", "“By: Li”"),
        ("{h},,(kg)\n{a}{b}", "row of units"),
        ("{h}{a}East total,,30\n{b}小计,,12\n合 计,,42\n", "total rows (3)"),
        ("{h}{a}East,Subtotal,30\n{b}West,Subtotal,12\n", "total rows (2)"),
        ("{h}总计,,42\n{a}{b}", "total rows (1)"),
        ("{h}{a}{b},,42\n", "total rows (1)"),
        ("{h}{a}{b}Total,,42\nAverage,,10.5\n\nSource: our shop,,\n", "below the table"),
        ("{h}{a}{b}Total,,40\n", "“Total” is not the sum"),
        ("{h}{a}{h}{b}", "repeats of the header: 1"),
        ("```csv\n{h}{a}{b}```\n", ""),
    ],
)
def test_rows_that_are_not_data_are_skipped_and_reported(ask, text, note):
    parts = {"h": "region,item,amount\n", "a": "East,pen,10\nEast,ink,20\n"}
    lines, notes = ask(
        text.format(**parts, b="West,pen,5\nWest,ink,7\n"), "SELECT count(*), sum(amount) FROM t"
    )
    assert lines[1] == "4,42"
    assert note in notes


def test_many_subtotals_are_all_skipped(ask):
    groups = "".join(f"g{n},a,{n}\ng{n},b,1\ng{n} total,,{n + 1}\n" for n in range(1, 41))
    lines, notes = ask(f"k,item,n\n{groups}Grand total,,860\n", "SELECT count(*), sum(n) FROM t")
    assert (lines[1], "not the sum" in notes) == ("80,860", False)


def test_a_row_that_only_happens_to_be_a_sum_is_data(ask):
    assert ask("n,note\n1,\n2,\n3,\n6,x\n12,\n", "SELECT sum(n) FROM t")[0][1] == "24"


def test_a_cell_beyond_the_header_is_kept_and_reported(ask):
    lines, notes = ask("k,n\n" + "a,1\n" * 70 + "b,2,late\n", "FROM t WHERE n = 2")
    assert lines == ["k,n,column3", "b,2,late"]
    assert "more cells than the header" in notes


def test_a_name_that_holds_the_word_total_is_data(ask):
    text = (
        "firm,item,amount\nShell,oil,10\nTotal,oil,10\nBP,Total care,20\nEni,gas,1\nTotal,gas,3\n"
    )
    assert ask(text, "SELECT count(*), sum(amount) FROM t")[0][1] == "5,44"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("region,2023,2024\nEast,5,6\nWest,7,8\n", "region,2023,2024"),
        ("East,5.5,6\nWest,7,8\n", "column1,column2,column3"),
        ("a,A,,b\n1,2,3,x\n", "a,A_2,column3,b"),
        (
            "city,2023,,2024,\n,H1,H2,H1,H2\nOslo,1,2,3,4\nBern,5,6,7,8\n",
            "city,2023 H1,2023 H2,2024 H1,2024 H2",
        ),
        ("name,city\nLi,Oslo\nWu,Bern\n", "name,city"),
        ("name,note,amount\nLi,,\nWu,late,5\nXu,,6\n", "name,note,amount"),
        ("amount\n1\n2\n", "amount"),
    ],
)
def test_columns_are_named_as_in_the_header(ask, text, names):
    assert ask(text)[0][0] == names


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-8-sig"])
def test_other_encodings_are_read(ask, encoding):
    data = "地区\t金额\r\n华东地区\t5\r\n华北地区\t6\r\n".encode(encoding)
    assert ask(data)[0] == ["地区,金额", "华东地区,5", "华北地区,6"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('a,b\n"x,1\ny,2\n', "Line 2 has a quote that is not closed"),
        ("a,b\n" + "x,1\n" * 70 + "y,1,200\n", "more cells than the header: y,1,200"),
        ("", "It is empty"),
        (b"PK\x03\x04 and no more", "It is damaged"),
        (b"%PDF-1.7", "It is not a table"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(ask, content, cause):
    with pytest.raises(StepglassError, match=f"Cannot read t.csv.*{cause}"):
        ask(content)


@pytest.mark.parametrize("max_distinct", [0, 100])
def test_a_spelling_far_down_a_large_file_is_found(ask, monkeypatch, max_distinct):
    monkeypatch.setattr(grids, "START_BYTES", 200)
    monkeypatch.setattr(raw_table, "SAMPLE_ROWS", 10)
    monkeypatch.setattr(raw_table, "MAX_DISTINCT", max_distinct)
    rows = "01/02/2024,1,5,\n" * 100 + '13/02/2024,007,"1,200.25",3\nTotal,,1700.25,3\n'
    sql = "SELECT min(day), min(id), sum(amount), sum(late) FROM t"
    assert ask(f"Report\nday,id,amount,late\n{rows}", sql)[0][1] == "2024-02-01,007,1700.25,3"


def test_a_workbook_has_a_table_for_each_sheet(ask):
    sales = [
        ["Sales in 2024"],
        ["region", "day", "Q1", None, "Q2", None],
        [None, None, "units", "price", "units", "price"],
        ["East", date(2024, 1, 5), 1, 1.234, 2, "1.250,50"],
        [None, date(2024, 1, 6), 3, 2.5, 4, 1.125],
        ["Total", None, 4, None, 6, None],
    ]
    merged = ["A1:F1", "A2:A3", "B2:B3", "C2:D2", "E2:F2", "A4:A5"]
    data = workbook(merged, Sales=sales, Empty=[], **{"Our aims": [["aim"], [9]]})
    assert ask(data, name="t.xlsx")[0] == [
        "region,day,Q1 units,Q1 price,Q2 units,Q2 price",
        "East,2024-01-05,1,1.234,2,1250.500",
        "East,2024-01-06,3,2.500,4,1.125",
    ]
    sql = 'SELECT count(*), max(aim) FROM "t.Sales", "t.Our aims"'
    assert ask(data, sql, name="t.xlsx")[0][1] == "2,9"


def test_a_databases_tables_keep_their_names_and_all_their_rows(ask, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database, database:
        database.execute("CREATE TABLE orders (firm, amount)")
        database.execute(
            "INSERT INTO orders VALUES ('a', '1,200.50'), ('b', 1.125), ('Total', 1201.625)"
        )
    lines, _ = ask((tmp_path / "shop.db").read_bytes(), "SELECT sum(amount) FROM orders", "shop.db")
    assert lines[1] == "2403.250"


@pytest.mark.parametrize("values", [['"1,200"', '"15,400"'], ['"1,250"', "2"], ["1.200", "310"]])
def test_a_thousands_mark_that_nothing_settles_is_not_guessed_between_commas(ask, values):
    lines, notes = ask("k,v\n" + "".join(f"a,{x}\n" for x in values), "SELECT typeof(v) FROM t")
    assert lines[1] == "VARCHAR"
    assert "can mean" in notes


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ('k,金额\na,"1,200"\nb,310', "1510"),
        ('k,v\na,"$1,200"\nb,$310', "1510"),
        ('k,v\n2.5,"1,200"\n3,310', "1510"),
        ("k,v\na,1.200\nb,3.125", "4.325"),
        ('k,v\na,"1,200"\nb,310', "1510"),
        ("k;v\na;1.200\nb;310", "1510"),
    ],
)
def test_the_language_the_currency_or_another_number_settles_the_mark(ask, text, total):
    assert ask(text, "SELECT sum(#2) FROM t")[0][1] == total


@pytest.mark.parametrize(
    ("first", "is_cover"),
    [
        ([["Exported from the shop"], ["Exported on 2024-01-31"]], True),
        ([["Sales"], [], ["By:", "Li"], ["Day:", date(2024, 1, 31)], ["Version:", 2]], True),
        ([["name", "town"], ["Li", "Bonn"]], False),
        ([["aim"], [9]], False),
        ([["name"], ["Li"], ["Wu"], ["Ma"]], False),
    ],
)
def test_a_workbooks_name_stands_for_its_first_table_and_not_for_a_cover(ask, first, is_cover):
    lines, notes = ask(workbook(One=first, Two=[["k", "v"], ["a", 1]]), name="t.xlsx")
    assert (lines == ["k,v", "a,1"], "This is the sheet Two" in notes) == (is_cover, is_cover)


@pytest.mark.parametrize(
    ("text", "total", "note"),
    [
        ("k,v\na,100\nb,50\nOverall,150", "150", "Skipped total rows"),
        ("k,v\na,100\nb,50\nAll regions,150", "300", "“All regions 150”, is the sum of the"),
        ("k,v\na,10\nb,21\n\nitem,v\npen,4\nink,5", "40", "several tables"),
        ("k,v,,item,v\na,10,,pen,4\nb,21,,ink,5", "31", "several tables"),
    ],
)
def test_what_may_be_counted_twice_is_skipped_or_named(ask, text, total, note):
    lines, notes = ask(text, "SELECT sum(v) FROM t")
    assert lines[1] == total
    assert note in notes


def test_a_web_page_named_xls_is_not_taken_for_csv(ask):
    with pytest.raises(StepglassError, match="web page or XML"):
        ask("<html><table><tr><td>East<td>1,200.50</table>", name="t.xls")


def test_struck_rows_count_with_a_warning(ask):
    book = openpyxl.load_workbook(io.BytesIO(workbook(One=[["k", "v"], ["a", 1], ["b", 2]])))
    book.active["B3"].font = openpyxl.styles.Font(strike=True)
    book.save(saved := io.BytesIO())
    lines, notes = ask(saved.getvalue(), "SELECT sum(v) FROM t", "t.xlsx")
    assert (lines[1], notes) == ("3", "Struck-out cells are included, in the rows 3.")
