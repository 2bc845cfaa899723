"""Each file in shared/files is attached with `stepglass ask`, and the request is checked."""

import base64
import io
import json
import re
import shutil
import tomllib

import pytest
from PIL import Image, ImageStat

from stepglass.cli.commands import run_command
from support.endpoint import calls
from support.shared import REPOSITORY, require

FILES = REPOSITORY.parent / "shared" / "files"
LISTED = FILES / "cases.toml"
CASES = tomllib.loads(LISTED.read_text("utf-8"))["case"] if LISTED.exists() else []


def test_the_cases_are_here():
    require(LISTED.exists(), "the shared files are not here")
    assert len(CASES) >= 41


def add_settings(home, text):
    with home.settings.open("a", encoding="utf-8") as file:
        file.write(f"\n{text}")


def sent(request):
    """The text and the pictures of the user's messages."""
    texts, pictures = [], []
    for content in (each["content"] for each in request["messages"] if each["role"] == "user"):
        for part in [{"text": content}] if isinstance(content, str) else content:
            if "text" in part:
                texts.append(part["text"])
            else:
                data = base64.b64decode(part["image_url"]["url"].partition(",")[2])
                pictures.append(Image.open(io.BytesIO(data)))
    return "\n".join(texts), pictures


def darkest_corner(picture):
    quarters = picture.convert("L").resize((8, 8), Image.Resampling.BOX)
    corners = {"top-left": (0, 0), "top-right": (6, 0), "bottom-left": (0, 6)}
    corners["bottom-right"] = (6, 6)
    boxes = {name: quarters.crop((x, y, x + 2, y + 2)) for name, (x, y) in corners.items()}
    return min(boxes, key=lambda name: ImageStat.Stat(boxes[name]).mean[0])


@pytest.mark.parametrize("case", [c for c in CASES if "edit" not in c], ids=lambda c: c["kind"])
def test_the_model_is_sent_what_a_person_sees(case, home, endpoint):
    add_settings(home, case.get("settings", ""))
    assert run_command(["ask", "Read this.", "--attach", str(FILES / case["file"]), "--json"]) == 0
    text, pictures = sent(endpoint.requests[0])
    assert [pattern for pattern in case["must"] if not re.search(pattern, text)] == []
    assert [pattern for pattern in case["must_not"] if re.search(pattern, text)] == []
    if wanted := case.get("image"):
        first = pictures[0]  # as stored: a model does not turn it by its orientation tag
        assert first.width > first.height or not wanted.get("wider_than_tall")
        assert min(each.width for each in pictures) >= wanted.get("min_width", 1)
        assert sum(each.height / each.width for each in pictures) >= wanted.get("min_length", 0)
        assert wanted.get("dark_corner") in (None, darkest_corner(first))


@pytest.mark.parametrize("case", [c for c in CASES if "edit" in c], ids=lambda c: c["kind"])
def test_an_edit_changes_nothing_else(case, home, endpoint, tmp_path, capsys):
    (folder := tmp_path / "work").mkdir()
    copy, edit = shutil.copyfile(FILES / case["file"], folder / case["file"]), case["edit"]
    old, new = (edit[key].encode(edit["encoding"]) for key in ("old", "new"))
    expected = copy.read_bytes().replace(old, new)
    add_settings(home, f"[files]\nfolders = [{json.dumps(str(folder))}]\n")
    endpoint.play(calls("edit_file", path=copy.name, old_text=edit["old"], new_text=edit["new"]))
    assert run_command(["ask", "Change it.", "--json"]) == 3
    chat = json.loads(capsys.readouterr().out)
    call = chat["steps"][0]["calls"][0]["id"]
    assert run_command(["resume", chat["chat"], "--approve", call, "--json"]) == 0
    assert new in expected and copy.read_bytes() == expected
