"""How long a stored chat takes to open: from reading its log to the painted panes.

Also the window's longest stall while a long chat is opened, forked, imported and deleted. A timer
asks for a turn every 5 ms, and a stall is how late it gets one.
"""

import asyncio
import gc
import statistics
import time
from collections.abc import Awaitable, Callable
from itertools import pairwise

import rig
import stage
from PySide6.QtCore import Qt, QTimer

RUNS = 5
MAX_RATIO = 3
BEAT_MS, MAX_STALL_MS = 5, 50
# What is counted, the message of each turn, and how many of them a turn makes.
CASES = (("chat", "messages", "Hello", 2), ("timeline", "steps", "A sum", 2))


def measure() -> list[rig.Line]:
    async def work(desktop) -> list[rig.Line]:
        stalls = await _stalls(desktop)  # first, so that it sees the launch's first opening
        return [*stalls, *[await _compare(desktop, *case) for case in CASES]]

    return stage.in_window(work)


async def _compare(desktop, name: str, unit: str, message: str, per_turn: int) -> rig.Line:
    engine = desktop.controller.engine
    ids = [await stage.long_chat(engine, message, count // per_turn) for count in (100, 10_000)]
    runs = [[await _open(desktop, id) for id in ids] for _ in range(RUNS)]
    (small, small_busy), (large, large_busy) = (
        map(statistics.median, zip(*times, strict=True)) for times in zip(*runs, strict=True)
    )
    return (
        f"Opening a {name} of 10,000 {unit}",
        f"{large:.0f} ms, {large / small:.1f} times "
        f"(processor time: {large_busy:.0f} ms, {large_busy / small_busy:.1f} times)",
        f"at most {MAX_RATIO} times the {small:.0f} ms for 100",
        large <= MAX_RATIO * small,
    )


async def _open(desktop, id: str) -> tuple[float, float]:
    controller, window = desktop.controller, desktop.window
    began = time.perf_counter(), time.thread_time()
    await _show(controller, id)
    await asyncio.sleep(0)  # for the layout
    while not (window.inspector.steps and window.inspector.steps.isVisible()):
        await asyncio.sleep(0)
    while window.inspector.steps.is_drawing:
        await asyncio.sleep(0.001)
    window.repaint()
    took = (time.perf_counter() - began[0]) * 1000, (time.thread_time() - began[1]) * 1000
    await asyncio.sleep(0.5)
    await _leave(controller, id)
    return took


async def _leave(controller, id: str) -> None:
    controller.open(controller.engine.new_chat())
    await asyncio.sleep(0.3)
    gc.collect()
    if controller.engine.chat_in_memory(id):
        raise RuntimeError("the chat is still in memory, so the next opening would not be cold")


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
    await engine.recall.indexed()
    await _leave(controller, id)
    first = await _longest_stall(lambda: _show(controller, id))  # this also builds the panes
    await _leave(controller, short)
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
        await _leave(controller, id)
        runs.append([await _longest_stall(action) for action in actions.values()])

    def line(what: str, late: float, busy: float, took: float) -> rig.Line:
        return (
            f"Longest stall while {what}",
            f"{late:.0f} ms (processor time: {busy:.0f} ms), done in {took:.1f} s",
            f"{MAX_STALL_MS} ms (opening 100 messages: {floor:.0f} ms)",
            late <= MAX_STALL_MS,
        )

    lines = [line("opening a chat of 10,000 messages, as the first of a launch", *first)]
    for name, results in zip(actions, zip(*runs, strict=True), strict=True):
        medians = map(statistics.median, zip(*results, strict=True))
        lines.append(line(f"{name} a chat of 10,000 messages", *medians))
    return lines


async def _stall_of_opening(desktop, id: str) -> float:
    controller = desktop.controller
    late, _, _ = await _longest_stall(lambda: _show(controller, id))
    await _leave(controller, id)
    return late


async def _longest_stall(action: Callable[[], Awaitable[object]]) -> tuple[float, float, float]:
    """The longest stall and the window's longest turn in ms, and the seconds that it all took."""
    beats = [(time.perf_counter(), time.thread_time())]
    timer = QTimer(interval=BEAT_MS, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append((time.perf_counter(), time.thread_time())))
    timer.start()
    await action()
    took = time.perf_counter() - beats[0][0]
    await asyncio.sleep(1.5)  # the painting counts too, and so do the rows that follow
    timer.stop()
    late, busy = (max(b[at] - a[at] for a, b in pairwise(beats)) * 1000 for at in (0, 1))
    return late - BEAT_MS, busy, took
