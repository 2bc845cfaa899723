"""Grouping a CSV file of 1,000,000 rows, against DuckDB alone."""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import rig

from stepglass.base.processes import end_kept_processes
from stepglass.chats import Engine
from stepglass.config.home import Home

ROWS = 1_000_000
ROUNDS = 3
FIRST = "SELECT region, round(sum(amount), 2) FROM {table} GROUP BY 1 ORDER BY 1"
SECOND = "SELECT product, sum(units), avg(amount) FROM {table} GROUP BY 1 ORDER BY 1"
ALONE = """
import sys, time, duckdb
began = time.perf_counter()
rows = duckdb.sql(sys.argv[1]).fetchall()
print(time.perf_counter() - began, *(total for _, total in rows))
"""


def write_files(folder: Path) -> None:
    """The same rows twice: clean, and with a title, ￥1,200.50, 2024/1/31 and a total row."""
    duckdb.sql(f"""
        CREATE TABLE sales AS SELECT i AS id, DATE '2024-01-01' + (i % 365)::INT AS day,
            ['East', 'West', 'North', 'South'][i % 4 + 1] AS region, 'P' || i % 97 AS product,
            i % 13 AS units, (hash(i) % 500000 / 100)::DECIMAL(10, 2) AS amount
        FROM range({ROWS}) t(i);
        COPY sales TO '{folder / "clean.csv"}';
        COPY (SELECT * REPLACE (strftime(day, '%Y/%-m/%-d') AS day,
            format('￥{{:,.2f}}', amount::DOUBLE) AS amount) FROM sales) TO '{folder / "kept.csv"}'
    """)
    [(units, amount)] = duckdb.sql("SELECT sum(units), sum(amount) FROM sales").fetchall()
    rows = (folder / "kept.csv").read_text(encoding="utf-8")
    text = f'Sales in 2024,,,,,\n,,,,,\n{rows}Total,,,,{units},"￥{amount:,}"\n'
    (folder / "kept.csv").write_text(text, encoding="utf-8")


def alone(file: Path) -> tuple[float, float, list[float]]:
    """Seconds with the start of its process and without, and the sums."""
    began = time.perf_counter()
    command = [sys.executable, "-c", ALONE, FIRST.format(table=f"'{file}'")]
    inside, *sums = map(float, subprocess.check_output(command).split())
    return time.perf_counter() - began, inside, sums


async def query(engine: Engine, table: str, sql: str) -> tuple[float, str]:
    began = time.perf_counter()
    arguments = {"files": [f"{table}.csv"], "sql": sql.format(table=table)}
    outcome = await engine.try_tool("query_tables", arguments)
    assert outcome.ok, outcome.text
    return time.perf_counter() - began, outcome.text


async def compare(home: Path, folder: Path) -> list[rig.Line]:
    engine = Engine(Home(home))
    await engine.toolbox.tools()
    times: dict[str, list[float]] = {}
    for _ in range(ROUNDS):
        whole, inside, sums = alone(folder / "clean.csv")
        found = {"alone": whole, "inside": inside}
        for table in ("clean", "kept"):
            end_kept_processes()
            found[table], text = await query(engine, table, FIRST)
            assert [float(line.split(",")[1]) for line in text.split("\n")[1:5]] == sums
            found[f"{table} again"], _ = await query(engine, table, SECOND)
        for name, seconds in found.items():
            times.setdefault(name, []).append(seconds)
    await engine.close()
    median = {name: statistics.median(each) for name, each in times.items()}
    floor = f"DuckDB alone on the clean file, {median['alone']:.2f} s"
    floor += f" ({median['inside']:.2f} s without its start)"
    lines = []
    for table, label in (("clean", "clean CSV"), ("kept", "untidy CSV")):
        ratio = median[table] / median["alone"]
        ours = f"{median[table]:.2f} s ({ratio:.1f}×)"
        lines.append(
            (f"Grouping {ROWS:,} rows of {label}", ours, f"at most 3× {floor}", ratio <= 3)
        )
    share = median["clean again"] / median["clean"]
    ours = f"{median['clean again'] * 1000:.0f} ms ({share:.0%})"
    return [*lines, ("A second query on it", ours, "at most 10% of the first", share <= 0.1)]


def measure() -> list[rig.Line]:
    with rig.endpoint() as url, rig.home(url) as home, tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        with (home / "settings.toml").open("a") as settings:
            settings.write(f"\n[files]\nfolders = ['{folder}']\n")
        return asyncio.run(compare(home, Path(folder)))
