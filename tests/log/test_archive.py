import asyncio
import json
import os
import tracemalloc
from contextlib import suppress

import pytest

from stepglass.api.report import report_of
from stepglass.base.errors import StepglassError
from stepglass.base.threads import in_thread
from stepglass.chats.engine import Engine
from stepglass.config.home import Home
from stepglass.log import export_file
from stepglass.log.bodies import digest
from stepglass.log.forks import body_ids
from support.chats import asked, notes, statuses
from support.endpoint import Raw, calls
from support.searching import said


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
        await imported(elsewhere, tmp_path, [lines[0].replace(b":2", b":99"), *lines[1:]])


HEADER = b'{"format":"stepglass-chat","version":1}\n'
STRANGERS = {
    "lines": b"a,b,c\n",
    "no line break": b"x",
    "blank lines": b"\n",
    "spaces": b" ",
    "zeros": b"\0",
    "other JSON Lines": b'{"a":1}\n',
}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("start", [b"", HEADER], ids=["alone", "after a header"])
@pytest.mark.parametrize("filling", STRANGERS.values(), ids=STRANGERS)
async def test_a_stranger_in_a_pipe_is_refused_from_its_start(engine, tmp_path, start, filling):
    pipe, sent = tmp_path / "pipe", []
    os.mkfifo(pipe)

    def write():
        with suppress(BrokenPipeError), pipe.open("wb", buffering=0) as file:
            file.write(start)
            while sum(sent) < 4_000_000:
                sent.append(file.write(filling * 10_000))

    writing = asyncio.ensure_future(in_thread(write))
    with pytest.raises(StepglassError, match="not part of a Stepglass export"):
        await engine.import_chat(pipe)
    await writing
    assert sum(sent) < 1_000_000


@pytest.mark.parametrize("start", [b"", b'{"a":"', HEADER])
async def test_a_huge_file_is_refused_in_little_memory(engine, tmp_path, start):
    path = tmp_path / "huge"
    path.write_bytes(start)
    os.truncate(path, 60_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(StepglassError, match="Cannot import"):
            await engine.import_chat(path)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("limit", ["MAX_IMPORT_MB", "MAX_LINE_MB"])
async def test_an_export_over_a_limit_is_told_the_limit(engine, tmp_path, monkeypatch, limit):
    lines = list(engine.export_lines(said(engine, "x" * 1_100_000)))
    assert (await imported(engine, tmp_path, lines)).history.messages
    monkeypatch.setattr(export_file, limit, 1)
    with pytest.raises(StepglassError, match="1 MB"):
        await imported(engine, tmp_path, lines)
    assert len(engine.chats()) == 2


async def test_requests_and_replies_are_not_all_held_in_memory(lines, elsewhere, tmp_path):
    path = tmp_path / "large.jsonl"
    with path.open("wb") as file:
        file.write(lines[0])
        for number in range(200):
            text = f"{number:04}" * 25_000
            line = {"slice": digest(text.encode()).hex(), "text": text}
            file.write(json.dumps(line).encode() + b"\n")
        file.writelines(lines[1:])
    tracemalloc.start()
    try:
        await elsewhere.import_chat(path)
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("event", "place", "value"),
    [
        ("run_started", "at", 1e15),  # the chat list could not date it
        ("user_message", "at", -1e308),
        ("model_replied", "first_token", 1e15),
        ("run_ended", "waiting", 2**63),  # SQLite could not store it
        ("model_requested", "sizing.estimate", 10**400),
        ("model_requested", "sizing.scale", 1e308),
        ("approval_requested", "arguments.title", json.loads("[" * 600 + "]" * 600)),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
async def test_a_value_that_could_not_be_shown_imports_nothing(
    lines, elsewhere, tmp_path, event, place, value
):
    documents = [json.loads(line) for line in lines]
    *parents, field = place.split(".")
    body = next(each["body"] for each in documents if each.get("event") == event)
    (body[parents[0]] if parents else body)[field] = value
    with pytest.raises(StepglassError, match=r"line \d+: a value is out of range"):
        await imported(elsewhere, tmp_path, [f"{json.dumps(x)}\n".encode() for x in documents])
    assert elsewhere.chats() == []


async def test_an_event_that_would_open_as_damaged_is_not_imported(engine, tmp_path):
    lines = [
        '{"format": "stepglass-chat", "version": 1}',
        '{"event": "user_message", "body": {"at": 1, "id": "m", "text": "Hi"}}',
        '{"event": "事件", "body": {}}',
        '{"end": 2}',
    ]
    (path := tmp_path / "odd.jsonl").write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(StepglassError, match="line 3"):
        await engine.import_chat(path)
    assert engine.chats() == []
