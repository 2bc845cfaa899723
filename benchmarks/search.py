"""Keyword search over 100,000 messages, from the call to its result, and first indexing of notes.

python benchmarks/search.py          # both
python benchmarks/search.py notes    # only the notes
"""

import asyncio
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from itertools import accumulate, product
from pathlib import Path
from unittest import mock

from stepglass.chats.engine import Engine
from stepglass.config.home import Home
from stepglass.log import events as e
from stepglass.models.messages import Reply

CHATS, MESSAGES_EACH, TARGET_MS = 2000, 50, 100
NOTES, MAX_GROWTH = (500, 5000), 11  # ten times the notes, and a tenth more for noise
COMMON_HAN = (
    "的一是不了我在有天人这中大来上个到说们为气和你地出道也时年得就那要下以生会自着去之过家学对可"
)
COMMON_WORDS = "the to and a of i you it in is that for on with what was about weather we meeting"
QUERIES = {
    "the commonest Chinese character": "的",
    "two common Chinese characters": "的一",
    "three Chinese words": "天气 我们 一个",
    "a long Chinese question": (
        "我们上个星期说过的那家在大学对面的饭馆是不是下雨天也会开到很晚，你还记得吗？"
    ),
    "one letter": "t",
    "common English words": "the weather meeting",
    "a long English question": f"what was it that we said about {COMMON_WORDS} bakoti and dumesa?",
    "a rare word": "tusaki",
}

Row = tuple[str, str, str, bool]


def languages() -> list[tuple[str, list[str], list[float], int]]:
    """English and Chinese: the gap, the words, their weights by Zipf's law, and a long length."""
    syllables = ["".join(pair) for pair in product("bdkmst", "aeiou")]
    words = [*COMMON_WORDS.split(), *map("".join, product(syllables, repeat=3))]
    characters = [*COMMON_HAN, "，", *map(chr, range(0x5000, 0x5C00))]
    return [
        (gap, units, list(accumulate(1 / rank for rank in range(1, len(units) + 1))), most)
        for gap, units, most in ((" ", words, 50), ("", characters, 120))
    ]


def fill(engine: Engine) -> None:
    chance, both = random.Random(0), languages()
    for number in range(CHATS):
        gap, units, weights, most = both[number % 2]
        events: list[e.Event] = []
        for step in range(1, MESSAGES_EACH // 2 + 1):
            asked, answer = (
                gap.join(chance.choices(units, cum_weights=weights, k=chance.randint(5, most)))
                for _ in range(2)
            )
            events += [e.UserMessage(e.new_id(), asked), e.ModelReplied(step, Reply(answer))]
        engine.store.append(f"chat{number}", 0, events)


async def milliseconds(search: Callable[[str], Awaitable[object]], query: str) -> float:
    times = []
    for _ in range(7):
        began = time.perf_counter()
        await search(query)
        times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


async def timed(home: Home, tell: Callable[[str], object]) -> list[Row]:
    engine = Engine(home)
    try:
        fill(engine)
        began = time.perf_counter()
        await engine.recall.indexed()
        size = home.index.stat().st_size / 1e6
        tell(f"first indexing: {time.perf_counter() - began:.0f} s, {size:.0f} MB")
        rows = []
        for name, search in (
            ("chat list", engine.recall.search_chats),
            ("search_memory", engine.recall.passages_for_model),
        ):
            times = {kind: await milliseconds(search, query) for kind, query in QUERIES.items()}
            for kind, taken in times.items():
                tell(f"{name}, {kind}: {taken:.0f} ms")
            worst = max(times.values())
            what = f"Keyword search of 100,000 messages ({name}), slowest of {len(times)} queries"
            rows.append((what, f"{worst:.0f} ms", f"{TARGET_MS} ms", worst <= TARGET_MS))
        engine.store.delete("chat0")
        began = time.perf_counter()
        await engine.recall.forget("chat0")
        tell(f"clearing a deleted chat: {time.perf_counter() - began:.1f} s")
        return rows
    finally:
        await engine.close()


async def index_notes(count: int) -> float:
    """Return the processor seconds that the first indexing of this many notes takes."""
    chance, words = random.Random(0), [*COMMON_WORDS.split(), *COMMON_HAN]
    with tempfile.TemporaryDirectory() as root, mock.patch.dict(os.environ, STEPGLASS_MODELS=root):
        engine = Engine(Home(Path(root)))
        engine.home.notes.mkdir(exist_ok=True)
        for number in range(count):
            text = " ".join(chance.choices(words, k=60))
            (engine.home.notes / f"Note {number}.md").write_text(text, "utf-8")
        try:
            began = time.process_time()
            await engine.recall.indexed()
            return time.process_time() - began
        finally:
            await engine.close()


def notes_growth() -> Row:
    runs = [[asyncio.run(index_notes(count)) for count in NOTES] for _ in range(3)]
    few, many = map(statistics.median, zip(*runs, strict=True))
    return (
        f"First indexing of {NOTES[1]:,} notes",
        f"{many:.2f} s, {many / few:.1f} times",
        f"at most {MAX_GROWTH} times the {few:.2f} s for {NOTES[0]}",
        many <= MAX_GROWTH * few,
    )


def measure(tell: Callable[[str], object] = lambda _: None) -> list[Row]:
    # With no models in sight, so that only keywords are timed.
    with tempfile.TemporaryDirectory() as root, mock.patch.dict(os.environ, STEPGLASS_MODELS=root):
        return [*asyncio.run(timed(Home(Path(root)), tell)), notes_growth()]


if __name__ == "__main__":
    measured = [notes_growth()] if sys.argv[1:] == ["notes"] else measure(print)
    for what, ours, target, met in measured:
        print(f"{what}: {ours} (target {target}: {'met' if met else 'missed'})")
    raise SystemExit(not all(row[-1] for row in measured))
