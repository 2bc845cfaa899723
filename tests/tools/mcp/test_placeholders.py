import json
from pathlib import Path

import pytest

from stepglass.config.keys import Keys
from stepglass.tools.mcp.config import ServerConfig, read_pasted
from stepglass.tools.mcp.placeholders import MissingValues
from stepglass.tools.mcp.secrets import fill
from stepglass.tools.mcp.servers import McpServers
from support.mcp_over_http import http_server, small_keyring  # noqa: F401


@pytest.mark.parametrize(
    "mark",
    [
        *("${input:api-key}", "${UNSET_KEY}", "${env:UNSET_KEY}", "${workspaceFolder}"),
        *("${user_config.key}", "${config:a.b}", "${{ secrets.UNSET_KEY }}", "{{unset_key}}"),
        *("{env:UNSET_KEY}", "{UNSET_KEY}", "$UNSET_KEY", "$env:UNSET_KEY", "%UNSET_KEY%"),
        *("<YOUR_TOKEN>", "<api key>", "YOUR_API_KEY", "your-key-here", "API_KEY_HERE"),
        *("/path/to/folder", "你的密钥", "<密钥>", "xxxxxx"),
    ],
)
async def test_a_placeholder_with_no_value_is_named_wherever_it_stands(mark):
    for entry in (
        {"command": mark},
        {"command": "x", "cwd": mark},
        {"command": "x", "args": [f"--key={mark}"]},
        {"command": "x", "env": {"KEY": mark}},
        {"url": mark},
        {"url": f"https://a.example/mcp?key={mark}"},
        {"url": "https://a.example/", "headers": {"Authorization": f"Bearer {mark}"}},
    ):
        config = read_pasted(json.dumps({"a": entry}))["a"]
        with pytest.raises(MissingValues) as missing:
            await fill("a", config, Keys())
        assert missing.value.placeholders == (mark,) and mark in str(missing.value)
        assert "hunter22" in str(await fill("a", config, Keys(), {mark: "hunter22"}))


@pytest.mark.parametrize(
    ("mark", "value"),
    [
        *((mark, "set") for mark in ("$MINE", "%MINE%", "{env:MINE}", "${MINE:-other}")),
        ("${UNSET_KEY:-http://a:1}", "http://a:1"),
        ("${UNSET_KEY:-${MINE}}", "set"),
        ("${UNSET_KEY:-}", ""),
        ("${userHome}", str(Path.home())),
        ("Authorization:${OWN}", "Authorization:from the entry"),
    ],
)
async def test_a_placeholder_is_filled_from_a_variable_or_its_default(monkeypatch, mark, value):
    monkeypatch.setenv("MINE", "set")
    config = ServerConfig("x", (mark,), env={"OWN": "from the entry"})
    assert (await fill("a", config, Keys())).args == (value,)


async def test_text_that_only_looks_like_a_placeholder_is_kept():
    args = ("pa$SWORD", "a?q=%E4%B8%AD%ABCD%20", '{"a":{"b":1}}', "{{.Names}}", "Li <li@a.example>")
    for config in (
        ServerConfig("x", (*args, "(?P<name>a)", "$2b$12$ABCDEF", "yourkit")),
        ServerConfig("/bin/sh", ("-c", 'PORT=1; run "${PORT}" $PWD ${1}')),
    ):
        assert await fill("a", config, Keys()) == config


async def test_a_given_value_is_kept_in_the_keyring_and_masked(
    home, servers, start, approve, http_server, small_keyring
):
    server = http_server("/mcp")
    entry = {"url": server.url, "headers": {"Authorization": "Bearer ${input:token}"}}
    await servers.add(json.dumps({"a": entry}))
    assert await start() == {}
    assert servers.statuses()[0].missing == ("${input:token}",)
    await servers.give_values("a", {"${input:token}": " hunter22\n"})
    assert (await approve((await start())["a__whoami"])).text == "[key hidden]"
    assert not any(b"hunter22" in path.read_bytes() for path in home.root.iterdir())

    next_run = McpServers(home, Keys())
    assert len(await next_run.tools()) == 1
    await next_run.remove("a")
    assert small_keyring == {}
