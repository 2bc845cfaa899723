"""The loop view of a long chat: how long it takes to open, and its stalls once it is open.

Opening runs from the shortcut's command to the painted view, for a chat that is already shown;
`opening.py` measures the reading of its log. A timer asks for a turn every 5 ms, and a stall is
how late it gets one. Processor time is that of the window's thread between two turns.
"""

import asyncio
import random
import statistics
import time
from collections.abc import Awaitable
from itertools import pairwise

import rig
import stage
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

RUNS = 5
MAX_RATIO, MAX_STALL_MS = 3, 16
BEAT, FRAME = 0.005, 1 / 60
FRAMES = 300


def measure() -> list[rig.Line]:
    async def work(desktop) -> list[rig.Line]:
        controller, window, engine = desktop.controller, desktop.window, desktop.controller.engine
        ids = [await stage.long_chat(engine, "A sum", steps // 2) for steps in (100, 10_000)]
        chats = [engine.chat(id) for id in ids]
        await engine.recall.indexed()
        first, _ = await _open(desktop, chats[0])  # the first time also builds the view
        runs = [[await _open(desktop, chat) for chat in chats] for _ in range(RUNS)]
        (small, small_busy), (large, large_busy) = (
            map(statistics.median, zip(*times, strict=True)) for times in zip(*runs, strict=True)
        )
        opening = (
            "Opening the loop view of 10,000 steps",
            f"{large:.0f} ms, {large / small:.1f} times "
            f"(processor time: {large_busy:.0f} ms, {large_busy / small_busy:.1f} times)",
            f"at most {MAX_RATIO} times the {small:.0f} ms for 100 (first time: {first:.0f} ms)",
            large <= MAX_RATIO * small,
        )
        view = window.loop.steps.list
        lines = [opening, await _stalls("turning the wheel", _wheel(view))]  # older rows still load
        while not view.rows.timeline.complete:
            await asyncio.sleep(0.1)
        lines.append(await _stalls("dragging the scroll bar", _drag(view)))
        return [*lines, await _stalls("50 KB stream in", _stream(controller.chat, view))]

    return stage.in_window(work)


async def _open(desktop, chat) -> tuple[float, float]:
    controller, window = desktop.controller, desktop.window
    controller.open(chat)
    await asyncio.sleep(0.4)
    began = time.perf_counter(), time.thread_time()
    window.toggle_loop()
    await asyncio.sleep(0)  # for the layout
    window.repaint()
    took = (time.perf_counter() - began[0]) * 1000, (time.thread_time() - began[1]) * 1000
    if "this is the answer" not in _in_sight(window.loop.steps.list):
        raise RuntimeError("the loop view does not show the last step")
    return took


def _in_sight(view) -> str:
    return "".join(drawing.words for _, drawing, _ in view.in_sight())


async def _wheel(view) -> None:
    """One notch upwards in every frame."""
    buttons = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    for _ in range(FRAMES):
        turn = QPointF(9, 9), QPointF(9, 9), QPoint(), QPoint(0, 120)
        event = QWheelEvent(*turn, *buttons, Qt.ScrollPhase.NoScrollPhase, False)
        QApplication.sendEvent(view.viewport(), event)
        await asyncio.sleep(FRAME)
    bar = view.verticalScrollBar()
    if bar.maximum() - bar.value() < FRAMES:
        raise RuntimeError("the wheel did not scroll the view")


async def _drag(view) -> None:
    """A jump in every frame, so that nothing in sight has been laid out before."""
    bar, places, shown = view.verticalScrollBar(), random.Random(0), set()
    for _ in range(FRAMES):
        bar.setValue(places.randrange(bar.maximum()))
        await asyncio.sleep(FRAME)
        shown.add(next(view.in_sight())[0].start)
    if len(shown) < FRAMES / 4:  # a view that stood still would never stall
        raise RuntimeError(f"the view followed only {len(shown)} of {FRAMES} jumps")


async def _stream(chat, view) -> None:
    sending, seen = asyncio.ensure_future(chat.send("prose")), set()
    while not sending.done():
        seen.add(_in_sight(view))
        await asyncio.wait([sending], timeout=1)
    await asyncio.sleep(1)  # the end of an answer counts too
    if chat.history.answer.strip() != stage.long_answer("prose").strip() or len(seen) < 10:
        raise RuntimeError(f"the answer did not stream into the view: {chat.history.error}")


async def _stalls(name: str, action: Awaitable[None]) -> rig.Line:
    beats = [(time.perf_counter(), time.thread_time())]
    timer = QTimer(interval=round(BEAT * 1000), timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append((time.perf_counter(), time.thread_time())))
    timer.start()
    await action
    timer.stop()
    late = sorted(max(b[0] - a[0] - BEAT, 0) * 1000 for a, b in pairwise(beats))
    busy = sorted((b[1] - a[1]) * 1000 for a, b in pairwise(beats))
    usual = len(late) * 99 // 100
    return (
        f"Stalls in the loop view of 10,000 steps while {name}",
        f"99% under {late[usual]:.0f} ms, longest {late[-1]:.0f} ms "
        f"(processor time: {busy[usual]:.0f} and {busy[-1]:.0f} ms)",
        f"99% under {MAX_STALL_MS} ms",
        late[usual] < MAX_STALL_MS,
    )


if __name__ == "__main__":
    for line in measure():
        print(*line, sep=" | ")
