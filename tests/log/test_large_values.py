"""Undo copies and long plans take little room, and go with their chat."""

import base64
import json
import random

import pytest

from stepglass.base.errors import StepglassError
from support.chats import asked, configure
from support.endpoint import calls


@pytest.fixture
def file(home, tmp_path):
    (tmp_path / "files").mkdir()
    configure(home, f"[files]\nfolders = [{json.dumps(str(tmp_path / 'files'))}]")
    return tmp_path / "files" / "big.txt"


def noise(size, separator):
    """Text that hardly compresses, with ten places to edit."""
    data = base64.encodebytes(random.Random(1).randbytes(size * 3 // 4)).replace(b"\n", separator)
    tenth = len(data) // 10
    return b"".join(b"<%d>" % n + data[n * tenth : (n + 1) * tenth] for n in range(10))


async def approved(engine, endpoint, tool, **arguments):
    endpoint.play(calls(tool, path="big.txt", **arguments), "Done.")
    chat = await asked(engine)
    await chat.approve(call := chat.history.waiting[0].id)
    return chat.id, call


@pytest.mark.parametrize("separator", [b"\n", b" "], ids=["many lines", "one line"])
async def test_ten_small_edits_take_under_three_times_the_file(
    separator, file, engine_with, endpoint, home
):
    file.write_bytes(original := noise(2_000_000, separator))
    engine = engine_with()
    edits = [
        await approved(engine, endpoint, "edit_file", old_text=f"<{n}>", new_text="edited")
        for n in range(10)
    ]
    assert sum(path.stat().st_size for path in home.root.rglob("*")) < 3 * len(original)
    engine = engine_with()
    for chat, call in reversed(edits):
        await engine.chat(chat).undo(call)
        await engine.delete(chat)
    assert file.read_bytes() == original
    assert home.database.stat().st_size < 200_000


async def test_an_undo_copy_is_in_no_event_and_damage_to_it_is_explained(
    file, engine_with, endpoint
):
    file.write_bytes(noise(100_000, b"\n"))
    engine = engine_with()
    id, call = await approved(engine, endpoint, "write_file", content="Short.")
    assert all(len(body) < 1000 for name, body in engine.store.rows(id) if name == "tool_finished")
    assert engine_with().chat(id).call(call) == engine.chat(id).call(call)
    chat = engine.chat(id)
    engine.store.database.run("UPDATE slices SET data = x'00'")
    with pytest.raises(StepglassError, match="damaged"):
        await chat.undo(call)
    assert file.read_text() == "Short."


@pytest.mark.parametrize(
    ("before", "after"), [("", "a"), ("a", ""), ("aa", "aaa"), ("aaa", "aa"), ("aba", "aba")]
)
async def test_undo_restores_a_file_whose_start_and_end_overlap(
    before, after, file, engine_with, endpoint
):
    file.write_text(before, "utf-8")
    chat, call = await approved(engine_with(), endpoint, "write_file", content=after)
    await engine_with().chat(chat).undo(call)
    assert file.read_text() == before


async def test_a_long_plan_is_whole_in_an_export(file, engine_with, endpoint, tmp_path):
    file.write_bytes(noise(100_000, b"\n"))
    engine = engine_with()
    id, call = await approved(engine, endpoint, "write_file", content="Short.")
    plan = engine.chat(id).call(call).plan
    (tmp_path / "export").write_bytes(b"".join(engine.export_lines(id)))
    await engine.delete(id)
    imported = await engine.import_chat(tmp_path / "export")
    assert len(plan.body) > 100_000 and imported.call(call).plan == plan


async def test_a_new_plan_reads_no_unrelated_action(engine, endpoint, monkeypatch):
    endpoint.play(calls("save_note", title="wombat", content="b"), "Saved.")
    chat = await asked(engine)
    await chat.approve(chat.history.waiting[0].id)
    read, run = [], type(engine.store.database).run

    def watched(*arguments):
        read.append(rows := run(*arguments))
        return rows

    monkeypatch.setattr(type(engine.store.database), "run", watched)
    endpoint.play(calls("save_note", title="other", content="b"))
    assert (await asked(engine)).history.waiting[0].plan.warnings == ()
    assert read and "wombat" not in str(read)
