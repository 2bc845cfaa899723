"""What grows as a chat goes on: the disk, and the cost of a step once the context is full."""

import asyncio
import time
from statistics import fmean

import rig

from stepglass import Assistant, Chat, tool

LONG_CHAT = 3000
STRETCH, ROUNDS = 100, 5
TOLERANCE = 1.2
RESULT = "第{0}号记录：杭州今天多云，最高气温{1}度。 Record {0} was read, and {1} rows were kept. "

called_at: list[float] = []  # in processor time


@tool(kind="read")
async def count(number: int, last: int) -> str:
    """Count one number on the way to the last."""
    called_at.append(time.process_time())
    records = (RESULT.format(number * 10 + row, number * row % 41) for row in range(8))
    return f"Counted {number} of {last}. {''.join(records)}"


def measure() -> list[rig.Line]:
    with rig.endpoint() as url:
        empty, small, large = (asyncio.run(_megabytes(url, steps)) for steps in (0, 100, 1000))
        young, old = asyncio.run(_costs(url))
    net = (large - empty) / (small - empty)
    return [
        (
            "Disk for 1,000 steps",
            f"{large:.2f} MB ({large / small:.1f}×; {net:.1f}× net of an empty home)",
            f"at most 12× that for 100, {small:.2f} MB",
            large <= 12 * small,
        ),
        (
            f"A step after {LONG_CHAT:,}, with the context full",
            f"{old:.1f} ms ({old / young:.2f}×)",
            f"no more (within {TOLERANCE}×) than one after {STRETCH}, {young:.1f} ms",
            old <= TOLERANCE * young,
        ),
    ]


async def _megabytes(url: str, steps: int) -> float:
    with rig.home(url) as home:
        async with Assistant(home=home, tools=[count]) as assistant:
            if steps:
                await _run(assistant.new_chat(), steps)
        return sum(path.stat().st_size for path in home.rglob("*") if path.is_file()) / 1e6


async def _costs(url: str) -> tuple[float, float]:
    """A young chat and an old one take turns, so that the machine's moods fall on both."""
    small = "context_tokens = 8000"
    with rig.home(url, small) as first, rig.home(url, small) as second:
        async with (
            Assistant(home=first, tools=[count]) as one,
            Assistant(home=second, tools=[count]) as other,
        ):
            young, old = one.new_chat(), other.new_chat()
            await _run(young, STRETCH)
            assert any(step.purpose == "summary" for step in young.report().steps), "not yet full"
            await _run(old, LONG_CHAT)
            rounds = [(await _run(young, STRETCH), await _run(old, STRETCH)) for _ in range(ROUNDS)]
    return fmean(each[0] for each in rounds), fmean(each[1] for each in rounds)


async def _run(chat: Chat, steps: int) -> float:
    """Take so many steps, and return the milliseconds from one call to the next."""
    called_at.clear()
    report = await chat.send(f"Count to {steps - 1}.")
    assert report.answer == f"Reached {steps - 1}.", report.error
    return (called_at[-1] - called_at[0]) * 1000 / (len(called_at) - 1)
