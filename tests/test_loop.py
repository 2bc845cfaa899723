import asyncio
import json
import sys
import threading

import pytest

from stepglass import tool
from stepglass.base.errors import Busy
from support.chats import asked, configure, notes, statuses, told, until
from support.endpoint import Raw, calls, event, says

SUM = ("calculate", {"expression": "(87+15)*4"})
NOTE = ("save_note", {"title": "t", "content": "c"})


async def test_a_result_goes_back_to_the_model_and_its_answer_ends_the_run(engine, endpoint):
    endpoint.play(says("", SUM), "It is 408.")
    chat = await asked(engine)
    assert (chat.history.status, chat.history.answer) == ("answered", "It is 408.")
    assert told(endpoint) == "408"
    assert "temperature" not in endpoint.requests[0]


@pytest.mark.parametrize(
    ("call", "hint"),
    [
        (("fly", {}), "Unknown tool: fly"),
        (("calculate", {"expression": "1/0"}), "zero"),
        (("save_note", {"title": "only"}), "content"),
        (("save_note", '{"title": "cut'), "cut off"),
        (("leave", {}), "SystemExit"),
    ],
)
async def test_a_call_that_cannot_run_is_a_result_not_an_end(engine_with, endpoint, call, hint):
    @tool(kind="read")
    def leave():
        sys.exit(3)

    endpoint.play(says("", call))
    chat = await asked(engine_with(leave))
    assert (chat.history.status, statuses(chat)) == ("answered", ["error"])
    assert told(endpoint).startswith("Error:")
    assert hint in told(endpoint)


async def test_reads_asked_for_together_overlap(engine_with, endpoint):
    everyone = threading.Barrier(12, timeout=20)

    @tool(kind="read")
    def meet(number: int):
        everyone.wait()
        return number

    endpoint.play(says("", *[("meet", {"number": n}) for n in range(12)]))
    chat = await asked(engine_with(meet))
    assert [call.result for call in chat.history.calls.values()] == list(map(str, range(12)))


async def test_a_read_that_hangs_times_out(engine_with, endpoint, home):
    @tool(kind="read")
    async def hang():
        await asyncio.Event().wait()

    configure(home, "[limits]\ntool_seconds = 0.05")
    endpoint.play(calls("hang"))
    assert statuses(await asked(engine_with(hang))) == ["error"]
    assert "Timed out" in told(endpoint)


async def test_a_read_behind_a_write_waits_for_it_and_sees_its_effect(engine, endpoint):
    endpoint.play(says("", SUM, NOTE, ("list_notes", {})))
    chat = await asked(engine)
    assert statuses(chat) == ["ok", "waiting", "queued"]
    await chat.approve(chat.history.waiting[0].id)
    assert statuses(chat) == ["ok", "ok", "ok"]
    assert "t" in told(endpoint).split(".md")[0]


async def test_stop_keeps_the_text_so_far_and_the_chat_goes_on(engine, endpoint):
    release = threading.Event()

    def slowly():
        yield event({"content": "Once upon a time, there"})
        release.wait(20)

    endpoint.play(Raw(slowly()))
    chat = engine.new_chat()
    run = asyncio.ensure_future(chat.send("A story."))
    await until(lambda: chat.partial_reply(1).text)
    with pytest.raises(Busy):
        await chat.send("Another.")
    await chat.stop()
    release.set()
    await run
    assert (chat.history.status, chat.history.answer) == ("stopped", None)
    assert chat.history.steps[0].text.startswith("Once upon a time")
    await chat.resume()
    assert chat.history.answer == "Done."


async def test_stop_cancels_reads_and_skips_the_rest(engine_with, endpoint, home):
    @tool(kind="read")
    async def hang():
        await asyncio.Event().wait()

    endpoint.play(says("", ("hang", {}), ("hang", {}), NOTE))
    chat = engine_with(hang).new_chat()
    run = asyncio.ensure_future(chat.send("Go."))
    await until(lambda: statuses(chat)[:2] == ["running", "running"])
    run.cancel()  # a caller that gives up is a stop too
    await until(run.done)
    assert (chat.history.status, statuses(chat)) == ("stopped", ["cancelled"] * 2 + ["skipped"])
    await chat.send("Never mind.")
    assert (chat.history.status, notes(home)) == ("answered", [])


async def test_step_mode_pauses_after_each_reply_and_after_its_calls(engine, endpoint):
    endpoint.play(says("", SUM), calls("get_current_time"))
    chat = await asked(engine, step=True)
    assert (chat.history.status, statuses(chat)) == ("paused", ["queued"])
    await chat.resume(step=True)
    assert (chat.history.status, statuses(chat), len(endpoint.bodies)) == ("paused", ["ok"], 1)
    await chat.resume()
    assert (chat.history.status, statuses(chat)) == ("answered", ["ok", "ok"])


async def test_at_a_breakpoint_a_call_can_be_edited_or_answered(engine, endpoint, home):
    endpoint.play(calls("get_current_time"), says("", SUM, NOTE))
    chat = engine.new_chat()
    chat.configure(breakpoints=("calculate",))
    await chat.send("Go.")
    assert (chat.history.status, statuses(chat)) == ("paused", ["ok", "queued", "queued"])
    _, first, second = chat.history.calls
    await chat.edit_call(first, {"expression": "6*7"})
    await chat.supply_result(second, "Pretend it was saved.")
    await chat.resume()
    edited, supplied = (each["content"] for each in endpoint.requests[-1]["messages"][-2:])
    assert edited.startswith("42") and "6*7" in edited
    assert "The user wrote this result" in supplied
    assert notes(home) == []


async def test_the_json_action_protocol_runs_the_same_loop(engine, endpoint, home):
    configure(home, '[model]\nprotocol = "json"')
    action = json.dumps({"action": SUM[0], "action_input": SUM[1]})
    endpoint.play(action[:-3], action, '{"action": "finish", "action_input": "408 \\u2713"}')
    chat = await asked(engine)
    assert (chat.history.answer, statuses(chat)) == ("408 ✓", ["ok"])
    assert "408" in told(endpoint)
    assert all("tools" not in request for request in endpoint.requests)


async def test_a_cancellation_inside_a_tool_is_its_failure_and_not_a_stop(engine_with, endpoint):
    @tool(kind="read")
    async def gone() -> str:
        """Wait for something that was cancelled."""
        raise asyncio.CancelledError

    endpoint.play(calls("gone"))
    chat = await asked(engine_with(gone))
    assert (chat.history.status, statuses(chat)) == ("answered", ["error"])
