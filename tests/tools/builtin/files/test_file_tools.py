import codecs
import errno
import os
from dataclasses import replace

import msgspec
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


async def do(tool, context, **arguments):
    return await tool.commit(await tool.prepare(arguments, context), context)


def test_file_tools_are_offered_once_a_folder_is_granted(context, granted):
    for tool in (list_files, read_file, write_file, edit_file):
        assert tool.is_set_up(granted.settings)
        assert not tool.is_set_up(context.settings)


async def test_a_web_page_is_read_as_source_unless_its_text_is_asked_for(granted, folder):
    source = "<style>p {color: red}</style><p>Hello</p>"
    (folder / "a.html").write_text(source, "utf-8")
    assert (await read_file("a.html", granted)).text == source
    assert (await read_file("a.html", granted, page_text=True)).text.endswith("\nHello")


async def test_a_new_file_is_previewed_written_listed_read_and_undone(granted, folder):
    plan = await write_file.prepare({"path": "a/b.txt", "content": "你好\n"}, granted)
    assert plan.body.endswith("@@ -0,0 +1,1 @@\n+你好")
    assert list(folder.iterdir()) == []
    outcome = await write_file.commit(plan, granted)
    assert outcome.text == f"Wrote {folder / 'a' / 'b.txt'} (7 bytes)."
    assert list_files(granted).splitlines() == [f"{folder}:", "a/"]
    assert "b.txt (7 B, " in list_files(granted, "a")
    assert (await read_file(outcome.file, granted)).text == "你好\n"
    await write_file.undo(outcome.undo, granted)
    assert list(folder.iterdir()) == []


async def test_a_tilde_is_the_users_folder(context, folder, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder.parent))
    (folder / "a.txt").write_text("a")
    assert (await read_file("~/work/a.txt", granting(context, "~/work"))).text == "a"


@posix
@pytest.mark.parametrize(
    "path", ["../secret.txt", "link", "up/secret.txt", "../work2/a", "loop/../link", "dangling"]
)
async def test_no_path_leads_out(granted, folder, path):
    links = {"link": "../secret.txt", "up": "..", "loop": "loop", "dangling": "../new.txt"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    with pytest.raises(StepglassError, match="outside the granted"):
        await read_file(path, granted)
    with pytest.raises(StepglassError, match="outside the granted"):
        await write_file.prepare({"path": path, "content": ""}, granted)


async def test_our_home_is_refused_though_its_parent_is_granted(context):
    granted = granting(context, context.home.root.parent)
    with pytest.raises(StepglassError, match="own data"):
        await read_file("home/settings.toml", granted)
    with pytest.raises(StepglassError, match="own data"):
        await write_file.prepare({"path": "home/tools/x.py", "content": ""}, granted)


@posix
async def test_a_pipe_is_refused_without_being_opened(granted, folder):
    os.mkfifo(folder / "pipe")
    with pytest.raises(StepglassError, match="ordinary file"):
        await read_file("pipe", granted)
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


LETTER = "Sehr geehrte Frau Müller,\nwir treffen uns in Raum 2.\nGrüße aus Köln\n"


async def test_an_edit_of_a_windows_1252_file_is_saved_in_that_encoding(granted, folder):
    letter = "Herr Müller wartet für Sie in Raum 2.\n"  # these bytes are valid GBK too
    (path := folder / "a.txt").write_bytes(letter.encode("cp1252"))
    await do(edit_file, granted, path="a.txt", old_text="Raum 2", new_text="Küche, Südflügel")
    assert path.read_bytes() == letter.replace("Raum 2", "Küche, Südflügel").encode("cp1252")


@pytest.mark.parametrize(
    "start",
    [
        "経費精算の方法が変わります".encode("cp932")
        + b"\xfa\x5b\x87\x90\xed\x40",  # second spellings
        "本大樓將進行電梯保養".encode("big5") + b"\xa2\xcc\xa1\xfe",
        "Привет, как дела".encode("cp1251"),  # the guess is wrong for these two
        "Zażółć gęślą".encode("cp1250"),
    ],
    ids=range(4),
)
async def test_bytes_outside_a_change_stay_as_they_are(granted, folder, start):
    (path := folder / "a.txt").write_bytes(start + b" Room 2\r\n" + start + b"\n")
    await do(edit_file, granted, path="a.txt", old_text="Room 2", new_text="Hall")
    assert path.read_bytes() == start + b" Hall\r\n" + start + b"\n"


@pytest.mark.parametrize(
    ("content", "new", "cause"),
    [
        (LETTER.encode("cp1252"), "三楼", "Windows-1252, which cannot hold '三'"),
        ("経費精算の方法 Raum 2".encode("cp932"), "a−b", "Shift-JIS, which cannot hold '−'"),
    ],
    ids=range(2),
)
async def test_what_the_encoding_cannot_hold_is_refused(granted, folder, content, new, cause):
    (folder / "a.txt").write_bytes(content)
    with pytest.raises(StepglassError, match=cause):
        await edit_file.prepare({"path": "a.txt", "old_text": "Raum 2", "new_text": new}, granted)


async def test_an_older_plan_is_carried_out_only_if_it_still_means_the_same(granted, folder):
    (path := folder / "a.txt").write_bytes(LETTER.encode("cp1252"))
    plan = await edit_file.prepare({"path": "a.txt", "old_text": "2", "new_text": "3"}, granted)
    del plan.data["encoding"]
    miscounted = plan.data | {"start": plan.data["start"] - 1, "end": plan.data["end"] - 1}
    with pytest.raises(StepglassError, match="Ask again"):
        await edit_file.commit(msgspec.structs.replace(plan, data=miscounted), granted)
    await edit_file.commit(plan, granted)
    assert path.read_bytes() == LETTER.replace("2", "3").encode("cp1252")


async def test_a_plan_holds_only_the_part_that_changes(granted, folder):
    text = "".join(f"line {number}\n" for number in range(10_000))
    (folder / "a.txt").write_bytes(text.encode())
    content = text.replace("line 5000\n", "line 5000, changed\n")
    plan = await write_file.prepare({"path": "a.txt", "content": content}, granted)
    assert len(msgspec.json.encode(plan)) < 2000
    await write_file.commit(plan, granted)
    assert (folder / "a.txt").read_bytes() == content.encode()


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [(write_file, {"content": "new"}), (edit_file, {"old_text": "old", "new_text": "new"})],
)
async def test_a_hard_link_is_broken_only_after_a_warning(granted, folder, tool, arguments):
    (path := folder / "a.txt").write_text("old")
    unwarned = await tool.prepare({"path": "a.txt", **arguments}, granted)
    assert not unwarned.warnings
    (other := folder.parent / "outside.txt").hardlink_to(path)
    with pytest.raises(StepglassError, match="changed after the preview"):
        await tool.commit(unwarned, granted)
    plan = await tool.prepare({"path": "a.txt", **arguments}, granted)
    assert "hard link" in plan.warnings[0]
    assert "hard links" in (await tool.commit(plan, granted)).text
    assert (path.read_text(), other.read_text()) == ("new", "old")
