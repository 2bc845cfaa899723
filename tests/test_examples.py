"""The files in examples/, each run in a process of its own against a scripted model."""

import ast
import json
import subprocess
import sys
from datetime import date

import pytest

from support.chats import notes
from support.commands import run_json
from support.endpoint import Raw, calls
from support.shared import REPOSITORY

EXAMPLES = REPOSITORY / "examples"
MINIMAL = "01_minimal_agent.py"


@pytest.fixture
def run(tmp_path):
    def run(name, *words, typed=""):
        command = [sys.executable, "-X", "utf8", EXAMPLES / name, *words]
        return subprocess.run(
            command, input=typed, encoding="utf-8", capture_output=True, cwd=tmp_path
        )

    return run


def whole(**message):
    """A reply that is not streamed, as the minimal agent asks for."""
    body = {"choices": [{"index": 0, "message": {"role": "assistant", **message}}]}
    return Raw(json.dumps(body), content_type="application/json")


def asks_for(name, arguments):
    def reply(request):
        id = f"call{len(request['messages']):05}"
        function = {"name": name, "arguments": arguments}
        return whole(
            content=None, tool_calls=[{"id": id, "type": "function", "function": function}]
        )

    return reply


def test_the_minimal_agent_is_short_and_needs_only_openai():
    source = (EXAMPLES / MINIMAL).read_text()
    imports = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Import | ast.ImportFrom)]
    modules = {getattr(node, "module", node.names[0].name) for node in imports}
    assert modules - sys.stdlib_module_names == {"openai"}
    assert len(source.splitlines()) < 90


@pytest.mark.parametrize(("typed", "saved"), [("y\n", True), ("n\n", False), ("", False)])
def test_the_minimal_agent_writes_only_after_a_yes(run, endpoint, tmp_path, typed, saved):
    note = json.dumps({"title": "Shopping", "content": "buy milk"})
    endpoint.play(asks_for("get_current_time", "{}"), asks_for("save_note", note))
    endpoint.play(whole(content="That is all."))
    output = run(MINIMAL, "Note it.", typed=typed).stdout
    assert "call: save_note" in output and output.endswith("That is all.\n")
    _, question, _, time, _, result = endpoint.requests[-1]["messages"]
    assert question["content"] == "Note it." and str(date.today().year) in time["content"]
    assert result["content"].startswith("Saved") == (tmp_path / "notes.md").exists() == saved


def test_the_minimal_agent_reports_errors_to_the_model_and_stops(run, endpoint, monkeypatch):
    monkeypatch.setenv("LLM_API_KEY", "sk-example")
    endpoint.otherwise = asks_for("fly", "{}")
    done = run(MINIMAL, "Fly.")
    assert (done.returncode, len(endpoint.requests)) == (1, 10)
    assert "Stopped after 10 steps" in done.stderr
    assert endpoint.requests[1]["messages"][-1]["content"].startswith("Error")
    assert endpoint.headers[0]["Authorization"] == "Bearer sk-example"


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_an_example_without_a_question_says_how_to_run_it(run, endpoint, name):
    done = run(name)
    assert done.returncode == 1 and f"python examples/{name}" in done.stderr


def test_the_own_tool_is_called(run, endpoint):
    endpoint.play(calls("days_between", start="2026-01-01", end="2026-03-01"), "Two months.")
    assert run("02_own_tool.py", "How long?").stdout.endswith("-> 59\nTwo months.\n")


@pytest.mark.parametrize(("typed", "saved"), [("y\n", 1), ("n\n", 0)])
def test_a_call_is_decided_from_python(run, endpoint, home, typed, saved):
    endpoint.play(calls("save_note", title="Shopping", content="buy milk"), "That is all.")
    output = run("03_approvals.py", "Note it.", typed=typed).stdout
    assert "buy milk" in output and output.endswith("That is all.\n")
    assert len(notes(home)) == saved


def test_the_check_passes_and_fails_by_what_the_model_does(endpoint, home):
    endpoint.play(calls("calculate", expression="(87+15)*4"), "It is 408.")
    endpoint.play(calls("save_note", title="Shopping", content="buy milk"), "Hello!")
    code, result = run_json("check", str(EXAMPLES / "04_check.toml"))
    assert (code, [case["passes"] for case in result["cases"]], notes(home)) == (0, [1, 1, 1], [])
    code, result = run_json("check", str(EXAMPLES / "04_check.toml"))  # now it only says "Done."
    assert (code, [case["passes"] for case in result["cases"]]) == (1, [0, 0, 1])
