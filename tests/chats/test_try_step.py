import asyncio
import json
import threading
from contextlib import suppress

import pytest

from stepglass.base.errors import StepglassError, UsageError
from stepglass.chats.try_step import MAX_TRIES, StepRetry
from stepglass.config.agent import Agent
from stepglass.inspection.export import as_html
from stepglass.inspection.reply_groups import (
    decision_of,
    describe_replies,
    describe_variant,
    group_replies,
)
from support.chats import asked, configure, notes, statuses, until
from support.endpoint import calls, refuses, says

NOTE = {"title": "Milk", "content": "Buy milk"}


async def tried(engine, chat, step, times=1, **changes):
    retry, replies = StepRetry(engine, chat, step), []
    await retry.ask(
        await retry.changed(await retry.options_then(), **changes), times, replies.append
    )
    return retry, replies


def everything_stored(engine):
    tables = ("chats", "events", "slices", "links", "claims")
    return [engine.store.database.run(f"SELECT * FROM {table}") for table in tables]


def action(name, value):
    return json.dumps({"action": name, "action_input": value})


SCRIPTS = {
    "native": [calls("calculate", expression="6*7"), "42"],
    "json": [action("calculate", {"expression": "6*7"}), "42"],
    "guided": ['{"tools": ["calculate"]}', '{"expression": "6*7"}', "42"],
}


@pytest.mark.parametrize("protocol", SCRIPTS)
async def test_each_step_is_sent_again_as_it_was_and_nothing_is_stored(
    home, engine, endpoint, protocol
):
    configure(home, f'[model]\nprotocol = "{protocol}"')
    endpoint.play(*SCRIPTS[protocol])
    chat = await asked(engine, "6*7?")
    chat.configure(instructions="A later change.")
    stored, updates, seen = everything_stored(engine), [], []
    chat.listen(updates.append)
    for number, reply in enumerate(SCRIPTS[protocol], 1):
        endpoint.play(reply, reply, reply)
        _, replies = await tried(engine, chat, number, 3)
        assert endpoint.bodies[-3:] == [endpoint.bodies[number - 1]] * 3
        seen.append(describe_replies(replies))
    plan = ["Chose calculate"] if protocol == "guided" else []
    assert seen == [*plan, 'calculate(expression="6*7")', "Answered “42”"]
    assert (everything_stored(engine), updates) == (stored, [])


async def test_alike_replies_are_grouped_and_no_tool_runs(home, engine, endpoint):
    chat = await asked(engine)
    other = calls("save_note", title="Milk", content="Get milk")
    endpoint.play("Shall I?", calls("save_note", **NOTE), other, refuses(400, "No."), other)
    _, replies = await tried(engine, chat, 1, 5)
    groups = group_replies(replies, decision_of)
    assert [len(each) for each in groups] == [3, 1, 1]
    assert describe_replies(groups[0]) == 'save_note(title="Milk", content=…)'
    variants = {describe_variant(each, groups[0]) for each in groups[0]}
    assert variants == {'content="Buy milk"', 'content="Get milk"'}
    assert describe_replies(groups[2]).startswith("Failed: ")
    assert (notes(home), await engine.actions()) == ([], [])


async def test_a_fork_holds_the_bytes_sent_and_its_call_asks_afresh(home, engine, endpoint):
    endpoint.play(calls("save_note", **NOTE))
    chat = await asked(engine)
    await chat.approve(chat.history.waiting[0].id)
    endpoint.play(calls("save_note", **NOTE))
    agent = Agent(descriptions={"save_note": "Mended."})
    retry, (reply,) = await tried(engine, chat, 1, agent=agent, temperature=1.5)
    assert b"Mended." in endpoint.bodies[-1] and endpoint.requests[-1]["temperature"] == 1.5
    fork, second = await retry.fork(reply), await retry.fork(reply)
    await engine.delete(chat.id)
    (step,) = fork.history.steps
    assert fork.body(step.request.request) == endpoint.bodies[-1]
    assert fork.body(step.attempts[-1].ended.response) == endpoint.sent[-1]
    assert (fork.history.status, step.agent.temperature) == ("paused", 1.5)
    assert not fork.history.calls.keys() & second.history.calls.keys()
    await fork.resume()
    assert (statuses(fork), len(notes(home))) == (["waiting"], 1)
    await fork.reject(fork.history.waiting[0].id)
    assert fork.history.answer == "Done." and "Milk" in as_html(fork)
    assert "save_note" in fork.history.inherited.later_effects[0]


async def test_a_fork_with_an_answer_is_answered_and_can_be_exported(engine, endpoint, tmp_path):
    chat = await asked(engine)
    endpoint.play("Another answer.")
    retry, (reply,) = await tried(engine, chat, 1)
    fork = await retry.fork(reply)
    (tmp_path / "fork.jsonl").write_bytes(b"".join(engine.export_lines(fork.id)))
    copy = await engine.import_chat(tmp_path / "fork.jsonl")
    assert fork.history.answer == copy.history.steps[0].text == "Another answer."


async def test_a_fork_of_a_guided_plan_goes_on_with_that_plan(home, engine, endpoint):
    configure(home, '[model]\nprotocol = "guided"')
    endpoint.play('{"tools": []}', "41", *SCRIPTS["guided"])
    chat = await asked(engine, "6*7?")
    retry, (reply,) = await tried(engine, chat, 1)
    await (fork := await retry.fork(reply)).resume()
    assert (statuses(fork), fork.history.answer) == (["ok"], "42")


async def test_the_agent_now_is_read_from_its_file_again(engine, endpoint):
    engine.agents.save(Agent("mine", descriptions={"calculate": "Spoilt."}))
    chat = engine.new_chat()
    await chat.use_agent("mine")
    await chat.send("6*7?")
    engine.agents.save(Agent("mine", descriptions={"calculate": "Mended."}))
    retry = StepRetry(engine, chat, 1)
    for options in (await retry.options_now(), await retry.options_then()):
        await retry.ask(options, 1, lambda _: None)
    assert [b"Mended." in body for body in endpoint.bodies] == [False, True, False]


async def test_a_smaller_model_gets_one_summary_for_all_its_tries(home, engine, endpoint):
    configure(home, f'[profiles.small]\nurl = "{endpoint.url}"\nmodel = "s"\ncontext_tokens = 4000')
    chat = engine.new_chat()
    for _ in range(5):
        await chat.send("word " * 700)
    stored, before = everything_stored(engine), len(endpoint.bodies)
    retry, replies = await tried(engine, chat, 5, 3, profile="small")
    assert everything_stored(engine) == stored
    *summaries, step = (fork := await retry.fork(replies[2])).history.steps[4:]
    assert summaries and len(endpoint.bodies) == before + len(summaries) + 3
    assert fork.body(step.request.request) == endpoint.bodies[-1]


async def test_a_sub_agents_step_can_be_tried_but_not_forked(engine, endpoint):
    endpoint.play(calls("delegate", task="Think."))
    chat = await asked(engine)
    retry, (reply,) = await tried(engine, chat, 2)
    assert endpoint.bodies[-1] == endpoint.bodies[1]
    with pytest.raises(UsageError, match="sub-agent"):
        await retry.fork(reply)


async def test_what_cannot_be_tried_is_refused_before_any_request(engine, endpoint):
    chat = await asked(engine)
    await chat.call_by_hand("calculate", {"expression": "1"})
    await chat.summarise()
    sent = len(endpoint.bodies)
    for step, times, changes, cause in [
        (2, 1, {}, "by hand"),
        (3, 1, {}, "summary"),
        (4, 1, {}, "no step 4"),
        (1, MAX_TRIES + 1, {}, "1 to 100"),
        (1, 1, {"agent": "nobody"}, "no agent"),
        (1, 1, {"profile": "none"}, "No profile"),
    ]:
        with pytest.raises(StepglassError, match=cause):
            await tried(engine, chat, step, times, **changes)
    assert len(endpoint.bodies) == sent


async def test_a_wrong_key_is_found_by_one_request(engine, endpoint):
    chat = await asked(engine)
    endpoint.otherwise = refuses(401, "Wrong key.")
    with pytest.raises(StepglassError, match="Wrong key"):
        await tried(engine, chat, 1, 20)
    assert len(endpoint.bodies) == 2


async def test_cancelling_sends_no_further_request(engine, endpoint):
    chat, go_on = await asked(engine), threading.Event()
    endpoint.play("First.")
    endpoint.otherwise = lambda _: go_on.wait(20) and says("Late.")
    task = asyncio.ensure_future(tried(engine, chat, 1, 50))
    await until(lambda: len(endpoint.bodies) == 6)
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task
    go_on.set()
    await asyncio.sleep(0.1)
    assert len(endpoint.bodies) == 6
