"""Sub-agents."""

import asyncio
import itertools
import threading

from stepglass import tool
from stepglass.api.report import as_json, report_of
from support.chats import asked, configure, notes, statuses, told, until
from support.endpoint import calls, refuses, says


def team(tasks, work):
    """A parent that delegates `tasks` at once, and sub-agents that first reply `work(task)`."""

    def reply(request):
        messages = request["messages"]
        if "sub-agent" not in messages[0]["content"]:
            return (
                "All done."
                if len(messages) > 2
                else says("", *[("delegate", {"task": t}) for t in tasks])
            )
        task = messages[1]["content"]
        return f"Did {task}." if len(messages) > 2 else work(task)

    return reply


async def test_sub_agents_run_at_once_with_fresh_contexts(engine, endpoint):
    both = threading.Barrier(2, timeout=20)
    endpoint.otherwise = team("ab", lambda task: (both.wait(), f"Did {task}.")[1])
    chat = await asked(engine, "The parent's secret.")
    report = as_json(report_of(chat.id, chat.history))
    delegated = report["steps"][0]["calls"]
    assert [call["result"] for call in delegated] == ["Did a.", "Did b."]
    assert {step["parent"] for step in report["steps"][1:3]} == {call["id"] for call in delegated}
    assert "parent" not in report["steps"][3] and report["answer"] == "All done."
    for body in endpoint.bodies[1:3]:
        assert b"secret" not in body and b'"delegate"' not in body


async def test_a_sub_agents_writes_wait_in_the_parent_chat(engine, endpoint, home):
    endpoint.otherwise = team("ab", lambda task: calls("save_note", title=task, content=task))
    chat = await asked(engine)
    assert (chat.history.status, len(chat.history.waiting), notes(home)) == ("approval", 2, [])
    await chat.approve(chat.history.waiting[1].id)
    assert (chat.history.status, len(notes(home))) == ("approval", 1)
    await chat.reject(chat.history.waiting[0].id)
    assert (chat.history.answer, len(notes(home))) == ("All done.", 1)


async def test_a_sub_agent_goes_on_if_delegating_is_switched_off_meanwhile(engine, endpoint, home):
    endpoint.otherwise = team("a", lambda task: calls("save_note", title=task, content=task))
    chat = await asked(engine)
    chat.configure(tools_off=("delegate",))
    await chat.approve(chat.history.waiting[0].id)
    assert (statuses(chat), len(notes(home))) == (["ok", "ok"], 1)
    assert (chat.history.answer, chat.history.open_calls) == ("All done.", {})


async def test_a_sub_agent_cannot_delegate_or_use_what_its_parent_may_not(engine, endpoint):
    forbidden = says("", ("delegate", {"task": "deeper"}), ("calculate", {"expression": "1"}))
    endpoint.otherwise = team("a", lambda _: forbidden)
    chat = engine.new_chat()
    chat.configure(tools_off=("calculate",))
    await chat.send("Go.")
    assert statuses(chat) == ["ok", "error", "error"]


async def test_sub_agents_share_their_parents_step_limit(engine, endpoint, home):
    configure(home, "[limits]\nmax_steps = 6")
    numbers = itertools.count()
    endpoint.play(says("", *[("delegate", {"task": task}) for task in "abcdefgh"]))
    endpoint.otherwise = lambda _: calls("calculate", expression=str(next(numbers)))
    chat = await asked(engine)
    assert (chat.history.status, len(endpoint.bodies)) == ("limit", 6)
    endpoint.otherwise = "Finished."
    await chat.send("Leave it.")
    assert (chat.history.answer, chat.history.open_calls) == ("Finished.", {})


async def test_a_sub_agents_failure_is_its_calls_result(engine, endpoint):
    endpoint.otherwise = team("a", lambda _: refuses(400, "Not this one."))
    chat = await asked(engine)
    assert (chat.history.answer, statuses(chat)) == ("All done.", ["error"])
    assert "Not this one." in told(endpoint)


async def test_stop_reaches_sub_agents(engine_with, endpoint):
    @tool(kind="read")
    async def hang():
        await asyncio.Event().wait()

    endpoint.otherwise = team("ab", lambda _: calls("hang"))
    chat = engine_with(hang).new_chat()
    run = asyncio.ensure_future(chat.send("Go."))
    await until(lambda: statuses(chat) == ["running"] * 4)
    await chat.stop()
    await run
    assert (chat.history.status, statuses(chat)) == ("stopped", ["cancelled"] * 4)
