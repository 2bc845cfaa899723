"""The manual: its examples run from the installed wheel, and its links and paths exist."""

import json
import os
import re
import shutil
import subprocess
import textwrap

import pytest
from markdown_it import MarkdownIt

from stepglass import resources
from stepglass.models.presets import presets
from support.chats import notes
from support.commands import run_json, start
from support.endpoint import calls
from support.shared import REPOSITORY, require
from support.wheel import installed  # noqa: F401

MANUAL = (REPOSITORY / "docs" / "extending.md").read_text(encoding="utf-8")
EXAMPLE = r"```\w+\n# (\S+)\n(.*?)```"
EXAMPLES = dict(re.findall(EXAMPLE, MANUAL, re.DOTALL))
TOUR = (REPOSITORY / "docs" / "tour.md").read_text(encoding="utf-8")
PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")])
TWINS = {page: page.parents[1] / page.name for page in REPOSITORY.glob("docs/zh/*.md")}
TWINS[REPOSITORY / "README.zh.md"] = REPOSITORY / "README.md"
FOLDERS = ("agent", "ui", "resources", "tests", "docs", "examples", "scripts", "benchmarks", ".ci")
each_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: page.relative_to(REPOSITORY).as_posix()
)


@pytest.fixture
def wheel(installed, home, monkeypatch):
    home.tools.mkdir()
    for name, text in EXAMPLES.items():
        (home.root / name).write_text(text, "utf-8")
    monkeypatch.chdir(home.root)
    return installed


def output(*command, typed=""):
    utf8 = {"env": os.environ | {"PYTHONUTF8": "1"}, "encoding": "utf-8"}
    return subprocess.run(command, input=typed, capture_output=True, check=True, **utf8).stdout


def test_the_read_tool_runs_unasked(wheel, endpoint):
    endpoint.play(calls("days_between", start="2026-01-01", end="2026-03-01"))
    _, report = run_json("ask", "How long?", program=[wheel.stepglass])
    assert report["steps"][0]["calls"][0]["result"] == "59"


def test_the_write_tool_previews_asks_and_undoes(wheel, endpoint, home):
    endpoint.play(calls("raise_flag", number="7"))
    flag, how = home.tools / "7.flag", {"program": [wheel.stepglass]}
    code, report = run_json("ask", "Raise it.", **how)
    call = report["steps"][0]["calls"][0]
    assert (code, flag.exists()) == (3, False) and f"Creates {flag}" in call["preview"]
    run_json("resume", report["chat"], "--approve", call["id"], **how)
    assert flag.exists()
    run_json("undo", report["chat"], call["id"], **how)
    assert not flag.exists()


def test_the_api_example_asks_and_loads_no_qt(wheel, endpoint, home):
    endpoint.play(calls("save_note", title="Shopping", content="buy milk"), "Saved.")
    script = EXAMPLES["example.py"] + "import sys; assert 'PySide6' not in sys.modules"
    assert output(wheel.python, "-c", script, typed="y\n").endswith("Saved.\n")
    assert "buy milk" in notes(home)[0]


def test_the_own_model_example_streams_its_events(wheel):
    assert "reply You said: Hello\nend" in output(wheel.python, "own_model.py")


def test_the_http_example_is_answered(wheel, endpoint, monkeypatch):
    require(shutil.which("curl"), "curl is not installed")
    endpoint.play("42")
    with start("serve", "--port", "0", program=[wheel.stepglass]) as server:
        try:
            monkeypatch.setenv("URL", server.stdout.readline().decode().strip())
            monkeypatch.setenv(*server.stdout.readline().decode().strip().split("="))
            assert os.environ["URL"].startswith("http://127.0.0.1:")
            assert json.loads(output("sh", "ask.sh"))["answer"] == "42"
        finally:
            server.terminate()


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def tour_block(language):
    return textwrap.dedent(re.search(rf"```{language}\n(.*?) *```", TOUR, re.DOTALL)[1])


def links(page):
    """The label, file and anchor of each link or picture that stays in the repository."""
    for label, link in re.findall(r"\[([^]]*)\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield label, (page.parent / path).resolve() if path else page, anchor


def targets(page):
    return {target for _, target, _ in links(page)}


@each_page
def test_every_link_leads_to_the_file_and_heading_that_it_names(page):
    for label, target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), target
        if named := re.fullmatch(r"`([\w/]+\.(py|toml))`", label):
            assert target.as_posix().endswith(f"/{named[1]}"), label


@each_page
def test_bold_text_is_shown_as_bold(page):
    # CommonMark leaves the asterisks of `**注意：**这里` as they are.
    html = MarkdownIt().enable("table").render(prose(page))
    assert re.findall(r".*\*\*.*", re.sub(r"<code>.*?</code>", "", html)) == []


@pytest.mark.parametrize("folder", ["docs", "docs/zh"])
def test_the_contents_list_every_page(folder):
    contents = REPOSITORY / folder / "README.md"
    assert set(contents.parent.glob("*.md")) - targets(contents) == {contents}


@pytest.mark.parametrize("chinese", sorted(TWINS), ids=lambda page: page.name)
def test_twins_link_to_each_other_and_show_the_window_in_their_language(chinese):
    english = TWINS[chinese]
    assert english in targets(chinese) and chinese in targets(english)
    for page in (english, chinese):
        pictures = [each for each in targets(page) if each.parent.name == "images"]
        assert [each for each in pictures if each.stem.endswith("-zh") != (page == chinese)] == []


def test_the_chinese_examples_are_those_that_are_tested():
    chinese = (REPOSITORY / "docs" / "zh" / "extending.md").read_text(encoding="utf-8")
    assert dict(re.findall(EXAMPLE, chinese, re.DOTALL)) == EXAMPLES


def test_every_picture_is_shown():
    shown = {target for page in PAGES for target in targets(page)}
    assert set(REPOSITORY.glob("docs/images/*")) - shown == set()


@each_page
def test_every_path_that_is_named_exists(page):
    folders = "|".join(map(re.escape, FOLDERS))
    paths = re.findall(rf"(?<![\w/.-])(?:{folders})/[\w./-]*", page.read_text(encoding="utf-8"))
    assert [path for path in paths if not (REPOSITORY / path.rstrip(".")).exists()] == []
    sources = [path for folder in FOLDERS for path in (REPOSITORY / folder).rglob("*.py")]
    sources += REPOSITORY.glob("*.py")
    for name in re.findall(r"`([\w/]+\.py)`", prose(page)):
        assert any(path.as_posix().endswith(f"/{name}") for path in sources), name


def test_the_tours_tree_is_real_and_names_every_part():
    parents, listed = [], set()
    for indent, name in re.findall(r"^( *)(\S+)", tour_block("text"), re.MULTILINE):
        parents[len(indent) // 2 :] = [name]
        listed.add(REPOSITORY.joinpath(*parents))
    assert [path for path in listed if not path.exists()] == []
    for folder in ("agent", "ui"):
        assert {path.parent for path in (REPOSITORY / folder).glob("*/__init__.py")} <= listed


async def test_the_tours_built_in_tool_works(context):
    module = {"__package__": "stepglass.tools.builtin"}
    exec(tour_block("python"), module)
    outcome = await module["days_between"].run(
        {"start": "2026-01-01", "end": "2026-03-01"}, context
    )
    assert outcome.text == "59"


def test_the_tours_provider_is_offered(monkeypatch):
    text = resources.read("presets/providers.toml") + tour_block("toml")
    monkeypatch.setattr(resources, "read", lambda name: text)
    assert (presets()[-1].label, presets()[-1].url) == ("Acme", "https://api.acme.example/v1")
