import pytest

from stepglass.tools.user import load_user_tools

GREET = '''\
from stepglass import tool

@tool(kind="read")
def greet(name: str) -> str:
    """向某人问好。"""
    return "你好, " + name
'''


@pytest.fixture
def write(home):
    home.tools.mkdir()
    return lambda name, text, encoding="utf-8": (home.tools / name).write_bytes(
        text.encode(encoding)
    )


def test_no_folder_means_no_tools(home):
    assert load_user_tools(home) == ([], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
async def test_a_file_loads_however_it_was_saved(home, write, context, encoding):
    write("greet.py", f"# coding: {encoding}\n{GREET}".replace("\n", "\r\n"), encoding)
    (tool,), failures = load_user_tools(home)
    assert (tool.source, tool.spec.description, failures) == ("user", "向某人问好。", [])
    assert (await tool.run({"name": "Li"}, context)).text == "你好, Li"


async def test_an_edit_is_seen_at_once(home, write, context):
    write("greet.py", GREET)
    load_user_tools(home)
    write("greet.py", GREET.replace("你好", "再见"))
    (tool,), _ = load_user_tools(home)
    assert (await tool.run({"name": "Li"}, context)).text == "再见, Li"


async def test_an_unmarked_tool_asks_and_may_use_types_of_its_own(home, write, context):
    write(
        "json.py",
        "from __future__ import annotations\nimport dataclasses, json\nfrom stepglass import tool\n"
        "@dataclasses.dataclass\nclass Point:\n    x: int\n"
        "@tool\nasync def move(to: Point):\n    return json.dumps(to.x)\n",
    )
    (tool,), _ = load_user_tools(home)
    plan = await tool.prepare({"to": {"x": 3}}, context)
    assert (await tool.commit(plan, context)).text == "3"


@pytest.mark.parametrize(
    ("code", "line", "message"),
    [
        ("def broken(:", 2, "SyntaxError"),
        ("\nimport no_such_module", 3, "no_such_module"),
        ("import sys\nsys.exit(3)", 3, "SystemExit: 3"),
        ("import json\ndef f():\n    json.loads('')\nf()", 4, "JSONDecodeError"),
        ("@tool(kind='raed')\ndef f(): ...", 2, "kind must be"),
        ("import socket\n@tool\ndef f(s: socket.socket): ...", 3, "parameters of f"),
        ("@tool\ndef f(s: 'Missing'): ...", 2, "Missing"),
        ("@tool\ndef f(s, /): ...", 2, "passed by name"),
        ("@tool\ndef git__log(): ...", 2, "double underscore"),
        ("@tool\ndef greet(): ...", 2, "a.py already has a tool named greet"),
        ("def forgotten(): ...", None, "defines no tool"),
    ],
)
def test_a_failure_is_reported_with_its_line_and_the_rest_work(home, write, code, line, message):
    write("a.py", GREET)
    write("b.py", f"from stepglass import tool\n{code}\n")
    write("c.py", GREET.replace("greet", "welcome"))
    write("._c.py", "\0")
    tools, (failure,) = load_user_tools(home)
    assert [tool.name for tool in tools] == ["greet", "welcome"]
    assert (failure.path, failure.line) == (home.tools / "b.py", line)
    assert message in failure.message
