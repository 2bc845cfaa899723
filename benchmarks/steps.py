"""A step of a 200-step tool loop, with every event stored, beside a bare HTTP loop."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import median

import rig

from stepglass.tools.builtin.catalogue import BUILT_IN

STEPS = 200
ROUNDS = 5
MAX_RATIO = 2.5  # times the bare loop


def measure() -> list[rig.Line]:
    rounds = []
    with rig.endpoint() as url:
        for _ in range(ROUNDS):
            with one_tool_home(url):
                rounds.append((*time_a_step("stepglass", url), *time_a_step("bare", url)))
    ours, ours_busy, bare, bare_busy = map(median, zip(*rounds, strict=True))
    return [
        (
            f"A step of a {STEPS}-step loop, stored",
            f"{ours:.2f} ms ({ours / bare:.2f}×; "
            f"processor time: {ours_busy:.2f} ms, {ours_busy / bare_busy:.2f}×)",
            f"at most {MAX_RATIO}× a bare HTTP loop, {bare:.2f} ms",
            ours <= MAX_RATIO * bare,
        )
    ]


@contextmanager
def one_tool_home(url: str) -> Iterator[None]:
    """The built-in tools are switched off, so that every loop offers the same tool."""
    with rig.home(url) as home:
        with (home / "settings.toml").open("a") as settings:
            settings.write(f"[tools]\noff = {[each.name for each in BUILT_IN]}\n")
        yield


def time_a_step(
    way: str, url: str, python: Sequence[str] = (sys.executable,), **environment: str
) -> tuple[float, float]:
    """Milliseconds by the clock and by the processor."""
    command = [*python, rig.HERE / "loops.py", way, url, str(STEPS)]
    clock, processor = subprocess.check_output(command, env=os.environ | environment).split()
    return float(clock), float(processor)
