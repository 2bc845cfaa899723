"""What earlier releases stored still opens whole. `scripts/keep_release_data.py` adds one."""

import json
import shutil
from pathlib import Path

import pytest

from stepglass.log import events as e
from support.released import contents, sample_tools

RELEASES = sorted((Path(__file__).parent / "released").glob("*.*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def holds(now, then):
    """Fields may have been added since."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_there_is_a_release():
    assert RELEASES


@each_release
async def test_its_database_opens_whole_and_its_chats_go_on(release, home, engine_with):
    shutil.copy(release / "stepglass.db", home.database)
    engine = engine_with(*sample_tools())
    assert holds(contents(engine), json.loads((release / "contents.json").read_bytes()))
    original, fork, waiting = (engine.chat(row.id) for row in engine.chats())
    assert not any(isinstance(event, e.Unknown) for event in original.events())
    await original.send("More.")
    await fork.resume()
    await waiting.approve(waiting.history.waiting[0].id)
    answers = [chat.history.answer for chat in (original, fork, waiting)]
    assert answers == ["Done.", "Done.", "Rang 4."]


@each_release
async def test_its_export_imports_whole(release, engine):
    await engine.import_chat(release / "export.jsonl")
    (now,), then = contents(engine), json.loads((release / "contents.json").read_bytes())[0]
    assert holds(now["report"]["steps"], then["report"]["steps"])
    assert (now["bodies"], now["messages"]) == (then["bodies"], then["messages"])
