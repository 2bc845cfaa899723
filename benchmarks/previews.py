"""The longest stall of the window while a huge plan, or a long list of actions, is opened."""

import asyncio
import time
from collections.abc import Callable

import rig
import stage

from stepglass.log import events as e
from stepglass.tools.plan import Outcome, Plan

MAX_MS = 100
ACTIONS = 5000
BODIES = {
    "A diff of 5,000 lines": "\n".join(f"+value_{n} = {n}" for n in range(5000)),
    "A diff with one line of 5 MB": "+" + "x" * 5_000_000,
}


def measure() -> list[rig.Line]:
    async def work(desktop) -> list[rig.Line]:
        await _preview(desktop, "+first")  # the first dialog of a launch also loads its fonts
        stalls = {name: await _preview(desktop, body) for name, body in BODIES.items()}
        stalls[f"Opening {ACTIONS:,} actions"] = await _actions(desktop)
        return [
            (name, f"longest stall {ms:.0f} ms", f"at most {MAX_MS} ms", ms <= MAX_MS)
            for name, ms in stalls.items()
        ]

    return stage.in_window(work)


async def _preview(desktop, body: str) -> float:
    from stepglass.ui.approval.dialog import ApprovalDialog
    from stepglass.ui.approval.text_views import LongText

    dialog = ApprovalDialog(desktop.window)

    def begin() -> None:
        dialog.present(Plan("Change this file?", "Change file", "diff", body=body))
        dialog.resize(700, 500)
        dialog.show()

    stall = await _longest_stall(begin, lambda: dialog.findChild(LongText).whole)
    dialog.hide()
    return stall


async def _actions(desktop) -> float:
    engine, window = desktop.controller.engine, desktop.window
    plan = Plan("Save this note?", "Save note", "text", (("File", "a.md"),), stage.SHORT)
    for _ in range(ACTIONS // 100):
        chat, events = engine.new_chat(), []
        await chat.send("Hello")
        for step in range(2, 102):
            call = e.new_id()
            events += [
                e.CalledByHand(step, call, "save_note", {}),
                e.ApprovalRequested(call, "save_note", {}, plan),
                e.ApprovalDecided(call, True),
                e.ToolStarted(call, effect=True),
                e.ToolFinished(call, "ok", Outcome("Saved.")),
            ]
        engine.store.append(chat.id, chat.history.length, events)
    await asyncio.sleep(3)  # for the search index
    return await _longest_stall(
        lambda: window.show_page("actions"), lambda: len(window.pages["actions"].shown) == ACTIONS
    )


async def _longest_stall(begin: Callable[[], object], done: Callable[[], bool]) -> float:
    before, longest, turns_left = time.perf_counter(), 0.0, 20  # a few more, for the painting
    begin()
    while turns_left:
        await asyncio.sleep(0.001)
        now = time.perf_counter()
        before, longest, turns_left = now, max(longest, now - before), turns_left - done()
    return longest * 1000


if __name__ == "__main__":
    for line in measure():
        print(*line, sep=" | ")
