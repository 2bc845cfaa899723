import json
import sys

import pytest

from stepglass.base.errors import StepglassError, UsageError
from stepglass.config.keys import Keys
from stepglass.tools.mcp.config import ServerConfig, read_pasted
from stepglass.tools.mcp.launch import environment
from stepglass.tools.mcp.secrets import fill, hide
from stepglass.tools.mcp.servers import McpServers
from stepglass.tools.mcp.tool import tool_name

ENTRY = '{"command": "uvx", "args": ["mcp-server-time", "a,]//b"]}'
CONFIG = ServerConfig("uvx", ("mcp-server-time", "a,]//b"))


@pytest.mark.parametrize(
    "form",
    [
        '{"mcpServers": {"time": @}}',
        '{"servers": {"time": @}, "inputs": []}',
        '{"mcp": {"servers": {"time": @}}}',
        '{"time": @}',
        '"time": @,',
        '"mcpServers": {"time": @}',
        '```json\n{"mcpServers": {\r\n  // the "clock"\n\u00a0"time": @, /* ok */ },}\n```',
    ],
)
def test_the_usual_pasted_forms_are_read(form):
    assert read_pasted(form.replace("@", ENTRY)) == {"time": CONFIG}


def test_an_entry_with_no_name_is_named_after_its_program():
    assert read_pasted(ENTRY) == {"mcp-server-time": CONFIG}


def test_numbers_and_other_programs_keys_are_forgiven():
    pasted = '{"a": {"Command": " x ", "args": [80], "env": {"ON": true}, "autoApprove": ["all"]}}'
    assert read_pasted(pasted) == {"a": ServerConfig("x", ("80",), env={"ON": "true"})}


@pytest.mark.parametrize(
    ("pasted", "message"),
    [
        ("", "names no server"),
        ("[]", "Expected `object`"),
        ('{"a": {\n"command": "C:\\Users\\x"}}', "line 2: write each backslash twice"),
        ("{“a”: {}}", "straight double quotes"),
        ('{"a": {"command": "x"}, "a": {"command": "y"}}', "“a” is given twice"),
        ('{"a": {"command": "x", "args": "-y z"}}', "“a”.*args"),
        ('{"mcpServers": {"a": {"comand": "x"}}}', 'either "command" or "url"'),
        ('{"a": {"url": "a.example"}}', "must start with http"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(" " * 1_000_001, "longer than", id="long"),
    ],
)
def test_a_wrong_paste_names_the_cause(pasted, message):
    with pytest.raises(UsageError, match=message):
        read_pasted(pasted)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_the_file_is_read_however_it_was_saved(home, encoding):
    home.mcp.write_bytes(f'{{\r\n"mcpServers": {{"时间服务": {ENTRY}}}}}\r\n'.encode(encoding))
    servers = McpServers(home, Keys())
    assert [(s.name, s.state) for s in servers.statuses()] == [("时间服务", "stopped")]
    assert servers.problems() == []


async def test_a_broken_file_is_reported_and_never_overwritten(home):
    home.mcp.write_text('{"mcpServers": {\n"a" {}}}')
    servers = McpServers(home, Keys())
    assert await servers.tools() == []
    assert "mcp.json has a mistake: line 2" in servers.problems()[0]
    with pytest.raises(StepglassError, match="line 2"):
        await servers.add(ENTRY)
    assert home.mcp.read_text() == '{"mcpServers": {\n"a" {}}}'


async def test_adding_and_removing_keep_the_rest_of_the_file(home):
    written = {"theme": "dark", "mcpServers": {"mine": {"command": "x", "note": "kept"}}}
    home.mcp.write_text(json.dumps(written))
    keys = Keys()
    servers = McpServers(home, keys)
    assert await servers.add('{"new": {"command": "y", "env": {"KEY": "hunter22"}}}') == ["new"]
    assert [status.name for status in servers.statuses()] == ["mine", "new"]
    assert "no keyring" in servers.problems()[0]
    await servers.remove("new")
    assert json.loads(home.mcp.read_text()) == written
    assert keys.secrets() == servers.problems() == []


@pytest.mark.parametrize(
    "config",
    [
        ServerConfig("x", env={"ANYTHING": "hunter22"}),
        ServerConfig("x", ("--api-key", "hunter22")),
        ServerConfig("x", ("--token=hunter22",)),
        ServerConfig('x --api-key "hunter22"'),
        ServerConfig("x", ("--header", "Authorization: Bearer hunter22")),
        ServerConfig("x", ("postgresql://me:hunter22@localhost/db",)),
        ServerConfig(url="https://a.example/mcp", headers={"X-Id": "hunter22"}),
        ServerConfig(url="https://a.example/mcp?key=hunter22"),
    ],
)
async def test_a_secret_leaves_the_entry_and_comes_back_from_the_keyring(config):
    stored, secrets = hide("a", config)
    assert "hunter22" not in f"{stored}{list(secrets)}"
    keys = Keys()
    for name, secret in secrets.items():
        keys.hold(name, secret)
    assert await fill("a", stored, keys) == config


async def test_a_secret_does_not_follow_an_edited_address(home):
    servers = McpServers(home, Keys())
    await servers.add('{"a": {"url": "http://127.0.0.1:9/a", "headers": {"X-Key": "hunter22"}}}')
    home.mcp.write_text(home.mcp.read_text().replace("9/a", "9/other"), "utf-8")
    assert await servers.tools() == []
    assert "keyring holds no headers.X-Key" in servers.statuses()[0].error


async def test_a_variable_of_the_environment_is_put_in(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "hunter22")
    stored, secrets = hide("a", ServerConfig("x", env={"TOKEN": "${MY_TOKEN}"}))
    assert secrets == {}
    assert (await fill("a", stored, Keys())).env == {"TOKEN": "hunter22"}


def test_two_servers_tools_never_share_a_name():
    pairs = [("a", "b__c"), ("a__b", "c"), ("a_b", "c"), ("a_", "c"), ("a", "_c"), ("a___b", "c")]
    assert len({tool_name(*pair) for pair in pairs}) == len(pairs)


def test_a_bundles_libraries_are_kept_from_its_children(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setenv("LD_LIBRARY_PATH", "/bundle:/mine")
    monkeypatch.delenv("LD_LIBRARY_PATH_ORIG", raising=False)
    assert "LD_LIBRARY_PATH" not in environment(CONFIG)
    monkeypatch.setenv("LD_LIBRARY_PATH_ORIG", "/mine")
    assert environment(CONFIG)["LD_LIBRARY_PATH"] == "/mine"


async def test_an_edit_keeps_the_secrets_that_it_leaves_alone(home):
    keys = Keys()
    servers = McpServers(home, keys)
    args = ["--token", "hunter22", "postgresql://me:hunter33@localhost/db"]
    await servers.add(json.dumps({"a": {"command": "x", "args": args, "env": {"K": "hunter44"}}}))
    entry = json.loads(text := servers.entry_text("a"))["a"]
    assert "hunter" not in text
    entry["args"] = ["--level", "2", *entry["args"][:2], entry["args"][2] + "2"]
    await servers.edit("a", json.dumps({"b": entry}))
    assert [status.name for status in servers.statuses()] == ["b"]
    filled = await fill("b", read_pasted(servers.entry_text("b"))["b"], keys)
    assert filled.args == ("--level", "2", "--token", "hunter22", args[2] + "2")
    assert (filled.env, len(keys.secrets())) == ({"K": "hunter44"}, 3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("1:9/", "1:10/", "Write the secret"), ('"a"', '"b"', "already a server"), ("{", "", "line")],
)
async def test_a_wrong_edit_changes_nothing(home, old, new, message):
    servers = McpServers(home, Keys())
    await servers.add('{"a": {"url": "http://127.0.0.1:9/a", "headers": {"X-Key": "hunter22"}}}')
    await servers.add('{"b": {"command": "x"}}')
    before = home.mcp.read_text()
    with pytest.raises(UsageError, match=message):
        await servers.edit("a", servers.entry_text("a").replace(old, new))
    assert home.mcp.read_text() == before
