import pytest

from stepglass.base.errors import NotFound, UsageError
from stepglass.log.listing import versions
from support.chats import asked, notes, statuses, told
from support.endpoint import calls

NOTE = calls("save_note", title="Plan", content="Run.")


async def test_a_fork_runs_on_with_an_edited_result_and_the_original_stays(engine, endpoint):
    endpoint.play(calls("calculate", expression="1+1"))
    chat = await asked(engine)
    before, (call,) = engine.store.rows(chat.id), chat.history.calls
    fork = chat.fork(2, results={call: "3"}, instructions="Be brief.")
    assert (fork.history.status, len(fork.history.steps)) == ("paused", 1)
    await fork.resume()
    assert told(endpoint) == "3\n[The user wrote this result.]"
    assert "Be brief." in endpoint.requests[-1]["messages"][0]["content"]
    assert engine.store.rows(chat.id) == before


async def test_a_fork_is_told_of_effects_after_the_cut_and_warned_of_a_repeat(engine, endpoint):
    endpoint.play(NOTE, "Saved.", NOTE)
    chat = await asked(engine)
    await chat.approve(chat.history.waiting[0].id)
    fork = chat.fork(1).fork(1)
    await fork.resume()
    assert "already carried out" in told(endpoint) and "Plan.md" in told(endpoint)
    assert "This repeats an earlier action." in fork.history.waiting[0].plan.warnings


async def test_a_fork_inherits_no_plan(engine, endpoint, home):
    endpoint.play(NOTE)
    chat = await asked(engine)
    old, fork = chat.history.waiting[0].id, chat.fork(2)
    assert statuses(fork) == ["queued"]
    with pytest.raises(NotFound):
        await fork.approve(old)
    await fork.resume()
    assert (fork.history.status, notes(home)) == ("approval", [])


async def test_edited_messages_are_versions_of_one_another(engine, endpoint):
    chat = await asked(engine, "One.")
    await chat.send("Two.")
    second = chat.fork(2, message="Deux.")
    await second.resume()
    assert told(endpoint) == "Deux." and second.history.main.goal.edited
    third = second.fork(2)
    await third.resume()
    await third.send("Three.")
    later = third.fork(3)
    family = [chat.id, second.id, third.id]
    assert versions(engine.chats(), second.id, 2) == (family, 1)
    assert versions(engine.chats(), later.id, 2) == (family, 2)


async def test_a_fork_cuts_only_at_a_step_of_the_chat_itself(engine, endpoint):
    endpoint.play(calls("delegate", task="Think."))
    chat = await asked(engine)
    with pytest.raises(UsageError, match="sub-agent"):
        chat.fork(2)
    with pytest.raises(NotFound):
        chat.fork(9)
    with pytest.raises(NotFound):
        chat.fork(1, results={next(iter(chat.history.calls)): "too early"})
    assert len(engine.chats()) == 1


async def test_an_edited_result_reaches_the_model_though_it_had_been_summarised(engine, endpoint):
    endpoint.play(calls("calculate", expression="6*7"), "42.", "They asked for a sum: 42.")
    chat = await asked(engine)
    await chat.summarise()
    await chat.send("Again?")
    fork = chat.fork(4, results=dict.fromkeys(chat.history.calls, "forty-three"))
    await fork.resume()
    assert b"forty-three" in endpoint.bodies[-1] and b"for a sum" not in endpoint.bodies[-1]


async def test_a_result_that_only_a_sub_agent_read_cannot_be_edited(engine, endpoint):
    endpoint.play(calls("delegate", task="Tell the time."), calls("get_current_time"))
    chat = await asked(engine)
    _, inner = chat.history.calls
    with pytest.raises(UsageError, match="delegate call"):
        chat.fork(4, results={inner: "Noon."})


async def test_the_time_since_the_original_ran_does_not_count_against_a_fork(engine):
    chat = await asked(engine)
    assert chat.fork(1).history.spent.seconds == 0
