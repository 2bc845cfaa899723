import json
import sys
import zipfile

import pytest

from stepglass import tool
from stepglass.base.errors import StepglassError
from stepglass.chats.engine import Engine
from stepglass.config.home import Home, moved_into
from stepglass.log import events as e
from support.chats import asked, configure, notes, statuses
from support.commands import run_json, start
from support.endpoint import calls


@pytest.fixture
async def other(tmp_path, endpoint):
    engine = Engine(Home(tmp_path / "other"))
    yield engine
    await engine.close()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.zip"


async def waiting_note(engine, endpoint):
    endpoint.play(calls("save_note", title="Cat", content="Tim"))
    chat = await asked(engine)
    return chat, chat.history.waiting[0].id


async def test_open_and_undo_work_in_the_new_home(engine, other, endpoint, file):
    chat, call = await waiting_note(engine, endpoint)
    await chat.approve(call)
    await engine.back_up(file)
    assert (await other.restore(file)).chats == 1
    copy = other.chat(chat.id)
    assert copy.history == chat.history
    assert copy.body(copy.history.steps[0].request.request) == endpoint.bodies[0]
    assert other.file_of(copy.call(call)) == other.home.notes / "Cat.md"
    await copy.undo(call)
    assert (len(notes(engine.home)), notes(other.home)) == (1, [])
    assert moved_into(other.home.notes, r"C:\Data\notes\Cat.md") == other.home.notes / "Cat.md"


@pytest.mark.parametrize("approved", [False, True])
async def test_an_open_call_is_planned_afresh(engine, other, endpoint, file, approved):
    chat, call = await waiting_note(engine, endpoint)
    if approved:
        decided = [e.ApprovalDecided(call, True), e.RunStarted()]
        engine.store.append(chat.id, chat.history.length, decided)
    await engine.back_up(file)
    await other.restore(file)
    copy = other.chat(chat.id)
    await copy.resume()
    assert (statuses(copy), notes(other.home)) == (["waiting"], [])
    plan = copy.call(call).plan.text()
    assert "may have been done since" in plan and str(other.home.notes) in plan
    await copy.approve(call)
    assert len(notes(other.home)) == 1


async def test_a_call_that_ran_during_the_backup_is_unknown(engine_with, other, endpoint, file):
    @tool
    async def act():
        await engine.back_up(file)

    engine = engine_with(act)
    endpoint.play(calls("act"))
    chat = await asked(engine)
    await chat.approve(chat.history.waiting[0].id)
    await other.restore(file)
    copy = other.chat(chat.id)
    assert (copy.history.status, statuses(copy)) == ("interrupted", ["unknown"])


async def test_hand_written_secrets_stay_out(engine, other, home, file):
    configure(
        home,
        '# old: SECRET-1\n[profiles.a]\nmodel = "m"\napi_key = "SECRET-2"\n'
        'url = "http://me:SECRET-3@127.0.0.1:9/v1?key=SECRET-4"\nproxy = "me:SECRET-5@127.0.0.1:9"',
    )
    (home.root / ".env").write_text("set LLM_API_KEY=SECRET-6\nLLM_MODEL_NAME=m\nX=SECRET-7")
    args = ["--token", "SECRET-8", "run API_KEY=SECRET-9 now", "plain"]
    servers = {
        "a": {"command": "none", "args": args, "env": {"A": "SECRET-10"}, "x": "SECRET-11"},
        "b": {"url": "http://127.0.0.1:9/SECRET-12345678901234/mcp", "headers": {"B": "SECRET"}},
    }
    home.mcp.write_text(json.dumps({"mcpServers": servers}))
    home.notes.mkdir()
    (home.notes / "Key.md").write_text("It is SECRET-6.")
    await engine.back_up(file)
    with zipfile.ZipFile(file) as archive:
        assert [name for name in archive.namelist() if b"SECRET" in archive.read(name)] == []
    await other.restore(file)
    assert other.require_settings().profiles["a"].url == "http://127.0.0.1:9/v1"
    assert "plain" in other.home.mcp.read_text()


async def test_own_code_runs_only_once_it_is_switched_on(home, other, file, tmp_path):
    def touch(name):
        return f"open({str(tmp_path / name)!r}, 'w').close()"

    home.tools.mkdir()
    (home.tools / "mine.py").write_text(touch("ran-tool"), "utf-8")
    (tmp_path / "server.py").write_text(touch("ran-server"), "utf-8")
    server = {"command": sys.executable, "args": [str(tmp_path / "server.py")]}
    home.mcp.write_text(json.dumps({"mcpServers": {"s": server}}))
    assert run_json("backup", str(file))[0] == 0
    await other.restore(file)
    await other.toolbox.tools()
    with pytest.raises(StepglassError, match="stepglass enable"):
        await other.toolbox.mcp.restart("s")
    assert list(tmp_path.glob("ran-*")) == []
    other.toolbox.switched_off.switch_on(["tools/mine.py", "mcp:s"])
    await other.toolbox.tools()
    assert len(list(tmp_path.glob("ran-*"))) == 2


@pytest.mark.parametrize(
    ("name", "megabytes", "cause"),
    [
        ("../out.md", 0, "not a Stepglass backup"),
        ("notes/../../out.md", 0, "not a Stepglass backup"),
        ("notes/..\\..\\out.md", 0, "not a Stepglass backup"),
        ("switched-off.json", 0, "not a Stepglass backup"),
        ("notes/big.md", 300, "too large"),
    ],
)
async def test_a_bad_entry_is_refused(engine, other, file, name, megabytes, cause):
    await engine.back_up(file)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(name, "x")
        archive.infolist()[-1].file_size += megabytes * 2**20
    with pytest.raises(StepglassError, match=cause):
        await other.restore(file)
    assert not other.home.settings.exists() and not list(file.parent.rglob("out.md"))


async def test_nothing_is_overwritten(engine, other, file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a.txt", "x")
    with pytest.raises(StepglassError, match="not a Stepglass backup"):
        await other.restore(file)
    with pytest.raises(StepglassError, match="Choose another name"):
        await engine.back_up(file)
    file.unlink()
    await asked(engine)
    await engine.back_up(file)
    with pytest.raises(StepglassError, match="already holds chats"):
        await engine.restore(file)
    other.home.settings.write_text('theme = "dark"')
    await other.restore(file)
    [kept] = other.home.root.glob("before-restore-*/settings.toml")
    assert kept.read_text() == 'theme = "dark"'


async def test_a_key_in_a_model_address_stays_out_of_the_chats(engine, other, endpoint, home, file):
    configure(home, f'[profiles.a]\nmodel = "m"\nurl = "{endpoint.url}?key=SECRET-4711"')
    chat = engine.new_chat()
    chat.configure(profile="a")
    await chat.send("Hello.")
    await engine.back_up(file)
    with zipfile.ZipFile(file) as archive:
        assert [name for name in archive.namelist() if b"SECRET" in archive.read(name)] == []
    await other.restore(file)
    assert other.chat(chat.id).history.answer == "Done."


async def test_a_backup_into_a_missing_folder_names_the_folder(engine, tmp_path):
    with pytest.raises(StepglassError, match=r"There is no folder .*absent\. Create it"):
        await engine.back_up(tmp_path / "absent" / "backup.zip")


async def test_enable_says_what_it_switched_on(engine, other, file):
    other.home.tools.mkdir(parents=True)
    for name in ("a.py", "b.py"):
        (other.home.tools / name).write_text("pass")
    await other.back_up(file)
    await engine.restore(file)
    out, err = start("enable", "tools/a.py", text=True).communicate(timeout=600)
    assert out.split() == ["tools/b.py"]
    assert "Switched on: tools/a.py." in err
