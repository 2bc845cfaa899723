"""Start-up with 1,000 stored chats, and the cost of an idle window, beside a bare PySide6 one."""

import asyncio
import json
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import rig

CHATS = 1000
STARTS = 7
SETTLE_SECONDS, IDLE_SECONDS = 5, 15
MAX_TO_TYPING, MAX_TO_WHOLE, MAX_MEMORY = 1.5, 2, 2.6  # times a bare window


def measure() -> list[rig.Line]:
    with rig.endpoint() as url, rig.home(url) as home:
        # Elsewhere, since libraries that we held too would lower the window's share of memory.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as elsewhere:
            last_chat = elsewhere.submit(_fill_home).result()
        starts = [_start_each(home, last_chat) for _ in range(1 + STARTS)]
        bare, typing, whole, whole_when_new = map(median, zip(*starts[1:], strict=True))
        with rig.window("stepglass") as window:
            window.order("Work out (87+15)*4")
            our_memory, our_load = _idle(window)
        with rig.window("bare") as window:
            bare_memory, bare_load = _idle(window)

    def start(what: str, seconds: float, most: float) -> rig.Line:
        ours, target = f"{seconds:.2f} s ({seconds / bare:.2f}×)", f"at most {most}× a bare window"
        return what, ours, f"{target}, {bare:.2f} s", seconds <= most * bare

    return [
        start(f"Start to a window that takes typing, with {CHATS:,} chats", typing, MAX_TO_TYPING),
        start("Start to a whole window, on a new chat", whole_when_new, MAX_TO_WHOLE),
        start("Start to a whole window, with the last chat reopened", whole, MAX_TO_WHOLE),
        (
            "Idle memory, after an answer from a remote profile",
            f"{our_memory:.0f} MiB ({our_memory / bare_memory:.2f}×)",
            f"at most {MAX_MEMORY}× a bare window, {bare_memory:.0f} MiB",
            our_memory <= MAX_MEMORY * bare_memory,
        ),
        (
            "Idle processor use",
            f"{our_load:.2%}",
            f"under 0.5%; a bare window takes {bare_load:.2%}",
            our_load < 0.005,
        ),
    ]


def _fill_home() -> str:
    """Returns the last chat's id."""
    from stepglass.chats.engine import Engine
    from stepglass.config.home import Home

    async def fill() -> str:
        engine = Engine(Home.find())
        for number in range(CHATS):
            await engine.new_chat().send(f"Work out {number}+{number % 7}")
        assert [row.status for row in engine.chats()] == ["answered"] * CHATS
        await engine.recall.indexed()
        last = engine.chats()[-1].id
        await engine.close()
        return last

    return asyncio.run(fill())


def _start_each(home: Path, last_chat: str) -> tuple[float, float, float, float]:
    """Seconds to a bare window; to typing and to a whole window on that chat; and on a new one."""
    state = home / "window.json"
    with rig.window("bare") as bare:
        pass
    state.write_text(json.dumps({"chat": last_chat}))
    with rig.window("stepglass") as old:
        pass
    state.unlink()
    with rig.window("stepglass") as new:
        pass
    return bare.seconds_to_typing, old.seconds_to_typing, old.seconds_to_whole, new.seconds_to_whole


def _idle(window: rig.Window) -> tuple[float, float]:
    time.sleep(SETTLE_SECONDS)
    before = window.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    return window.pss_mib(), (window.cpu_seconds() - before) / IDLE_SECONDS
