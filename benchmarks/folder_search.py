"""Search over 5,000 documents in a granted folder, with the real window open."""

import asyncio
import random
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from itertools import pairwise
from pathlib import Path

import psutil
import rig
import stage
from PySide6.QtCore import Qt, QTimer
from search import QUERIES, languages

from stepglass.documents.write_word import word_bytes
from stepglass.log.database import Database
from stepglass.search import file_index
from support.searching import pdf_of

DOCUMENTS, WORD_FILES, PDFS = 5000, 50, 200
VECTOR_SIZE = 384  # that of minilm
SEARCH_MS, CHECK_MS, BEAT = 200, 2000, 0.005


def fill(folder: Path) -> None:
    chance, both = random.Random(0), languages()
    for number in range(DOCUMENTS):
        gap, units, weights, longest = both[number % 2 if number >= PDFS else 0]
        lines = [
            gap.join(chance.choices(units, cum_weights=weights, k=longest))
            for _ in range(chance.randint(2, 20))
        ]
        text = "\n\n".join(lines)
        if number < PDFS:
            suffix, data = "pdf", pdf_of(*(line[:100] for line in lines))
        elif number < PDFS + WORD_FILES:
            suffix, data = "docx", word_bytes(text)
        else:
            suffix, data = "md", text.encode()
        path = folder / f"folder {number % 100}" / f"file {number}.{suffix}"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)


async def timed(work: Callable[[], Awaitable[object]]) -> tuple[float, float]:
    """Medians of the time on the clock and of processor time, in ms."""
    times = []
    for _ in range(5):
        began = time.perf_counter(), time.process_time()
        await work()
        times.append((time.perf_counter() - began[0], time.process_time() - began[1]))
    clock, processor = (statistics.median(each) * 1000 for each in zip(*times, strict=True))
    return clock, processor


def line(name: str, times: tuple[float, float], target: int) -> rig.Line:
    figure = f"{times[0]:.0f} ms (processor time: {times[1]:.0f} ms)"
    return name, figure, f"{target:,} ms", times[0] < target


async def first_indexing(controller, folder: Path) -> rig.Line:
    beats: list[tuple[float, float]] = []
    timer = QTimer(interval=round(BEAT * 1000), timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append((time.perf_counter(), time.thread_time())))
    timer.start()
    before = psutil.Process().memory_info().rss
    await asyncio.sleep(0.05)
    controller.change_settings({("files", "folders"): (str(folder),)})
    await controller.engine.file_search.updated()
    timer.stop()
    now = controller.engine.file_search.progress
    if (now.files, now.unread, now.problems, now.error) != (DOCUMENTS, 0, {}, ""):
        raise RuntimeError(f"the folder was not indexed: {now}")
    late = sorted(max(b[0] - a[0] - BEAT, 0) * 1000 for a, b in pairwise(beats))
    busy = max(b[1] - a[1] for a, b in pairwise(beats)) * 1000
    usual, seconds = late[len(late) * 99 // 100], beats[-1][0] - beats[0][0]
    grown = (psutil.Process().memory_info().rss - before) / 2**20
    megabytes = controller.engine.home.file_index.stat().st_size / 1e6
    return (
        f"Stalls while {DOCUMENTS:,} documents are first indexed",
        f"99% under {usual:.0f} ms, longest {late[-1]:.0f} ms (processor time: {busy:.0f} ms); "
        f"it takes {seconds:.0f} s, {megabytes:.0f} MB of disk and {grown:.0f} MiB of memory",
        "99% under 16 ms, none over 100 ms",
        usual < 16 and late[-1] <= 100,
    )


async def with_vectors(path: Path, folder: Path) -> rig.Line:
    """Random vectors cost as much to compare as a model's, and take no time to make."""
    chance = random.Random(0)
    with closing(Database(path, file_index.MIGRATIONS)) as db:
        db.run(
            f"INSERT OR IGNORE INTO vectors SELECT digest, randomblob({VECTOR_SIZE}) FROM passages"
        )
        [(count,)] = db.run("SELECT count(*) FROM vectors")
        vector = [chance.gauss() for _ in range(VECTOR_SIZE)]

        async def rank(query: str) -> None:
            file_index.best_passages(db, query, vector, [folder])

        slowest = max([await timed(partial(rank, query)) for query in QUERIES.values()])
    return line(f"Ranking their {count:,} passages by keywords and vectors", slowest, SEARCH_MS)


def measure() -> list[rig.Line]:
    async def work(desktop) -> list[rig.Line]:
        engine = desktop.controller.engine

        async def search(query: str) -> None:
            outcome = await engine.try_tool("search_files", {"query": query})
            if not outcome.sources:
                raise RuntimeError(f"nothing was found for {query}: {outcome.text}")

        await asyncio.sleep(1)
        stalls = await first_indexing(desktop.controller, folder)
        check = await timed(engine.file_search.updated)
        slowest = max([await timed(partial(search, query)) for query in QUERIES.values()])
        return [
            stalls,
            line(f"Checking {DOCUMENTS:,} documents for changes", check, CHECK_MS),
            line("search_files over them by keywords, with that check", slowest, SEARCH_MS),
            await with_vectors(engine.home.file_index, folder),
        ]

    with tempfile.TemporaryDirectory() as made:
        fill(folder := Path(made).resolve())
        return stage.in_window(work)


if __name__ == "__main__":
    for each in measure():
        print(*each, sep=" | ")
