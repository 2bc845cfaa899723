import asyncio
import itertools
import time

import pytest

from stepglass import tool
from support.chats import asked, configure, statuses, told
from support.endpoint import calls, says


def sums(**how):
    numbers = itertools.count()
    return lambda _: says("", ("calculate", {"expression": f"{next(numbers)}+1"}), **how)


async def test_a_run_ends_at_max_steps_and_continues_with_fresh_counters(engine, endpoint, home):
    configure(home, "[limits]\nmax_steps = 4")
    endpoint.otherwise = sums()
    chat = await asked(engine)
    assert (chat.history.status, statuses(chat)) == ("limit", ["ok"] * 4)
    assert "max_steps" in chat.history.error
    await chat.resume()
    assert (chat.history.status, len(endpoint.bodies)) == ("limit", 8)


async def test_an_approval_does_not_reset_the_step_count(engine, endpoint, home):
    configure(home, "[limits]\nmax_steps = 2")
    endpoint.play(calls("save_note", title="a", content="b"))
    endpoint.otherwise = sums()
    chat = await asked(engine)
    await chat.approve(chat.history.waiting[0].id)
    assert (chat.history.status, len(endpoint.bodies)) == ("limit", 2)


MARKUP = '<tool_call>\n{"name": "calculate", "arguments": {}}\n</tool_call>'


@pytest.mark.parametrize(
    ("replies", "status", "words"),
    [
        ([calls("calculate", expression="1+1")] * 3, "limit", "same call"),
        ([calls("calculate", expression=f"{n}/0") for n in range(3)], "limit", "failed three"),
        ([says("")] * 3, "failed", "empty"),
        ([says(MARKUP)] * 2, "failed", "nothing ran"),
    ],
)
async def test_a_model_that_is_stuck_is_stopped_but_not_a_step_sooner(
    engine, endpoint, replies, status, words
):
    endpoint.play(*replies[:-1], "Recovered.", *replies)
    chat = await asked(engine)
    assert chat.history.answer == "Recovered."
    await chat.send("Again.")
    assert chat.history.status == status
    assert words in chat.history.error
    await chat.send("And now?")
    assert chat.history.answer == "Done."


async def test_three_unreadable_actions_running_end_the_run(engine, endpoint, home):
    configure(home, '[model]\nprotocol = "json"')
    endpoint.otherwise = '{"action": "calculate", "action_input": {"expression": '
    chat = await asked(engine)
    assert (chat.history.status, len(endpoint.bodies)) == ("limit", 3)
    assert "nothing ran" in told(endpoint)


async def test_the_token_budget_goes_by_the_providers_counts(engine, endpoint, home):
    configure(home, "[limits]\nmax_tokens = 2500")
    endpoint.otherwise = sums(usage=(900, 100))
    chat = await asked(engine)
    assert (chat.history.status, len(endpoint.bodies)) == ("limit", 3)


async def test_the_time_limit_interrupts_a_run(engine_with, endpoint, home):
    @tool(kind="read")
    async def hang():
        await asyncio.Event().wait()

    configure(home, "[limits]\nmax_seconds = 0.3")
    endpoint.play(calls("hang"))
    chat = await asked(engine_with(hang))
    assert chat.history.status == "limit"
    assert "max_seconds" in chat.history.error


async def test_waiting_for_the_person_is_not_counted_as_time(engine, endpoint, home):
    endpoint.play(calls("save_note", title="a", content="b"))
    chat = await asked(engine)
    waiting_began = time.time()
    await asyncio.sleep(0.2)
    waited = time.time() - waiting_began
    await chat.approve(chat.history.waiting[0].id)
    events = chat.events()
    assert 0 < chat.history.spent.seconds <= events[-1].at - events[0].at - waited


@pytest.mark.parametrize(
    ("states", "status"),
    [(["10%", "40%", "40%", "90%", "done"], "answered"), (["10%", "40%", "40%", "40%"], "limit")],
)
async def test_a_read_is_a_repeat_only_if_its_result_repeats(engine_with, endpoint, states, status):
    left = iter(states)

    @tool(kind="read")
    def job_state() -> str:
        """Say how far the job is."""
        return next(left)

    endpoint.play(*[calls("job_state")] * len(states))
    chat = await asked(engine_with(job_state))
    assert (chat.history.status, statuses(chat)) == (status, ["ok"] * len(states))


async def test_a_write_is_a_repeat_whatever_it_answers(engine_with, endpoint):
    numbers = itertools.count()

    @tool
    def order_tea() -> str:
        """Order tea."""
        return f"Order {next(numbers)}"

    endpoint.otherwise = calls("order_tea")
    chat = await asked(engine_with(order_tea))
    for _ in range(3):
        await chat.approve(chat.history.waiting[0].id)
    assert "same call" in chat.history.error
