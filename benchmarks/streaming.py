"""How long the event loop stalls while 50 KB stream into the window at 500 tokens a second.

A timer asks for a turn every 5 ms, and a stall is how late it gets one. Processor time is that of
the window's thread between two turns, which other programs on the machine disturb less.
"""

import asyncio
import sys
import time
from itertools import pairwise

import rig
import stage
from PySide6.QtCore import Qt, QTimer

BEAT = 0.005
CASES = {
    "prose": ("prose", 0),
    "one code fence": ("code", 0),
    "one table": ("table", 0),
    "prose, into a chat of 10,000 messages": ("prose", 5000),
}


def measure(cases: list[str] | None = None) -> list[rig.Line]:
    async def work(desktop) -> list[rig.Line]:
        return [await _stalls(desktop, name, *CASES[name]) for name in cases or CASES]

    return stage.in_window(work)


async def _stalls(desktop, name: str, kind: str, turns: int) -> rig.Line:
    controller, engine = desktop.controller, desktop.controller.engine
    chat = engine.chat(await stage.long_chat(engine, "Hello", max(turns, 2)))
    controller.open(chat)
    await asyncio.sleep(3)
    beats: list[tuple[float, float]] = []
    timer = QTimer(interval=round(BEAT * 1000), timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append((time.perf_counter(), time.thread_time())))
    timer.start()
    await asyncio.sleep(0.05)
    await chat.send(kind)
    await asyncio.sleep(2)  # the end of an answer counts too
    timer.stop()
    view = desktop.window.chat.body.rows[-1].view
    if chat.history.answer.strip() != stage.long_answer(kind).strip() or view.drawing:
        raise RuntimeError(f"the answer did not come whole: {chat.history.error}")
    late = sorted(max(b[0] - a[0] - BEAT, 0) * 1000 for a, b in pairwise(beats))
    busy = sorted((b[1] - a[1]) * 1000 for a, b in pairwise(beats))
    usual = len(late) * 99 // 100
    share = (beats[-1][1] - beats[0][1]) / (beats[-1][0] - beats[0][0])
    return (
        f"Stalls while streaming {name}",
        f"99% under {late[usual]:.0f} ms, longest {late[-1]:.0f} ms "
        f"(processor time: {busy[usual]:.0f} and {busy[-1]:.0f} ms, {share:.0%} of a core)",
        "99% under 16 ms, none over 100 ms",
        late[usual] < 16 and late[-1] <= 100,
    )


if __name__ == "__main__":
    for line in measure(sys.argv[1:]):
        print(*line, sep=" | ")
