"""What earlier releases stored still opens whole. `scripts/keep_release_data.py` adds one."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from stepglass.log import events as e
from support.chats import asked, configure, notes
from support.endpoint import calls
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


@each_release
async def test_its_waiting_call_can_be_approved_and_its_edits_undone(
    release, home, engine_with, endpoint, tmp_path
):
    kept = release / "with_edits"
    then = json.loads((kept / "contents.json").read_bytes())
    file = shutil.copytree(kept / "files", tmp_path / "files") / "list.txt"
    shutil.copytree(kept / "notes", home.notes)
    shutil.copy(kept / "stepglass.db", home.database)
    configure(home, f"[files]\nfolders = [{json.dumps(str(file.parent))}]")
    with closing(sqlite3.connect(home.database)) as raw, raw:  # as if it had been written here
        moved = "UPDATE events SET body = CAST(replace(CAST(body AS TEXT), ?, ?) AS BLOB)"
        raw.execute(moved, (then["root"], tmp_path.as_posix()))
    report = json.loads(json.dumps(then["report"]).replace(then["root"], tmp_path.as_posix()))

    engine = engine_with()
    assert holds(contents(engine)[0]["report"], report)
    chat = engine.chat(report["chat"])
    await chat.approve(chat.history.waiting[0].id)
    assert (chat.history.answer, file.read_bytes()) == ("Done.", b"brown rice\r\n")
    endpoint.play(calls("save_note", title="Trip", content="Pack."))
    assert "repeats" in (await asked(engine)).history.waiting[0].plan.warnings[0]
    for call in reversed(chat.history.calls):
        await chat.undo(call)
    assert (file.read_bytes().decode(), notes(home)) == ("milk\r\n茶\r\nbread\r\n", [])


async def test_format_1_becomes_format_2_after_a_backup(home, engine_with):
    shutil.copy(RELEASES[0] / "stepglass.db", home.database)
    engine = engine_with()
    assert engine.store.database.run("PRAGMA user_version") == [(2,)]
    with closing(sqlite3.connect(f"{home.database}.v1.backup")) as backup:
        assert backup.execute("PRAGMA user_version").fetchall() == [(1,)]
    assert json.loads(next(iter(engine.export_lines(engine.chats()[0].id))))["version"] == 2


async def test_a_damaged_event_does_not_stop_the_upgrade(home, engine_with):
    shutil.copy(RELEASES[0] / "stepglass.db", home.database)
    with closing(sqlite3.connect(home.database)) as raw, raw:
        raw.execute("UPDATE events SET body = x'ff' WHERE type = 'approval_requested'")
    engine = engine_with()
    assert "damaged" in engine.chat(engine.chats()[0].id).history.error
