"""The manual's examples, run as a reader would run them: from the installed wheel."""

import json
import os
import re
import shutil
import subprocess

import pytest

from support.chats import notes
from support.commands import run_json, start
from support.endpoint import calls
from support.shared import REPOSITORY, require
from support.wheel import installed  # noqa: F401

MANUAL = (REPOSITORY / "docs" / "extending.md").read_text(encoding="utf-8")
EXAMPLES = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", MANUAL, re.DOTALL))


@pytest.fixture
def wheel(installed, home, monkeypatch):
    home.tools.mkdir()
    for name, text in EXAMPLES.items():
        (home.root / name).write_text(text)
    monkeypatch.chdir(home.root)
    return installed


def output(*command, typed=""):
    return subprocess.run(command, input=typed, text=True, capture_output=True, check=True).stdout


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
