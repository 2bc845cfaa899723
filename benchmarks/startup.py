"""Start-up with 1,000 stored chats, and the cost of an idle window, beside a bare PySide6 one."""

import asyncio
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import median

import rig

CHATS = 1000
STARTS = 7
SETTLE_SECONDS, IDLE_SECONDS = 5, 15


def measure() -> list[rig.Line]:
    with rig.endpoint() as url, rig.home(url):
        # Elsewhere, since libraries that we held too would lower the window's share of memory.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as elsewhere:
            elsewhere.submit(_fill_home).result()
        starts = [(_start("stepglass"), _start("bare")) for _ in range(1 + STARTS)]
        ours, bare = map(median, zip(*starts[1:], strict=True))
        with rig.window("stepglass") as window:
            window.order("Work out (87+15)*4")
            our_memory, our_load = _idle(window)
        with rig.window("bare") as window:
            bare_memory, bare_load = _idle(window)
    return [
        (
            f"Start to a window that takes typing, with {CHATS:,} chats",
            f"{ours:.2f} s ({ours / bare:.1f}×)",
            f"at most 2× a bare window, {bare:.2f} s",
            ours <= 2 * bare,
        ),
        (
            "Idle memory, after an answer from a remote profile",
            f"{our_memory:.0f} MiB ({our_memory / bare_memory:.1f}×)",
            f"at most 3× a bare window, {bare_memory:.0f} MiB",
            our_memory <= 3 * bare_memory,
        ),
        (
            "Idle processor use",
            f"{our_load:.2%}",
            f"under 0.5%; a bare window takes {bare_load:.2%}",
            our_load < 0.005,
        ),
    ]


def _fill_home() -> None:
    from stepglass.chats.engine import Engine
    from stepglass.config.home import Home

    async def fill() -> None:
        engine = Engine(Home.find())
        for number in range(CHATS):
            await engine.new_chat().send(f"Work out {number}+{number % 7}")
        assert [row.status for row in engine.chats()] == ["answered"] * CHATS
        await engine.recall.indexed()
        await engine.close()

    asyncio.run(fill())


def _start(kind: str) -> float:
    with rig.window(kind) as window:
        return window.seconds_to_typing


def _idle(window: rig.Window) -> tuple[float, float]:
    time.sleep(SETTLE_SECONDS)
    before = window.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    return window.pss_mib(), (window.cpu_seconds() - before) / IDLE_SECONDS
