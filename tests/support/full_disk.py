"""Fill a small disk that holds a home, then use the home. tests/log/test_erasing.py runs this."""

import asyncio
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from stepglass.chats.engine import Engine
from stepglass.config.home import Home
from stepglass.log import events as e


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    assert shutil.disk_usage(disk).free == 0


async def format_1(disk, home):
    shutil.copy(Path(__file__).parents[1] / "log/released/0.1.0/stepglass.db", home.database)
    fill(disk)
    engine = Engine(home)
    first, *others = engine.chats()
    assert len(others) == 2 and list(engine.export_lines(first.id))
    assert not list(disk.glob("*.backup*"))
    (disk / "filler").unlink()
    await engine.delete(first.id)
    assert engine.chats() == others
    await engine.close()


async def format_2(disk, home, case):
    engine = Engine(home)
    chats = {"big": [1_500_000], "long": [700] * 1000, "small": [10], "kept": [300_000]}
    for id, sizes in chats.items():
        for known, size in enumerate(sizes):
            message = e.UserMessage(f"m{known}", f"{id}word {os.urandom(size).hex()}")
            engine.store.append(id, known, [message])
    for id in ("small", "long", "big"):
        if case == "closed":
            await engine.close()
        fill(disk)
        if case == "closed":
            engine = Engine(home)
        assert id in [row.id for row in engine.chats()]
        assert await engine.actions() == []
        assert f"{id}word".encode() in b"".join(engine.export_lines(id))
        await engine.delete(id)
    assert [row.id for row in engine.chats()] == ["kept"]
    assert shutil.disk_usage(disk).free > 2_000_000
    assert engine.store.database.run("PRAGMA integrity_check") == [("ok",)]
    stored = b"".join(path.read_bytes() for path in disk.glob("stepglass.db*"))
    assert [id for id in chats if f"{id}word".encode() in stored] == ["kept"]
    await engine.close()


if __name__ == "__main__":
    disk, case = Path(sys.argv[1]), sys.argv[2]
    home = Home(disk)
    asyncio.run(format_1(disk, home) if case == "format 1" else format_2(disk, home, case))
