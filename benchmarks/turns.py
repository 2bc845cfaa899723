"""The window's memory after 500 turns across 50 chats, against that after 50."""

import time

import rig

CHATS, TURNS = 50, 10
SETTLE_SECONDS = 3


def measure() -> list[rig.Line]:
    with rig.endpoint() as url, rig.home(url), rig.window("stepglass") as window:
        early = _memory_after(window, range(CHATS // 10))
        late = _memory_after(window, range(CHATS // 10, CHATS))
    return [
        (
            f"Memory after {CHATS * TURNS} turns across {CHATS} chats",
            f"{late:.0f} MiB ({late / early - 1:+.0%})",
            f"within 20% of that after {CHATS * TURNS // 10}, {early:.0f} MiB",
            late <= 1.2 * early,
        )
    ]


def _memory_after(window: rig.Window, chats: range) -> float:
    for chat in chats:
        window.order("new")
        for turn in range(TURNS):
            window.order(f"Work out {chat}*{turn}")
    time.sleep(SETTLE_SECONDS)
    return window.pss_mib()
