"""Score a built-in model on the everyday tasks in tasks.toml, through the whole engine.

    python benchmarks/tasks.py [--model smollm2-1.7b]

Every call is approved, in a temporary home with no mail account and no weather service.
"""

import argparse
import asyncio
import json
import re
import tempfile
import time
import tomllib
from datetime import datetime
from pathlib import Path

import msgspec

from stepglass import Assistant, Report

SETTINGS = """\
[model]
profile = "scored"
[profiles.scored]
builtin = {model}
[limits]
max_steps = 5
[weather]
geocoding_url = "http://127.0.0.1:9"
forecast_url = "http://127.0.0.1:9"
"""


class Task(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    request: str
    calls: list[str] = []
    arguments: str = ""
    answer: str = ""


def passes(task: Task, report: Report) -> bool:
    calls = [call for step in report.steps for call in step.calls]
    arguments = json.dumps([call.arguments for call in calls[-1:]], ensure_ascii=False)
    answer = task.answer.replace("YEAR", str(datetime.now().year))
    answer = answer.replace("HOUR", f"0?({datetime.now().hour}|{datetime.now().hour % 12 or 12})")
    return bool(
        report.status == "answered"
        and [(call.name, call.status) for call in calls] == [(name, "ok") for name in task.calls]
        and re.search(task.arguments, arguments, re.IGNORECASE)
        and re.search(answer, report.answer or "", re.IGNORECASE)
    )


async def attempt(assistant: Assistant, task: Task) -> bool:
    began, chat = time.monotonic(), assistant.new_chat()
    report = await chat.send(task.request)
    while report.waiting:
        report = await chat.decide(report.waiting[0].id, approve=True)
    passed = passes(task, report)
    print("pass" if passed else "FAIL", f"{time.monotonic() - began:.0f} s", task.request)
    for step in report.steps:
        for call in step.calls:
            print("    ", call.name, call.arguments, call.status)
    print("    ", repr(report.answer or report.error), flush=True)
    return passed


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-1.7b")
    model = json.dumps(parser.parse_args().model, ensure_ascii=False)
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    tasks = msgspec.convert(listed["tasks"], list[Task])
    with tempfile.TemporaryDirectory() as home:
        Path(home, "settings.toml").write_text(SETTINGS.format(model=model), encoding="utf-8")
        async with Assistant(home=home) as assistant:
            passed = [await attempt(assistant, task) for task in tasks]
    print(f"{sum(passed)} of {len(tasks)}")


if __name__ == "__main__":
    asyncio.run(main())
