import json
from argparse import Namespace

import pytest

from stepglass.cli.check import check


@pytest.fixture
def arguments(tmp_path):
    file = tmp_path / "checks.toml"
    text = '[[case]]\nask = "日本的首都\\u001b[2J"\nanswer_contains = ["Tokyo"]'
    file.write_text(text, encoding="utf-8")
    return Namespace(agent=None, file=file, repeat=2, profile=None, json=False)


async def test_passing_cases_print_a_table_and_exit_0(engine, endpoint, arguments, capsys):
    endpoint.otherwise = "Tokyo"
    assert await check(engine, arguments) == 0
    printed = capsys.readouterr().out
    assert "✓ 2/2" in next(line for line in printed.splitlines() if "日本的首都" in line)
    assert "\x1b" not in printed


async def test_one_failed_run_exits_1_and_says_where_to_look(engine, endpoint, arguments, capsys):
    endpoint.play("Tokyo", "Kyoto")
    assert await check(engine, arguments) == 1
    printed = capsys.readouterr().out
    assert "✕ 1/2" in printed
    assert "The answer lacks “Tokyo”." in printed
    assert engine.chat(printed.split()[-1]).history.answer == "Kyoto"


async def test_json_is_one_object_with_every_run(engine, endpoint, arguments, capsys):
    endpoint.play("Tokyo", "Kyoto")
    arguments.json = True
    assert await check(engine, arguments) == 1
    report = json.loads(capsys.readouterr().out)
    assert report["passed"] is False
    assert [run["passed"] for run in report["cases"][0]["runs"]] == [True, False]
