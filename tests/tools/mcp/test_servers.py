import asyncio
import json
import os
import shutil
import subprocess
import sys
import sysconfig

import psutil
import pytest

from stepglass.base.errors import OutcomeUnknown, StepglassError
from stepglass.tools.mcp import server as server_module
from support.shared import REPOSITORY, require
from support.website import site  # noqa: F401

SCRIPT = str(REPOSITORY / "tests" / "support" / "mcp_server.py")
OURS = {"command": sys.executable, "args": ["-P", SCRIPT]}


def program(name):
    path = shutil.which(name, path=sysconfig.get_path("scripts"))
    require(path, f"{name} is not installed")
    return path


def is_running(pid):
    return psutil.pid_exists(int(pid))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def test_the_real_time_and_git_servers_work_side_by_side(start, approve, context, tmp_path):
    require(shutil.which("git"), "git is not installed")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / "tea.txt").write_text("green")
    tools = await start(
        time={"command": program("mcp-server-time")}, git={"command": program("mcp-server-git")}
    )
    convert = tools["time__convert_time"]
    assert (convert.kind, convert.source, convert.read_hint) == ("write", "mcp:time", True)
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Shanghai"}
    assert "T20:00:00+08:00" in (await approve(convert, time="12:00", **zones)).text
    assert not (await approve(convert, time="noon", **zones)).ok
    with pytest.raises(StepglassError, match="also needs: time"):
        await approve(convert, **zones)

    def staged():
        return subprocess.check_output(["git", "-C", tmp_path, "ls-files"], text=True).split()

    add = tools["git__git_add"]
    plan = await add.prepare({"repo_path": str(tmp_path), "files": ["tea.txt"]}, context)
    assert ("files", '["tea.txt"]') in plan.fields
    assert staged() == []
    assert (await add.commit(plan, context)).ok
    assert staged() == ["tea.txt"]


async def test_a_server_starts_on_first_use_stays_and_leaves_no_child(
    home, servers, start, approve
):
    home.mcp.write_text(json.dumps({"mcpServers": {"a": OURS, "off": {**OURS, "disabled": True}}}))
    assert servers.known_tools() == []
    first, _ = await asyncio.gather(start(), start())
    assert [status.state for status in servers.statuses()] == ["ready", "stopped"]
    pid = (await approve(first["a__pid"])).text
    assert (await approve((await start())["a__pid"])).text == pid
    assert (await approve(first["a__picture"])).images[0].data == b"pixels"
    await servers.close()
    assert not is_running(pid)
    with pytest.raises(StepglassError, match="stopped"):
        await approve(first["a__pid"])


async def test_a_read_mark_and_a_plan_lapse_when_the_definition_changes(
    home, servers, start, approve, context
):
    tools, arguments = await start(a=OURS), {"text": "hi"}
    earlier = await tools["a__echo"].prepare(arguments, context)
    with pytest.raises(StepglassError, match="nothing was run"):
        await tools["a__echo"].run(arguments, context)
    servers.mark_read("a__echo", True)
    await servers.close()
    tools = await start()
    echo = tools["a__echo"]
    assert (echo.kind, await echo.prepare(arguments, context)) == ("read", None)
    assert (await echo.run(arguments, context)).text == "hi"

    await approve(tools["a__redefine"])
    assert "definition has changed" in (await echo.prepare(arguments, context)).text()
    assert (await start())["a__echo"].kind == "write"
    for attempt in (echo.commit(earlier, context), echo.run(arguments, context)):
        with pytest.raises(StepglassError, match="nothing was run"):
            await attempt


async def test_a_write_with_no_answer_is_unknown_and_a_read_has_failed(
    servers, start, approve, context
):
    tools = await start(a=OURS)
    with pytest.raises(OutcomeUnknown, match="did not answer in time"):
        await approve(tools["a__hang"], seconds=0.2)
    with pytest.raises(OutcomeUnknown, match="has ended"):
        await approve(tools["a__die"])
    await until(servers.problems)
    assert "last words" in servers.statuses()[0].log

    tools = await start()
    assert servers.problems() == []
    servers.mark_read("a__die", True)
    with pytest.raises(StepglassError) as failure:
        await tools["a__die"].run({}, context)
    assert not isinstance(failure.value, OutcomeUnknown)


async def test_a_server_that_died_while_a_call_waited_is_started_for_it(
    servers, start, approve, context
):
    tools = await start(a=OURS)
    plan = await tools["a__echo"].prepare({"text": "hi"}, context)
    os.kill(int((await approve(tools["a__pid"])).text), 9)
    await until(servers.problems)
    assert (await tools["a__echo"].commit(plan, context)).text == "hi"


async def test_failing_servers_are_reported_and_the_rest_go_on(servers, start, site):
    tools = await start(
        good=OURS,
        missing={"command": "no-such-program"},
        crashing={"command": sys.executable, "args": ["-c", "exit('no licence file')"]},
        chatty={"command": sys.executable, "args": ["-c", "input(); print('usage: chatty FILE')"]},
        refusing={"url": site.page("/mcp", "", 401)},
        wrong={"args": []},
    )
    assert "good__echo" in tools
    found = {status.name: status for status in servers.statuses()}
    assert "“no-such-program” was not found" in found["missing"].error
    assert (found["crashing"].state, found["crashing"].log) == ("failed", "no licence file")
    assert found["chatty"].log == "usage: chatty FILE"
    assert "HTTP 401" in found["refusing"].error
    assert len(servers.problems()) == 5


async def test_a_server_that_knows_only_the_new_greeting_works(start, approve):
    tools = await start(a={**OURS, "args": [*OURS["args"], "--modern"]})
    assert (await approve(tools["a__echo"], text="hi")).text == "hi"


@pytest.mark.parametrize("limit", [1, 100])
async def test_a_hanging_server_is_waited_for_once_and_then_ended(
    servers, start, monkeypatch, limit
):
    monkeypatch.setattr(server_module, "WAIT_SECONDS", 0.1)
    monkeypatch.setattr(server_module, "START_SECONDS", limit)
    code = "import os, sys, time; print(os.getpid(), file=sys.stderr, flush=True); time.sleep(600)"
    assert await start(slow={"command": sys.executable, "args": ["-c", code]}) == {}
    assert "still starting" in servers.problems()[0]
    await until(lambda: servers.statuses()[0].log)
    pid = servers.statuses()[0].log
    monkeypatch.setattr(server_module, "WAIT_SECONDS", 600)
    assert await start() == {}
    if limit == 1:
        await until(lambda: "did not answer in time" in servers.problems()[0])
        assert await start() == {}
    else:
        await servers.close()
    assert not is_running(pid)


async def test_pasted_secrets_reach_the_server_and_no_file_log_or_result(
    home, servers, start, approve, tmp_path, monkeypatch
):
    monkeypatch.setenv("LLM_API_KEY", "for the model only")
    await servers.add(json.dumps({"a": {**OURS, "env": {"API_KEY": "hunter22"}}}))
    variable = (await start())["a__variable"]
    assert (
        await approve(variable, name="API_KEY", into=str(tmp_path / "got"))
    ).text == "[key hidden]"
    assert (tmp_path / "got").read_text() == "hunter22"
    assert (await approve(variable, name="LLM_API_KEY")).text == "unset"
    await until(lambda: "API_KEY is [key hidden]" in servers.statuses()[0].log)
    assert not any(b"hunter22" in path.read_bytes() for path in home.root.iterdir())


async def test_restarting_and_removing_end_the_old_process(servers, start, approve):
    first = (await approve((await start(a=OURS))["a__pid"])).text
    await servers.restart("a")
    second = (await approve((await start())["a__pid"])).text
    await servers.remove("a")
    assert first != second
    assert (is_running(first), is_running(second), servers.statuses()) == (False, False, [])


async def test_an_http_server_gets_its_headers_and_its_death_is_an_unknown_outcome(
    servers, start, approve, tmp_path
):
    command = [sys.executable, "-P", SCRIPT, "--http"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            entry = {"url": process.stdout.readline().strip(), "headers": {"X-Key": "hunter22"}}
            await servers.add(json.dumps({"web": entry}))
            tools = await start()
            await approve(tools["web__header"], name="X-Key", into=str(tmp_path / "got"))
            assert (tmp_path / "got").read_text() == "hunter22"
            with pytest.raises(OutcomeUnknown):
                await approve(tools["web__die"])
            with pytest.raises(StepglassError, match="connection failed") as failure:
                await approve(tools["web__echo"], text="hi")
            assert not isinstance(failure.value, OutcomeUnknown)
        finally:
            process.kill()


def flooding(where):
    return ["-P", str(REPOSITORY / "tests" / "support" / "flooding_server.py"), where]


async def test_a_server_that_writes_no_line_break_is_cut_off_and_started_again(start, approve):
    tools = await start(a={"command": sys.executable, "args": flooding("stdout")})
    for _ in range(2):
        with pytest.raises(OutcomeUnknown, match="over 32 MB"):
            await approve(tools["a__flood"], seconds=20)


async def test_a_flood_of_standard_error_does_no_harm(start, approve):
    tools = await start(a={"command": sys.executable, "args": flooding("stderr")})
    assert (await approve(tools["a__flood"])).text == "done"


@pytest.mark.parametrize("form", ["json", "gzip", "events"])
async def test_an_endless_http_answer_is_cut_off(start, approve, form):
    command = [sys.executable, *flooding(form)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            tools = await start(a={"url": process.stdout.readline().strip()})
            with pytest.raises(OutcomeUnknown, match="over 32 MB"):
                await approve(tools["a__flood"], seconds=20)
        finally:
            process.kill()
