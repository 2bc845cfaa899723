import asyncio
import codecs
from pathlib import Path

import pytest

from stepglass.base.errors import StepglassError
from stepglass.tools.builtin.notes import append_note, list_notes, note_files, read_note, save_note


async def save(context, title, content="text"):
    plan = await save_note.prepare({"title": title, "content": content}, context)
    return await save_note.commit(plan, context)


async def test_a_note_exists_only_after_its_commit_and_until_its_undo(context):
    plan = await save_note.prepare({"title": "购物", "content": "牛奶"}, context)
    assert not context.home.notes.exists()
    outcome = await save_note.commit(plan, context)
    path = context.home.notes / "购物.md"
    assert path.read_bytes() == plan.body.encode() == "# 购物\n\n牛奶\n".encode()
    assert plan.fields == (("File", str(path)),)
    assert outcome.text == f"Saved the note as {path} (17 bytes)."
    assert list_notes(context).startswith("购物 (")
    await save_note.undo(outcome.undo, context)
    assert note_files(context.home) == []


TITLES = {
    "../../escape": "escape.md",
    "C:\\Windows\\x": "C Windows x.md",
    "CON": "_CON.md",
    "nul.txt": "_nul.txt.md",
    "": "Note.md",
    "...": "Note.md",
    "a\0b\nc\u202e?": "ab c.md",
    "长" * 500: "长" * 40 + ".md",
}


@pytest.mark.parametrize(("title", "name"), TITLES.items(), ids=range(len(TITLES)))
async def test_any_title_gives_a_file_in_the_notes_folder(context, title, name):
    outcome = await save(context, title)
    assert Path(outcome.file) == context.home.notes / name
    assert read_note(title, context).endswith("text\n")


async def test_a_name_that_differs_only_in_case_counts_as_taken(context):
    await save(context, "Plan")
    assert Path((await save(context, "PLAN")).file).name == "PLAN (2).md"


async def test_notes_that_race_for_a_name_are_all_kept(context):
    await asyncio.gather(*(save(context, "Same", str(number)) for number in range(12)))
    kept = {path.read_text().split()[-1] for path in note_files(context.home)}
    assert kept == {str(number) for number in range(12)}


async def test_appending_keeps_the_notes_form_and_can_be_undone(context):
    path = Path((await save(context, "List")).file)
    path.write_bytes(before := codecs.BOM_UTF8 + "甲\r\n乙".encode())
    plan = await append_note.prepare({"title": "list.md", "content": "丙"}, context)
    outcome = await append_note.commit(plan, context)
    assert path.read_bytes() == before + "\r\n丙\r\n".encode()
    with pytest.raises(StepglassError, match="changed after the preview"):
        await append_note.commit(plan, context)
    await append_note.undo(outcome.undo, context)
    assert path.read_bytes() == before


async def test_undo_leaves_a_note_that_was_edited_since(context):
    outcome = await save(context, "Draft")
    Path(outcome.file).write_text("mine")
    with pytest.raises(StepglassError, match="left as it is"):
        await save_note.undo(outcome.undo, context)
    assert Path(outcome.file).read_text() == "mine"


async def test_only_notes_can_be_read_and_a_miss_lists_them(context):
    await save(context, "Trip")
    (context.home.root / "secret.md").write_text("secret")
    with pytest.raises(StepglassError, match="latest notes are: Trip"):
        read_note("../secret", context)


async def test_an_addition_keeps_the_notes_bytes_and_warns_of_a_hard_link(context, tmp_path):
    before = "経費精算の方法が変わります".encode("cp932") + b"\xfa\x5b\n"
    context.home.notes.mkdir(parents=True, exist_ok=True)
    (path := context.home.notes / "a.md").write_bytes(before)
    (tmp_path / "other.md").hardlink_to(path)
    plan = await append_note.prepare({"title": "a", "content": "毎月"}, context)
    assert "hard link" in plan.warnings[0]
    await append_note.commit(plan, context)
    assert path.read_bytes() == before + "毎月\n".encode("cp932")
