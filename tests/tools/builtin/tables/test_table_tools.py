import asyncio
import io
import sqlite3
from contextlib import closing

import openpyxl
import psutil
import pytest

from stepglass.base.errors import StepglassError
from stepglass.base.processes import Budget, end_kept_processes
from stepglass.tools.builtin.files.file_tools import read_file
from stepglass.tools.builtin.tables import jobs
from stepglass.tools.builtin.tables.table_tools import query_tables, save_table

SALES = "region,amount\nEast,10.50\nWest,5\nEast,1\n"
BY_REGION = "SELECT region, sum(amount) AS total FROM sales GROUP BY 1 ORDER BY 1"
ENDLESS = "SELECT sum(hash(range)) FROM range(10000000000000)"


@pytest.fixture(autouse=True, scope="module")
def no_child_is_left():
    yield
    end_kept_processes()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "sales.csv").write_text(SALES, "utf-8")
    (tmp_path / "secret.csv").write_text("word\nswordfish\n")
    return tmp_path.resolve() / "work"


async def query(context, sql, files=("sales.csv",), **more):
    return await query_tables.run({"files": [*files], "sql": sql, **more}, context)


async def save(context, sql, path):
    return await save_table.prepare({"files": ["sales.csv"], "sql": sql, "path": path}, context)


def workers():
    children = psutil.Process().children()
    return [x for x in children if x.status() != "zombie" and "serve()" in " ".join(x.cmdline())]


async def test_a_result_is_csv_and_a_table_for_the_window(granted):
    outcome = await query(granted, BY_REGION + "; -- done", chart="bar")
    assert outcome.text == "region,total\nEast,11.50\nWest,5.00"
    table = outcome.table
    assert (table.rows, table.source_rows, table.chart) == (2, 3, "bar")
    assert [column.kind for column in table.columns] == ["text", "number"]


async def test_every_type_of_value_comes_back_as_text(granted):
    sql = "SELECT [1] a, INTERVAL 2 DAY a, 0.1::DOUBLE * 3 c, NULL d, now() IS NULL e, now() f;"
    assert (await query(granted, sql)).text.startswith("a,a,c,d,e,f\n[1],2 days,0.3,,false,20")


async def test_a_long_result_says_how_much_was_left_out(granted):
    outcome = await query(granted, "FROM range(9000)")
    assert outcome.text.endswith("4999\n\n" + outcome.table.notes[0])
    assert "the first 5,000 of 9,000 rows" in outcome.text


async def test_a_mistake_comes_back_with_the_columns(granted):
    for sql in ("SELECT price FROM sales", "SELECT 1 FROM orders", "SELEC"):
        with pytest.raises(StepglassError, match='"sales", 3 rows: region VARCHAR, amount DECIMAL'):
            await query(granted, sql)


async def test_a_query_reads_only_its_files_and_writes_nothing(granted, folder):
    (folder / "other.csv").write_text("word\nswordfish\n")
    await query(granted, "FROM other", ["other.csv"])
    before = sorted(folder.parent.rglob("*"))
    for sql in (
        "FROM other",
        f"FROM '{folder / 'other.csv'}'",
        f"FROM read_text('{folder.parent / 'secret.csv'}')",
        f"FROM glob('{folder}/*')",
        f"COPY sales TO '{folder / 'copy.csv'}'",
        f"ATTACH '{folder / 'new.db'}'",
        f"FROM enable_logging(storage = 'file', storage_path = '{folder / 'log'}')",
        "DELETE FROM sales",
        "SELECT 1; DROP TABLE sales",
        "FROM query('DROP TABLE sales')",
        "SET enable_external_access = true",
    ):
        with pytest.raises(StepglassError) as refusal:
            await query(granted, sql)
        assert "swordfish" not in str(refusal.value)
    with pytest.raises(StepglassError, match="outside the granted folders"):
        await query(granted, "FROM secret", ["../secret.csv"])
    assert (await query(granted, "SELECT count(*) n FROM sales")).text == "n\n3"
    assert sorted(folder.parent.rglob("*")) == before


async def test_a_changed_file_is_read_again(granted, folder):
    await query(granted, BY_REGION)
    (folder / "sales.csv").write_text("region,amount\nNorth,7\n")
    assert (await query(granted, BY_REGION)).text == "region,total\nNorth,7"


async def test_two_files_of_one_name_are_both_there(granted, folder):
    (folder / "old [1]").mkdir()
    (folder / "old [1]" / "sales.csv").write_text("n\n7\n")
    outcome = await query(granted, "FROM sales_2", ["sales.csv", "old [1]/sales.csv"])
    assert outcome.text.startswith("n\n7\n\n")
    assert "old [1]" in outcome.text


async def test_a_database_in_use_is_read_with_its_latest_rows(granted, folder):
    with closing(sqlite3.connect(folder / "shop.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n)")
        for count in (1, 2):
            database.execute("INSERT INTO t VALUES (1)")
            assert (
                await query(granted, "SELECT sum(n) n FROM t", ["shop.db"])
            ).text == f"n\n{count}"


async def test_reading_a_long_table_gives_its_overview(granted, folder):
    assert (await read_file("sales.csv", granted)).text == SALES
    (folder / "long.csv").write_text("region,Net amount\n" + "East,10\n" * 3000)
    assert (await read_file("long.csv", granted)).text.splitlines() == [
        'Only the first rows are shown. Use query_tables with files=["long.csv"].',
        'Table "long", 3,000 rows: region VARCHAR, "Net amount" BIGINT',
        *["East,10"] * 3,
        """"region" IN ('East')""",
    ]


async def test_an_overview_lists_only_a_column_of_a_few_short_labels(granted, folder):
    rows = (f"k{n % 2},w{n % 13},{'late' if n < 2000 else f'x{n}'},{'z' * 50}" for n in range(3000))
    (folder / "long.csv").write_text("\n".join(["few,many,late,long", *rows]))
    lines = (await read_file("long.csv", granted)).text.splitlines()
    assert [line for line in lines if " IN (" in line] == [""""few" IN ('k0', 'k1')"""]


async def test_a_saved_workbook_has_types_and_no_formula(granted, folder):
    plan = await save(granted, "SELECT *, '=1+1' AS note FROM sales", "out/all.xlsx")
    assert plan.body.startswith("region,amount,note\nEast,10.50,=1+1\n")
    assert not (folder / "out").exists()
    outcome = await save_table.commit(plan, granted)
    sheet = openpyxl.load_workbook(io.BytesIO((folder / "out" / "all.xlsx").read_bytes())).active
    assert [(x.value, x.data_type) for x in sheet[2]] == [("East", "s"), (10.5, "n"), ("=1+1", "s")]
    await save_table.undo(outcome.undo, granted)
    assert not (folder / "out").exists()


async def test_a_saved_csv_has_every_row_and_undo_restores_the_file(granted, folder):
    (folder / "out.csv").write_bytes(b"earlier")
    sql = "SELECT '=1+1' AS \"@a\", -range AS n FROM range(6000) ORDER BY random()"
    plan = await save(granted, sql, "out.csv")
    assert len(plan.warnings) == 2
    assert plan == await save(granted, sql, "out.csv")
    outcome = await save_table.commit(plan, granted)
    header, *rows = (folder / "out.csv").read_text("utf-8-sig").splitlines()
    assert (header, set(rows)) == ("'@a,n", {f"'=1+1,{-n}" for n in range(6000)})
    await save_table.undo(outcome.undo, granted)
    assert (folder / "out.csv").read_bytes() == b"earlier"


@pytest.mark.parametrize("changed", ["sales.csv", "out.csv"])
async def test_only_what_was_previewed_is_saved(granted, folder, changed):
    plan = await save(granted, BY_REGION, "out.csv")
    (folder / changed).write_text("region,amount\nNorth,7\n")
    with pytest.raises(StepglassError, match="preview"):
        await save_table.commit(plan, granted)
    assert not any("total" in each.read_text() for each in folder.iterdir())


async def test_stop_ends_the_querys_process(granted):
    await query(granted, BY_REGION)
    [worker] = workers()
    task = asyncio.ensure_future(query(granted, ENDLESS))
    while jobs._process._idle:
        await asyncio.sleep(0.01)
    task.cancel()
    while worker.is_running():
        await asyncio.sleep(0.01)


@pytest.mark.parametrize(
    ("budget", "sql", "cause"),
    [
        (Budget(1, 3000), ENDLESS, "over 1 seconds"),
        (Budget(100, 200), "SELECT list(range) FROM range(1000000000)", "over 200 MB"),
    ],
)
async def test_a_limit_ends_the_query(granted, monkeypatch, budget, sql, cause):
    monkeypatch.setattr(jobs, "BUDGET", budget)
    with pytest.raises(StepglassError, match=f"The query was ended.*{cause}"):
        await query(granted, sql)
    assert workers() == []
