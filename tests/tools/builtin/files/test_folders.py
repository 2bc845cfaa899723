from dataclasses import replace

import pytest

from stepglass.base.errors import StepglassError
from stepglass.config.settings import Files, Settings
from stepglass.tools.builtin.files.folders import locate


@pytest.fixture
def root(tmp_path):
    return tmp_path.resolve()


@pytest.fixture
def granted(context, root):
    folders = [root / name for name in ("Work", "far/合同", "a/Bills", "b/Bills")]
    for folder in folders:
        folder.mkdir(parents=True)
    return replace(context, settings=Settings(files=Files(tuple(map(str, folders)))))


@pytest.mark.parametrize(
    ("written", "found"),
    [
        ("合同", "far/合同"),
        ("合同/2026/new.docx", "far/合同/2026/new.docx"),
        ("Work/a.txt", "Work/a.txt"),
        ("./合同/a.txt", "Work/合同/a.txt"),
        ("other/a.txt", "Work/other/a.txt"),
    ],
)
def test_a_path_may_begin_with_the_name_of_a_granted_folder(granted, root, written, found):
    assert locate(written, granted) == root / found


def test_what_the_first_folder_holds_comes_before_a_folder_of_that_name(granted, root):
    (root / "Work" / "合同").mkdir()
    assert locate("合同/a.txt", granted) == root / "Work/合同/a.txt"


@pytest.mark.parametrize(
    ("written", "cause"), [("合同/../a.txt", "outside"), ("Bills/a.txt", "Several granted")]
)
def test_a_name_leads_neither_outside_nor_to_a_guess(granted, written, cause):
    with pytest.raises(StepglassError, match=cause):
        locate(written, granted)
