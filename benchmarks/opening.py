"""How long a stored chat takes to open: from reading its log to the painted panes."""

import asyncio
import gc
import statistics
import time
import weakref

import rig
import stage

RUNS = 5
MOST = 3
# What is counted, the message of each turn, and how many of them a turn makes.
CASES = (("chat", "messages", "Hello", 2), ("timeline", "steps", "A sum", 2))


def measure() -> list[rig.Line]:
    async def work(desktop) -> list[rig.Line]:
        return [await _compare(desktop, *case) for case in CASES]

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
    controller.open(controller.engine.chat(id))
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


if __name__ == "__main__":
    for line in measure():
        print(*line, sep=" | ")
