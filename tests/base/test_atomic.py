import errno
import os

import pytest

from stepglass.base import atomic
from stepglass.base.atomic import save_text
from stepglass.base.errors import StepglassError


@pytest.fixture
def linked(tmp_path):
    (folder := tmp_path / "files").mkdir()
    (folder / "one").write_text("the earlier text")
    os.link(folder / "one", folder / "other")
    return folder


def contents(folder):
    return [path.read_text() for path in folder.iterdir()]


def test_saving_keeps_a_hard_link(linked):
    save_text(linked / "one", "new")
    assert contents(linked) == ["new", "new"]


@pytest.mark.parametrize("failing", [0, 1], ids=["the backup", "the file"])
def test_a_failed_save_leaves_a_linked_file_whole(linked, monkeypatch, failing):
    count = iter(range(9))

    def fsync(_):
        if next(count) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(StepglassError, match="No space"):
        save_text(linked / "one", "new")
    assert contents(linked) == ["the earlier text"] * 2


@pytest.mark.parametrize("has_the_call", [True, False])
def test_a_rename_never_replaces_a_file(tmp_path, monkeypatch, has_the_call):
    if not has_the_call:
        monkeypatch.setattr(atomic, "_exclusive_rename", lambda: lambda *_: errno.EINVAL)
    for name in "ab":
        (tmp_path / name).write_text(name, "utf-8")
    with pytest.raises(FileExistsError):
        atomic.rename_without_replacing(tmp_path / "a", tmp_path / "b")
    atomic.rename_without_replacing(tmp_path / "a", tmp_path / "c")
    assert {path.name: path.read_text() for path in tmp_path.glob("?")} == {"b": "b", "c": "a"}
