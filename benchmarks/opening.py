"""How long a stored chat takes to open: from reading its log to the painted panes.

Also the window's longest stall while a long chat is opened, forked, imported and deleted. A timer
asks for a turn every 5 ms, and a stall is how late it gets one.
"""

import asyncio
import gc
import statistics
import sys
import time
import weakref
from collections.abc import Awaitable, Callable
from itertools import pairwise

import rig
import stage
from PySide6.QtCore import Qt, QTimer

RUNS = 5
MOST = 3
BEAT_MS, MAX_STALL_MS = 5, 50
# What is counted, the message of each turn, and how many of them a turn makes.
CASES = (("chat", "messages", "Hello", 2), ("timeline", "steps", "A sum", 2))


def measure(only_stalls: bool = False) -> list[rig.Line]:
    async def work(desktop) -> list[rig.Line]:
        times = [] if only_stalls else [await _compare(desktop, *case) for case in CASES]
        return [*times, *await _stalls(desktop)]

    return stage.in_window(work)


async def _compare(desktop, name: str, unit: str, message: str, per_turn: int) -> rig.Line:
    engine = desktop.controller.engine
    ids = [await stage.long_chat(engine, message, count // per_turn) for count in (100, 10_000)]
    await _open(desktop, ids[0])  # the first chat of a launch also builds the panes
    runs = [[await _open(desktop, id) for id in ids] for _ in range(RUNS)]
    (small, small_busy), (large, large_busy) = (
        map(statistics.median, zip(*times, strict=True)) for times in zip(*runs, strict=True)
    )
    return (
        f"Opening a {name} of 10,000 {unit}",
        f"{large:.0f} ms, {large / small:.1f} times "
        f"(processor time: {large_busy:.0f} ms, {large_busy / small_busy:.1f} times)",
        f"at most {MOST} times the {small:.0f} ms for 100",
        large <= MOST * small,
    )


async def _open(desktop, id: str) -> tuple[float, float]:
    controller, window = desktop.controller, desktop.window
    began = time.perf_counter(), time.thread_time()
    await _show(controller, id)
    await asyncio.sleep(0)  # for the layout
    while not (window.inspector.steps and window.inspector.steps.isVisible()):
        await asyncio.sleep(0)
    window.repaint()
    took = (time.perf_counter() - began[0]) * 1000, (time.thread_time() - began[1]) * 1000
    await asyncio.sleep(0.5)
    opened = weakref.ref(controller.chat)
    controller.open(controller.engine.new_chat())
    await asyncio.sleep(0.3)
    gc.collect()
    if opened():
        raise RuntimeError("the chat is still in memory, so the next opening would not be cold")
    return took


async def _show(controller, id: str) -> None:
    shown = asyncio.Event()
    controller.open_stored(id, lambda _: shown.set())
    await shown.wait()


async def _stalls(desktop) -> list[rig.Line]:
    controller, engine = desktop.controller, desktop.controller.engine
    id = await stage.long_chat(engine, "Hello", 5000)
    export = engine.home.root / "long.jsonl"
    export.write_bytes(b"".join(engine.export_lines(id)))
    short = await stage.long_chat(engine, "Hello", 50)
    await _open(desktop, short)  # this builds the panes
    floor = statistics.median([(await _stall_of_opening(desktop, short)) for _ in range(3)])
    actions = {
        "opening": lambda: _show(controller, id),
        "forking": lambda: controller.fork(controller.chat, len(controller.chat.history.steps)),
        "importing": lambda: controller.import_chat(export),
        "deleting": lambda: controller.delete(controller.chat.id),
    }
    runs = []
    for _ in range(3):
        await engine.recall.indexed()
        runs.append([await _longest_stall(action) for action in actions.values()])
    lines = []
    for name, results in zip(actions, zip(*runs, strict=True), strict=True):
        late, busy, took = map(statistics.median, zip(*results, strict=True))
        lines.append(
            (
                f"Longest stall while {name} a chat of 10,000 messages",
                f"{late:.0f} ms (processor time: {busy:.0f} ms), done in {took:.1f} s",
                f"{MAX_STALL_MS} ms (opening 100 messages: {floor:.0f} ms)",
                late <= MAX_STALL_MS,
            )
        )
    return lines


async def _stall_of_opening(desktop, id: str) -> float:
    controller = desktop.controller
    late, _, _ = await _longest_stall(lambda: _show(controller, id))
    controller.open(controller.engine.new_chat())
    await asyncio.sleep(0.1)
    return late


async def _longest_stall(action: Callable[[], Awaitable[object]]) -> tuple[float, float, float]:
    """The longest stall and the window's longest turn in ms, and the seconds that it all took."""
    beats = [(time.perf_counter(), time.thread_time())]
    timer = QTimer(interval=BEAT_MS, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append((time.perf_counter(), time.thread_time())))
    timer.start()
    await action()
    took = time.perf_counter() - beats[0][0]
    await asyncio.sleep(0.5)  # the painting counts too
    timer.stop()
    late, busy = (max(b[at] - a[at] for a, b in pairwise(beats)) * 1000 for at in (0, 1))
    return late - BEAT_MS, busy, took


if __name__ == "__main__":
    for line in measure(only_stalls=sys.argv[1:] == ["stalls"]):
        print(*line, sep=" | ")
