import json

import pytest

from stepglass.api.report import report_of
from stepglass.base.errors import StepglassError
from stepglass.chats.engine import Engine
from stepglass.config.home import Home
from stepglass.log.forks import body_ids
from support.chats import asked, notes, statuses
from support.endpoint import Raw, calls


@pytest.fixture
async def elsewhere(tmp_path, endpoint):
    other = Engine(Home(tmp_path / "elsewhere"))
    yield other
    await other.close()


@pytest.fixture
async def chat(engine, endpoint):
    endpoint.play(calls("save_note", title="题", content="a\u2028b"), Raw(b"\xff\xfe", 400))
    chat = await asked(engine, "看 http://127.0.0.1:9/a")
    await chat.approve(chat.history.waiting[0].id)
    await chat.resume()
    return chat


@pytest.fixture
def lines(engine, chat):
    return list(engine.export_lines(chat.id))


async def imported(engine, tmp_path, lines, encoding="utf-8"):
    path = tmp_path / "chat.jsonl"
    path.write_bytes(b"".join(lines).decode().encode(encoding))
    return await engine.import_chat(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_an_import_is_the_same_chat_down_to_its_bytes(
    chat, lines, elsewhere, tmp_path, encoding
):
    copy = await imported(elsewhere, tmp_path, [x[:-1] + b"\r\n" for x in lines], encoding)
    assert report_of("", copy.history) == report_of("", chat.history)
    assert copy.events()[:-1] == chat.events()
    assert all(copy.body(id) == chat.body(id) for id in body_ids(chat.events()))
    assert (copy.history.typed, await elsewhere.actions()) == ([], [])


async def test_an_imported_approval_runs_nothing(lines, elsewhere, tmp_path):
    kinds = [json.loads(line).get("event") for line in lines]
    cut = kinds.index("tool_started")
    end = json.dumps({"end": sum(map(bool, kinds[:cut]))}).encode()
    copy = await imported(elsewhere, tmp_path, [*lines[:cut], end])
    await copy.resume()
    assert (statuses(copy), notes(elsewhere.home)) == (["waiting"], [])


async def test_whichever_line_is_lost_or_cut_nothing_is_imported(lines, elsewhere, tmp_path):
    for at in range(len(lines)):
        for damaged in (lines[:at] + lines[at + 1 :], [*lines[:at], lines[at][:8]]):
            with pytest.raises(StepglassError, match=r"line \d+: .+"):
                await imported(elsewhere, tmp_path, damaged)
    assert elsewhere.store.database.run("SELECT count(*) FROM slices") == [(0,)]
    assert elsewhere.chats() == []


async def test_a_newer_export_is_refused_as_such(lines, elsewhere, tmp_path):
    with pytest.raises(StepglassError, match=r"line 1: .*newer"):
        await imported(elsewhere, tmp_path, [lines[0].replace(b":1", b":99"), *lines[1:]])
