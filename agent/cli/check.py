"""`stepglass check`: run a file of cases, and print a table of the results."""

import sys
import unicodedata
from argparse import Namespace
from collections.abc import Sequence

from ..base.invisible import escape_controls
from ..base.language import tr
from ..chats.engine import Engine
from ..checks.cases import load_cases
from ..checks.trial import Cell, Result, Trial, means, passes, rate
from .terminal import keep_stdout_for_json, print_json, say, warn


async def check(engine: Engine, arguments: Namespace) -> int:
    cases = load_cases(arguments.file)
    trial = Trial(engine, cases, arguments.profile or (), arguments.repeat, arguments.agent)

    def progress() -> None:
        if trial.current and sys.stderr.isatty() and not arguments.json:
            cell = trial.current
            warn(f"[{trial.done + 1}/{trial.total}] {cell.profile}: {cell.case.title}")

    try:
        with keep_stdout_for_json(arguments.json):
            await trial.run(progress)
    finally:  # after Ctrl+C too: the runs so far have been paid for
        if trial.done and arguments.json:
            cells = [_as_json(cell) for row in trial.rows for cell in row]
            print_json({"passed": trial.passed, "cases": cells})
        elif trial.done:
            _print_table(trial)
            _print_failures(trial)
    return 0 if trial.passed else 1


def _print_table(trial: Trial) -> None:
    heads = [tr("passed"), tr("steps"), tr("tokens"), tr("time")]
    lines = [
        ["", *(text for profile in trial.profiles for text in (profile, "", "", ""))],
        [tr("Case"), *heads * len(trial.profiles)],
    ]
    for case, row in zip(trial.cases, trial.rows, strict=True):
        lines.append([case.title, *(text for cell in row for text in _figures(cell.results))])
    totals = (text for profile in trial.profiles for text in _figures(trial.results(profile)))
    lines = [
        [escape_controls(text) for text in line] for line in [*lines, [tr("All cases"), *totals]]
    ]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (x + " " * (width - _width(x)) for x, width in zip(line, widths, strict=True))
        say("  ".join(padded).rstrip())


def _print_failures(trial: Trial) -> None:
    for cell in (cell for row in trial.rows for cell in row):
        if (result := cell.run_to_show) and result.failure:
            say(f"\n✕ {cell.case.title} ({cell.profile})\n  {result.failure.reason}")
            say(f"  stepglass show {result.chat}")


def _figures(results: Sequence[Result]) -> list[str]:
    return [rate(results), *means(results)] if results else ["–"] * 4


def _width(text: str) -> int:
    """A terminal gives a Chinese character two columns."""
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def _as_json(cell: Cell) -> dict[str, object]:
    runs = [
        {
            "chat": each.chat,
            "passed": each.failure is None,
            "reason": each.failure and each.failure.reason,
            "step": each.failure and each.failure.step,
            "steps": each.steps,
            "tokens": each.tokens,
            "seconds": round(each.seconds, 3),
        }
        for each in cell.results
    ]
    case = {"name": cell.case.title, "ask": cell.case.ask, "profile": cell.profile}
    case |= {"agent": cell.agent} if cell.agent else {}
    return case | {"passes": passes(cell.results), "runs": runs}
