"""Score a built-in model on questions about an attached sheet of 3,000 rows.

    python benchmarks/table_questions.py [--model NAME] [--set SET] [--only REGEX]

An answer passes if a query ran, and the answer holds each value that the question's own SQL gives.
Tune prompts on `tables_tuning` only.
"""

import argparse
import asyncio
import csv
import random
import re
import tempfile
import tomllib
from datetime import date, timedelta
from pathlib import Path

import duckdb
import openpyxl
from forecasts import serving
from task_format import FOLDER
from tasks import write_settings

from stepglass import Assistant

ROWS = 3000
# For each language: the file's name, its header, and the values of its three columns of text.
SHEETS = {
    "en": (
        "sales",
        ["Date", "Region", "Product", "Channel", "Units", "Unit price", "Revenue"],
        ["North", "South", "East", "West"],
        ["Desk", "Chair", "Lamp", "Shelf", "Sofa"],
        ["Online", "Shop", "Phone"],
    ),
    "zh": (
        "销售明细",
        ["日期", "地区", "产品", "渠道", "数量", "单价", "销售额"],
        ["华北", "华南", "华东", "西南"],
        ["书桌", "椅子", "台灯", "书架", "沙发"],
        ["网店", "门店", "电话"],
    ),
}


def write_sheet(folder: Path, language: str) -> Path:
    """The workbook to attach. A CSV of the same rows lies beside it, for the right answers."""
    name, header, *choices = SHEETS[language]
    dice, rows = random.Random(language), [header]
    for _ in range(ROWS):
        day = date(2025, 1, 1) + timedelta(days=dice.randrange(365))
        units, price = dice.randint(1, 20), dice.randint(15, 400)
        rows.append([day, *map(dice.choice, choices), units, price, units * price])
    with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(folder / f"{name}.xlsx")
    return folder / f"{name}.xlsx"


def holds(answer: str, value: object) -> bool:
    """A fraction may be rounded. Text is a pattern, so that a month can be a name or a number."""
    if isinstance(value, str):
        return bool(re.search(f"(?<![a-z])(?:{value})", answer, re.IGNORECASE))
    numbers = re.findall(r"\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3})", "", answer))
    return any(abs(float(x) - value) <= 0.51 * 10 ** -len(x.partition(".")[2]) for x in numbers)


async def passes(assistant: Assistant, question: dict[str, str], sheet: Path) -> bool:
    wanted = duckdb.read_csv(str(sheet.with_suffix(".csv"))).query("t", question["sql"]).fetchall()
    report = await assistant.new_chat().send(question["ask"], files=[sheet])
    calls = [call for step in report.steps for call in step.calls]
    queried = any((call.name, call.status) == ("query_tables", "ok") for call in calls)
    right = queried and all(holds(report.answer or "", x) for row in wanted for x in row)
    print("pass" if right else "FAIL", question["ask"], wanted)
    for call in calls:
        print("    call:", call.name, call.arguments, call.status)
    print("    answer:", repr(report.answer or report.error), flush=True)
    return right


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm3-3b")
    parser.add_argument("--set", default="tables_held_out")
    parser.add_argument("--only", metavar="REGEX", default="")
    options = parser.parse_args()
    listed = tomllib.loads((FOLDER / f"{options.set}.toml").read_text(encoding="utf-8"))
    questions = [each for each in listed["questions"] if re.search(options.only, each["ask"])]
    with serving() as weather, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_settings(folder, options.model, "auto", "en", weather)
        sheets = {language: write_sheet(folder, language) for language in SHEETS}
        async with Assistant(home=folder) as assistant:
            results = [await passes(assistant, x, sheets[x["language"]]) for x in questions]
    print(f"Passed: {sum(results)} of {len(results)}")


if __name__ == "__main__":
    asyncio.run(main())
