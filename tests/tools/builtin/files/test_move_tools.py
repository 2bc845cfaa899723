import os
import time
from pathlib import Path

import pytest

from stepglass.base.errors import StepglassError
from stepglass.tools.builtin.files import batch, holding, names
from stepglass.tools.builtin.files.file_tools import list_files, read_file, write_file
from stepglass.tools.builtin.files.move_tools import MAX_FILES, delete_files, move_files
from stepglass.tools.interrupted import outcome_after_crash, receipt_of

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, or odd names")
START = {"a.txt": "a", "b.txt": "b", "sub/c.txt": "c"}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path.resolve() / "work"
    (folder / "sub").mkdir(parents=True)
    (tmp_path / "outside").mkdir()
    for name, text in START.items():
        (folder / name).write_text(text, "utf-8")
    return folder


def files(folder):
    found = (x for x in folder.rglob("*") if x.is_file() and not x.is_symlink())
    return {x.relative_to(folder).as_posix(): x.read_text() for x in found}


def moves(*pairs):
    return {"moves": [{"path": path, "to": to} for path, to in pairs]}


async def do(tool, context, arguments):
    return await tool.commit(await tool.prepare(arguments, context), context)


async def test_hundreds_of_files_move_with_one_plan_and_come_back_with_one_undo(granted, folder):
    for number in range(200):
        (folder / f"报告 {number}.txt").write_text(str(number), "utf-8")
    before = files(folder)
    arguments = moves(*((f"报告 {n}.txt", f"Archive/2026/{n}.txt") for n in range(200)))
    plan = await move_files.prepare(arguments, granted)
    assert len(plan.items) == 200 and files(folder) == before
    assert plan.items[7] == f"报告 7.txt → {Path('Archive/2026/7.txt')}"
    outcome = await move_files.commit(plan, granted)
    assert outcome.text.startswith("Files moved: 200 of 200.")
    assert files(folder) == START | {f"Archive/2026/{n}.txt": str(n) for n in range(200)}
    assert await move_files.undo(outcome.undo, granted) == "Files brought back: 200."
    assert files(folder) == before and not (folder / "Archive").exists()


@pytest.mark.parametrize(
    ("pairs", "why"),
    [
        ([("a.txt", "b.txt")], "exists already"),
        ([("a.txt", "B.TXT")], "exists already"),
        ([("a.txt", "b.txt/a.txt")], "exists already"),
        ([("a.txt", "x.txt"), ("b.txt", "X.txt")], "Two moves need"),
        ([("a.txt", "é.txt"), ("b.txt", "e\u0301.txt")], "Two moves need"),
        ([("a.txt", "x"), ("b.txt", "x/b.txt")], "Two moves need"),
        ([("a.txt", "b.txt"), ("b.txt", "a.txt")], "in a later call"),
        ([("b.txt", "x.txt"), ("a.txt", "b.txt")], "in a later call"),
        ([("a.txt", "x.txt"), ("sub/../a.txt", "y.txt")], "listed twice"),
        ([("a.txt", "a.txt")], "there already"),
        ([("a.txt", "sub")], "with its file name"),
        ([("a.txt", "new/")], "with its file name"),
        ([("sub", "new")], "is a folder"),
        ([("none.txt", "x.txt")], "no file"),
        ([("a.txt", "../outside/a.txt")], "outside the granted"),
        ([("a.txt", f"{holding.NAME}/a.txt")], "never touch"),
        ([], "from 1 to 1,000"),
        ([("a.txt", "x.txt")] * (MAX_FILES + 1), "this has 1,001"),
    ],
)
async def test_a_batch_that_could_lose_a_file_gets_no_plan(granted, pairs, why):
    with pytest.raises(StepglassError, match=why):
        await move_files.prepare(moves(*pairs), granted)


async def test_a_name_that_windows_forbids_is_no_target(granted, monkeypatch):
    monkeypatch.setattr(names, "IS_WINDOWS", True)
    with pytest.raises(StepglassError, match="10-30"):
        await move_files.prepare(moves(("a.txt", "at 10:30.txt")), granted)


async def test_a_name_can_change_only_its_letter_case(granted, folder):
    outcome = await do(move_files, granted, moves(("a.txt", "A.txt")))
    assert "A.txt" in files(folder) and "a.txt" not in files(folder)
    await move_files.undo(outcome.undo, granted)
    assert files(folder) == START


@posix
async def test_links_are_neither_moved_nor_followed_out(granted, folder):
    links = {"out": "../outside", "alias": "a.txt", "dangling": "x.txt", holding.NAME: "../outside"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    for tool, arguments, why in [
        (move_files, moves(("a.txt", "out/a.txt")), "outside"),
        (move_files, moves(("alias", "x.txt")), "is a link"),
        (move_files, moves(("b.txt", "dangling")), "exists already"),
        (delete_files, {"paths": ["alias"]}, "is a link"),
        (delete_files, {"paths": ["a.txt"]}, "is a link"),
    ]:
        with pytest.raises(StepglassError, match=why):
            await tool.prepare(arguments, granted)


@posix
@pytest.mark.parametrize("link", ["new", holding.NAME])
async def test_a_link_that_appears_after_the_plan_is_not_followed(granted, folder, link):
    tool, arguments = move_files, moves(("a.txt", "new/a.txt"))
    if link == holding.NAME:
        tool, arguments = delete_files, {"paths": ["a.txt"]}
    plan = await tool.prepare(arguments, granted)
    (folder / link).symlink_to("../outside")
    with pytest.raises(StepglassError):
        await tool.commit(plan, granted)
    assert list((folder.parent / "outside").iterdir()) == [] and files(folder) == START


@posix
async def test_a_name_cannot_pass_for_two_lines_of_the_plan(granted, folder):
    (folder / "x\nb.txt").write_text("x")
    plan = await delete_files.prepare({"paths": ["x\nb.txt"]}, granted)
    assert plan.items == ["'x\\nb.txt'"]


@pytest.mark.parametrize("changed", ["b.txt", "y.txt"])
async def test_nothing_moves_if_a_file_changed_or_appeared_after_the_plan(granted, folder, changed):
    plan = await move_files.prepare(moves(("a.txt", "x.txt"), ("b.txt", "y.txt")), granted)
    (folder / changed).write_text("later")
    with pytest.raises(StepglassError, match="changed after the preview"):
        await move_files.commit(plan, granted)
    assert files(folder) == START | {changed: "later"}


async def test_a_file_that_appears_at_the_last_moment_stops_the_batch(granted, folder, monkeypatch):
    rename = batch.rename_without_replacing

    def racing(source, target):
        if target.name == "y.txt":
            target.write_text("theirs")
        rename(source, target)

    monkeypatch.setattr(batch, "rename_without_replacing", racing)
    outcome = await do(move_files, granted, moves(("a.txt", "x.txt"), ("b.txt", "y.txt")))
    assert not outcome.ok and "y.txt exists already" in outcome.text
    assert outcome.text.endswith("1 of 2.\na.txt → x.txt\nLeft as they were:\nb.txt → y.txt")
    await move_files.undo(outcome.undo, granted)
    assert files(folder) == START | {"y.txt": "theirs"}


async def test_undo_overwrites_nothing_and_works_once_the_name_is_free(granted, folder):
    outcome = await do(move_files, granted, moves(("a.txt", "x.txt"), ("b.txt", "y.txt")))
    (folder / "b.txt").write_text("new")
    moved = files(folder)
    with pytest.raises(StepglassError, match=r"Nothing was brought back.*b\.txt"):
        await move_files.undo(outcome.undo, granted)
    assert files(folder) == moved
    (folder / "b.txt").unlink()
    (folder / "x.txt").unlink()
    said = await move_files.undo(outcome.undo, granted)
    assert "back: 1. These are no longer" in said and "a.txt" in said
    assert files(folder) == {"b.txt": "b", "sub/c.txt": "c"}


async def test_undo_needs_the_folder_to_be_granted_still(context, granted):
    outcome = await do(delete_files, granted, {"paths": ["a.txt"]})
    with pytest.raises(StepglassError, match="granted"):
        await delete_files.undo(outcome.undo, context)


async def test_deleted_files_are_renamed_out_of_sight_and_come_back(granted, folder):
    inode, arguments = (folder / "a.txt").stat().st_ino, {"paths": ["a.txt", "sub/c.txt"]}
    plan = await delete_files.prepare(arguments, granted)
    assert "30 days" in plan.text() and plan == await delete_files.prepare(arguments, granted)
    outcome = await delete_files.commit(plan, granted)
    [held] = folder.glob(".*/*/a.txt")
    assert held.stat().st_ino == inode and not (folder / "a.txt").exists()
    assert holding.NAME not in list_files(granted)
    for attempt in (
        read_file(str(held), granted),
        write_file.prepare({"path": str(held), "content": "x"}, granted),
        delete_files.prepare({"paths": [str(held)]}, granted),
        list_files.run({"path": holding.NAME.upper()}, granted),
    ):
        with pytest.raises(StepglassError, match="never touch"):
            await attempt
    await delete_files.undo(outcome.undo, granted)
    assert files(folder) == START and not (folder / holding.NAME).exists()


async def test_only_deletions_past_their_time_are_erased(granted, folder):
    outcomes = [await do(delete_files, granted, {"paths": [x]}) for x in ("a.txt", "b.txt")]
    for name, days in (("a.txt", holding.KEEP_DAYS + 1), ("b.txt", holding.KEEP_DAYS - 1)):
        then = time.time() - days * 86400
        os.utime(next(folder.glob(f".*/*/{name}")).parent, (then, then))
    await do(delete_files, granted, {"paths": ["sub/c.txt"]})
    assert sorted(files(folder).values()) == ["b", "c"]
    with pytest.raises(StepglassError, match="kept for 30 days"):
        await delete_files.undo(outcomes[0].undo, granted)
    await delete_files.undo(outcomes[1].undo, granted)
    assert (folder / "b.txt").read_text() == "b"


async def test_a_batch_that_never_reported_back_is_undone_from_its_plan(granted, folder):
    plan = await move_files.prepare(moves(("a.txt", "x.txt"), ("b.txt", "y.txt")), granted)
    (folder / "a.txt").rename(folder / "x.txt")
    assert "1 of 2.\na.txt → x.txt\nLeft" in outcome_after_crash(plan).text
    unplugged = folder.rename(folder.with_name("elsewhere"))
    assert outcome_after_crash(plan) is None
    unplugged.rename(folder)
    assert await move_files.undo(receipt_of(plan), granted) == "Files brought back: 1."
    assert files(folder) == START
