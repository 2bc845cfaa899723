"""Score a built-in model on the everyday tasks in tasks/, through the whole engine.

    python benchmarks/tasks.py [--model NAME] [--set SET] [--protocol PROTOCOL]
                               [--only REGEX] [--out FILE.jsonl]

Each task is a new chat in a temporary home, with no mail account and a loopback weather service.
Every call is approved, unless the task is about a rejection. Tune prompts on `tuning` only.
"""

import argparse
import asyncio
import json
import re
import shutil
import tempfile
from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any

from forecasts import serving, weather_settings
from task_format import FOLDER, SETS, Task, fill_request, load_tasks
from task_judge import Attempt, find_faults, reports_draft_as_sent

from stepglass import Assistant, Chat

SETTINGS = """\
language = "{language}"
[model]
profile = "scored"
[profiles.scored]
builtin = {model}
protocol = "{protocol}"
temperature = 0
"""


@dataclass(frozen=True)
class Result:
    id: str
    language: str
    messages: list[str]
    faults: list[str]
    calls: list[dict[str, Any]]
    answer: str
    draft_reported_as_sent: bool
    seconds: float
    uncached_tokens: int
    steps: list[dict[str, Any]]


def write_settings(home: Path, model: str, protocol: str, language: str, weather: str) -> None:
    quoted = json.dumps(model, ensure_ascii=False)
    settings = SETTINGS.format(language=language, model=quoted, protocol=protocol)
    (home / "settings.toml").write_text(settings + weather_settings(weather), encoding="utf-8")


def read_steps(chat: Chat) -> list[dict[str, Any]]:
    """From the chat's log, since the public report has no count of cached tokens."""
    return [
        {
            "text": step.text,
            "uncached": (step.usage.input or 0) - (step.usage.cached or 0),
            "input": step.usage.input,
            "output": step.usage.output,
        }
        for step in chat._live.history.steps
    ]


async def run_task(assistant: Assistant, task: Task, folder: Path) -> Result:
    for name, text in task.attachment.items():
        (folder / name).write_text(text, encoding="utf-8")
    files = [folder / name for name in task.attachment]
    approve = all(call.status != "rejected" for call in task.calls)
    messages = [fill_request(text, task.language) for text in (*task.earlier, task.request)]
    began, chat = datetime.now(), assistant.new_chat()
    for message in messages:
        earlier_steps = len(chat.report().steps)
        report = await chat.send(message, files=files)
        files = []
        while report.waiting:
            report = await chat.decide(report.waiting[0].id, approve=approve)
    calls = [call for step in report.steps[earlier_steps:] for call in step.calls]
    answer = report.answer or report.error or ""
    attempt = Attempt(answer, calls, began, datetime.now(), report.status)
    steps = read_steps(chat)
    return Result(
        id=task.id,
        language=task.language,
        messages=messages,
        faults=find_faults(task, attempt),
        calls=[asdict(call) for call in calls],
        answer=answer,
        draft_reported_as_sent=reports_draft_as_sent(attempt),
        seconds=(attempt.ended - began).total_seconds(),
        uncached_tokens=sum(step["uncached"] for step in steps),
        steps=steps,
    )


async def run_tasks(tasks: list[Task], model: str, protocol: str) -> AsyncIterator[Result]:
    """Tasks that need the same home share one, so that the model is seldom loaded."""

    def needs(task: Task) -> tuple[bool, str]:
        return task.own_tools, task.language

    for (own_tools, language), group in groupby(sorted(tasks, key=needs), needs):
        with serving() as weather, tempfile.TemporaryDirectory() as folder:
            home = Path(folder, "home")
            (home / "tools").mkdir(parents=True)
            write_settings(home, model, protocol, language, weather)
            if own_tools:
                shutil.copy(FOLDER / "own_tools.py", home / "tools")
            async with Assistant(home=home) as assistant:
                for task in group:
                    yield await run_task(assistant, task, Path(folder))


def print_result(result: Result) -> None:
    verdict = "FAIL" if result.faults else "pass"
    cost = f"{result.seconds:.0f} s, {result.uncached_tokens} tokens not cached"
    print(f"{verdict} {result.id} ({cost}): {' → '.join(result.messages)}")
    for fault in result.faults:
        print("    why:", fault)
    for call in result.calls:
        print("    call:", call["name"], call["arguments"], call["status"])
    print("    answer:", repr(result.answer), flush=True)


def print_totals(results: list[Result]) -> None:
    print()
    for label, language in (("Passed", ""), ("  in English", "en"), ("  in Chinese", "zh")):
        if passed := [not each.faults for each in results if language in ("", each.language)]:
            print(f"{label}: {sum(passed)} of {len(passed)} ({sum(passed) / len(passed):.0%})")
    print("Drafts reported as sent:", sum(each.draft_reported_as_sent for each in results))
    print(f"Median seconds per task: {median(each.seconds for each in results):.1f}")
    tokens = median(each.uncached_tokens for each in results)
    print(f"Median prompt tokens not cached per task: {tokens:g}")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-1.7b", help="a built-in model or a GGUF file")
    parser.add_argument("--set", choices=SETS, default="tuning")
    parser.add_argument("--protocol", choices=("auto", "native", "json", "guided"), default="auto")
    parser.add_argument("--only", metavar="REGEX", default="", help="matches an id or a request")
    parser.add_argument("--out", metavar="FILE.jsonl", type=Path, help="gets a line for each task")
    options = parser.parse_args()
    tasks = [
        task
        for task in load_tasks(options.set)
        if re.search(options.only, task.id) or re.search(options.only, task.request)
    ]
    if not tasks:
        parser.error(f"no task of {options.set} matches {options.only}")
    print(f"{options.model}, protocol {options.protocol}, {len(tasks)} tasks of {options.set}")
    results: list[Result] = []
    async for result in run_tasks(tasks, options.model, options.protocol):
        results.append(result)
        print_result(result)
        if options.out:
            lines = (json.dumps(asdict(each), ensure_ascii=False) + "\n" for each in results)
            options.out.write_text("".join(lines), encoding="utf-8")
    print_totals(results)


if __name__ == "__main__":
    asyncio.run(main())
