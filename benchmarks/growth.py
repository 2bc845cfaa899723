"""What grows as a chat goes on: the disk, and the cost of a step once the context is full."""

import asyncio
import time
from pathlib import Path

import rig

from stepglass import Assistant, Report, tool

LONG_RUN = 3000
STRETCH = 500
TOLERANCE = 1.2
RESULT = "第{0}号记录：杭州今天多云，最高气温{1}度。 Record {0} was read, and {1} rows were kept. "


def measure() -> list[rig.Line]:
    with rig.endpoint() as url:
        small, large = _disk(url, 100), _disk(url, 1000)
        early, late = _costs(url)
    return [
        (
            "Disk for 1,000 steps",
            f"{large / 1e6:.2f} MB ({large / small:.1f}×)",
            f"at most 12× that for 100, {small / 1e6:.2f} MB",
            large <= 12 * small,
        ),
        (
            f"A step near {LONG_RUN:,}, with an 8,000-token context long full",
            f"{late:.1f} ms ({late / early:.2f}×)",
            f"at most {TOLERANCE}× one of steps 101 to {100 + STRETCH}, {early:.1f} ms",
            late <= TOLERANCE * early,
        ),
    ]


def _disk(url: str, steps: int) -> int:
    with rig.home(url) as home:
        asyncio.run(Assistant(home=home).close())
        empty = _size(home)  # the tables' first pages would flatter the ratio
        asyncio.run(_run(home, steps))
        return _size(home) - empty


def _size(home: Path) -> int:
    return sum(path.stat().st_size for path in home.rglob("*") if path.is_file())


def _costs(url: str) -> tuple[float, float]:
    with rig.home(url, "context_tokens = 8000") as home:
        report, times = asyncio.run(_run(home, LONG_RUN))
    assert any(step.purpose == "summary" for step in report.steps[:100]), "the context is not full"
    early, late = times[100 + STRETCH] - times[100], times[-1] - times[-1 - STRETCH]
    return early * 1000 / STRETCH, late * 1000 / STRETCH


async def _run(home: Path, steps: int) -> tuple[Report, list[float]]:
    """A chat of so many steps, and the processor time at each of its calls."""
    times: list[float] = []

    @tool(kind="read")
    async def count(number: int, last: int) -> str:
        """Count one number on the way to the last."""
        times.append(time.process_time())
        records = (RESULT.format(number * 10 + row, number * row % 41) for row in range(8))
        return f"Counted {number} of {last}. {''.join(records)}"

    async with Assistant(home=home, tools=[count]) as assistant:
        report = await assistant.new_chat().send(f"Count to {steps - 1}.")
    assert report.answer == f"Reached {steps - 1}.", report.error
    return report, times
