"""Windows's rules for names and open files, played on any system."""

import errno
from pathlib import Path

import pytest

from stepglass.base import atomic
from stepglass.base.errors import StepglassError
from stepglass.tools.builtin.files import names
from stepglass.tools.builtin.files.file_tools import write_file
from stepglass.tools.builtin.mail.send_email import send_email
from stepglass.tools.builtin.notes import save_note
from stepglass.tools.builtin.tables.table_tools import save_table

REFUSED = {
    "dot.txt.": "dot.txt",
    "space.txt ": "space.txt",
    "meeting 10:30.txt": "meeting 10-30.txt",
    "CON.txt": "_CON.txt",
    "nul .tar.gz": "_nul .tar.gz",
    "why?/a.txt": "why-",
    "sub\\COM¹\\a.txt": "_COM¹",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(names, "IS_WINDOWS", True)
    monkeypatch.setattr(atomic, "RETRY_DELAYS", (0, 0, 0))
    (tmp_path / "work").mkdir()
    return tmp_path.resolve() / "work"


def hold_open(monkeypatch, method, code, times):
    real, left = getattr(Path, method), [times]

    def refuse(path, *args, **kwargs):
        if path.suffix != ".tmp" or method == "replace":
            left[0] -= 1
            if left[0] >= 0:
                error = PermissionError(errno.EACCES, "Access is denied")
                error.winerror = code
                raise error
        return real(path, *args, **kwargs)

    monkeypatch.setattr(Path, method, refuse)


@pytest.mark.parametrize(("path", "allowed"), REFUSED.items())
async def test_a_name_that_windows_forbids_is_refused_with_one_that_works(granted, path, allowed):
    with pytest.raises(StepglassError, match=f"Use “{allowed}” instead"):
        await write_file.prepare({"path": path, "content": "x"}, granted)
    assert await write_file.prepare({"path": allowed, "content": "x"}, granted)


@pytest.mark.parametrize(
    "path",
    ["C:\\work\\..\\a.txt", "\\\\host\\share\\a", "./.env", "console.txt", "10：30.txt"],
)
def test_ordinary_paths_pass(folder, path):
    assert names.check(path) is None


@pytest.mark.parametrize("title", [*REFUSED, "CON", "..."])
async def test_a_note_and_a_draft_get_a_name_that_windows_allows(granted, title):
    note = save_note, {"title": title, "content": "x"}
    draft = send_email, {"to": "lin@example.com", "subject": title, "body": "x"}
    for tool, arguments in (note, draft):
        outcome = await tool.commit(await tool.prepare(arguments, granted), granted)
        assert names.check(Path(outcome.file).name) is None


@pytest.mark.parametrize("code", [5, 32, 33])
async def test_a_file_that_is_held_briefly_is_written_and_undone(
    granted, folder, monkeypatch, code
):
    plan = await write_file.prepare({"path": "a.txt", "content": "new"}, granted)
    hold_open(monkeypatch, "replace", code, times=3)
    outcome = await write_file.commit(plan, granted)
    assert (folder / "a.txt").read_text() == "new"
    hold_open(monkeypatch, "unlink", code, times=3)
    await write_file.undo(outcome.undo, granted)
    assert list(folder.iterdir()) == []


async def test_a_table_is_not_saved_under_such_a_name(granted, folder):
    (folder / "a.csv").write_text("x\n1\n")
    arguments = {"files": ["a.csv"], "sql": "SELECT * FROM a", "path": "CON.csv"}
    with pytest.raises(StepglassError, match=r"Use “_CON\.csv” instead"):
        await save_table.prepare(arguments, granted)


async def test_a_file_that_stays_open_is_left_whole_and_the_error_says_to_close_it(
    granted, folder, monkeypatch
):
    (folder / "a.csv").write_text("old")
    plan = await write_file.prepare({"path": "a.csv", "content": "new"}, granted)
    hold_open(monkeypatch, "replace", 32, times=100)
    with pytest.raises(StepglassError, match=r"a\.csv seems to be open .* Close it"):
        await write_file.commit(plan, granted)
    with pytest.raises(StepglassError, match="Close it"):
        atomic.save_text(folder / "a.csv", "new")
    assert [path.read_text() for path in folder.iterdir()] == ["old"]
