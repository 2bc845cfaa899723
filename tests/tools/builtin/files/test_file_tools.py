import codecs
import errno
import os
from dataclasses import replace

import pytest

from stepglass.base.errors import StepglassError
from stepglass.config.settings import Files, Settings
from stepglass.tools.builtin.files.changes import MAX_MEGABYTES
from stepglass.tools.builtin.files.file_tools import edit_file, list_files, read_file, write_file

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes or modes")


def granting(context, *folders):
    return replace(context, settings=Settings(files=Files(tuple(map(str, folders)))))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "secret.txt").write_text("secret")
    return tmp_path.resolve() / "work"


@pytest.fixture
def granted(context, folder):
    return granting(context, folder)


async def do(tool, context, **arguments):
    return await tool.commit(await tool.prepare(arguments, context), context)


def test_file_tools_are_offered_once_a_folder_is_granted(context, granted):
    for tool in (list_files, read_file, write_file, edit_file):
        assert tool.is_set_up(granted.settings)
        assert not tool.is_set_up(context.settings)


async def test_a_new_file_is_previewed_written_listed_read_and_undone(granted, folder):
    plan = await write_file.prepare({"path": "a/b.txt", "content": "你好\n"}, granted)
    assert plan.body.endswith("@@ -0,0 +1,1 @@\n+你好")
    assert list(folder.iterdir()) == []
    outcome = await write_file.commit(plan, granted)
    assert outcome.text == f"Wrote {folder / 'a' / 'b.txt'} (7 bytes)."
    assert list_files(granted).splitlines() == [f"{folder}:", "a/"]
    assert "b.txt (7 B, " in list_files(granted, "a")
    assert read_file(outcome.file, granted).text == "你好\n"
    await write_file.undo(outcome.undo, granted)
    assert list(folder.iterdir()) == []


def test_a_tilde_is_the_users_folder(context, folder, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder.parent))
    (folder / "a.txt").write_text("a")
    assert read_file("~/work/a.txt", granting(context, "~/work")).text == "a"


@posix
@pytest.mark.parametrize(
    "path", ["../secret.txt", "link", "up/secret.txt", "../work2/a", "loop/../link", "dangling"]
)
async def test_no_path_leads_out(granted, folder, path):
    links = {"link": "../secret.txt", "up": "..", "loop": "loop", "dangling": "../new.txt"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    with pytest.raises(StepglassError, match="outside the granted"):
        read_file(path, granted)
    with pytest.raises(StepglassError, match="outside the granted"):
        await write_file.prepare({"path": path, "content": ""}, granted)


async def test_our_home_is_refused_though_its_parent_is_granted(context):
    granted = granting(context, context.home.root.parent)
    with pytest.raises(StepglassError, match="own data"):
        read_file("home/settings.toml", granted)
    with pytest.raises(StepglassError, match="own data"):
        await write_file.prepare({"path": "home/tools/x.py", "content": ""}, granted)


@posix
async def test_a_pipe_is_refused_without_being_opened(granted, folder):
    os.mkfifo(folder / "pipe")
    with pytest.raises(StepglassError, match="ordinary file"):
        read_file("pipe", granted)
    with pytest.raises(StepglassError, match="ordinary file"):
        await write_file.prepare({"path": "pipe", "content": ""}, granted)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("bom", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "gbk"),
    ],
)
async def test_a_change_keeps_encoding_and_line_ends(granted, folder, bom, encoding, end):
    def saved(text):
        return bom + text.replace("\n", end).encode(encoding)

    path = folder / "a.txt"
    path.write_bytes(saved("标题\n\n第一行\n第二行\n结尾"))
    edit = await do(edit_file, granted, path="a.txt", old_text="\n第一行\n", new_text="\n甲\n乙\n")
    assert path.read_bytes() == saved("标题\n\n甲\n乙\n第二行\n结尾")
    write = await do(write_file, granted, path="a.txt", content="全新\n")
    assert path.read_bytes() == saved("全新\n")
    with pytest.raises(StepglassError, match="left as it is"):
        await edit_file.undo(edit.undo, granted)
    await write_file.undo(write.undo, granted)
    await edit_file.undo(edit.undo, granted)
    assert path.read_bytes() == saved("标题\n\n第一行\n第二行\n结尾")


@pytest.mark.parametrize(
    ("content", "old", "cause"),
    [
        (b"aaa", "aa", "several places"),
        (b"item;n\npen;3\n", "pen,3", "most similar line is: pen;3"),
        (b"\0\1\2a", "a", "not text"),
        (b"a" * (MAX_MEGABYTES * 2**20 + 1), "a", "over the limit"),
    ],
    ids=range(4),
)
async def test_an_edit_that_cannot_be_exact_is_refused(granted, folder, content, old, cause):
    (folder / "a.csv").write_bytes(content)
    with pytest.raises(StepglassError, match=cause):
        await edit_file.prepare({"path": "a.csv", "old_text": old, "new_text": "b"}, granted)


@pytest.mark.parametrize("existed", [True, False])
async def test_a_file_that_changed_after_its_preview_is_kept(granted, folder, existed):
    if existed:
        (folder / "a.txt").write_text("old")
    plan = await write_file.prepare({"path": "a.txt", "content": "new"}, granted)
    (folder / "a.txt").write_text("mine")
    with pytest.raises(StepglassError, match="changed after the preview"):
        await write_file.commit(plan, granted)
    assert (folder / "a.txt").read_text() == "mine"


@posix
async def test_a_plan_lapses_with_its_grant_or_when_a_link_redirects_it(granted, folder):
    plan = await write_file.prepare({"path": "sub/a.txt", "content": "new"}, granted)
    (folder / "other").mkdir()
    with pytest.raises(StepglassError, match="outside the granted"):
        await write_file.commit(plan, granting(granted, folder / "other"))
    (folder / "sub").symlink_to("other")
    with pytest.raises(StepglassError, match="changed after the preview"):
        await write_file.commit(plan, granted)
    assert list((folder / "other").iterdir()) == []


async def test_a_full_disk_leaves_the_earlier_file_whole(granted, folder, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (folder / "a.txt").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StepglassError, match="No space left"):
        await do(write_file, granted, path="a.txt", content="new")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"a.txt": "old"}


@posix
@pytest.mark.parametrize(("locked", "cause"), [(".", "Permission denied"), ("a.txt", "read-only")])
async def test_what_is_read_only_stays_as_it_is(granted, folder, locked, cause):
    (folder / "a.txt").write_text("old")
    (folder / locked).chmod(0o555)
    if os.access(folder / locked, os.W_OK):
        pytest.skip("root may write anywhere")
    with pytest.raises(StepglassError, match=cause):
        await do(write_file, granted, path="a.txt", content="new")
    assert (folder / "a.txt").read_text() == "old"
