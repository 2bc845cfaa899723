import asyncio
import random
import re
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepglass import resources, tool
from stepglass.chats.attachments import attach_data
from stepglass.chats.engine import Engine
from stepglass.config.home import Home
from support.chats import asked, configure, told
from support.endpoint import calls, says
from support.narrow import Narrow, count

GOAL = "把每一页都读完，然后告诉我暗号 zebra-17。"


@tool(kind="read")
def page(number: int, size: int = 30) -> str:
    """Read a page."""
    return f"第{number}页：" + "春眠不觉晓处处闻啼鸟" * size


def reading(pages):
    return lambda step: ("", ("page", {"number": step})) if step < pages else ("读完了。",)


async def long_run(engine_with, endpoint, home, model, context):
    configure(home, f"[model]\ncontext_tokens = {context}\n[limits]\nmax_steps = 2000")
    endpoint.otherwise = model
    chat = await asked(engine_with(page), GOAL)
    assert (chat.history.error, chat.history.answer) == ("", "读完了。")
    assert all(GOAL.encode() in body for body in endpoint.bodies)
    return chat


async def test_a_thousand_steps_fit_a_small_context_and_keep_the_goal(engine_with, endpoint, home):
    model = Narrow(8000, reading(1000))
    chat = await long_run(engine_with, endpoint, home, model, 8000)
    assert (model.steps, model.refusals) == (1000, 0)
    assert 0 < model.summaries == sum(step.purpose == "summary" for step in chat.history.steps)
    assert model.summary.encode() in endpoint.bodies[-1]
    assert next(iter(chat.history.calls.values())).result == page(1)  # the log loses nothing


@pytest.mark.parametrize("names_its_limit", [True, False])
async def test_a_budget_eight_times_too_high_corrects_itself(
    engine_with, endpoint, home, names_its_limit
):
    model = Narrow(8000, reading(200), names_its_limit)
    await long_run(engine_with, endpoint, home, model, 64_000)
    assert 1 <= model.refusals <= 2


async def test_when_summaries_fail_the_run_goes_on_without_old_steps(engine_with, endpoint, home):
    model = Narrow(8000, reading(120), summary="")
    chat = await long_run(engine_with, endpoint, home, model, 8000)
    assert model.refusals == 0 and chat.history.main.compaction.dropped > 0


async def test_trimming_comes_in_jumps_so_that_requests_begin_alike(engine_with, endpoint, home):
    await long_run(engine_with, endpoint, home, Narrow(16_000, reading(150)), 16_000)
    pairs = list(zip(endpoint.bodies, endpoint.bodies[1:], strict=False))
    assert sum(new.startswith(old[:-2]) for old, new in pairs) > len(pairs) * 0.8


async def test_a_long_result_is_read_whole_page_by_page(engine_with, endpoint, home):
    configure(home, "[model]\ncontext_tokens = 8000")
    pieces = []

    def read_on(request):
        text = request["messages"][-1]["content"]
        more = re.search(r'\n\[Shown.*call_id="(\w+)", offset=(\d+)\)\]$', text)
        pieces.append(text[: more.start()] if more else text)
        return calls("read_result", call_id=more[1], offset=int(more[2])) if more else "Read."

    endpoint.play(calls("page", number=1, size=900))
    endpoint.otherwise = read_on
    await asked(engine_with(page))
    assert len(pieces) > 3 and "".join(pieces) == page(1, 900)


async def test_a_message_or_file_too_big_for_the_budget_is_paged(engine, endpoint, home):
    configure(home, "[model]\ncontext_tokens = 4000")
    chat = engine.new_chat()
    await chat.send("Begin. " + "word " * 50_000, [await attach_data("a.txt", b"line\n" * 50_000)])
    assert chat.history.status == "answered" and count(endpoint.requests[0]) < 4000
    ids = re.findall(r'call_id="(\w+)"', told(endpoint))
    assert [len(chat.history.stored_text(id)) // 1000 for id in ids] == [250, 250]


async def test_a_summary_can_be_asked_for_and_corrected(engine, endpoint):
    endpoint.play("Noted.", "The cat is called Tom.")
    chat = await asked(engine, "My cat is called Tim.")
    await chat.summarise()
    assert [step.purpose for step in chat.history.steps] == ["reply", "summary"]
    assert chat.history.answer == "Noted."
    await chat.correct_summary("The cat is called Tim!")
    await chat.send("Its name?")
    assert b"Tim!" in endpoint.bodies[-1] and b"Tom" not in endpoint.bodies[-1]


async def test_a_context_too_small_for_the_tools_is_named(engine, endpoint, home):
    configure(home, "[model]\ncontext_tokens = 512")
    chat = await asked(engine)
    assert (chat.history.status, endpoint.bodies) == ("failed", [])
    assert "Switch off some tools" in chat.history.error


async def test_an_overflow_that_nothing_can_cure_does_not_spoil_the_chat(engine, endpoint):
    endpoint.otherwise = Narrow(10, reading(1))
    chat = await asked(engine, "Hello.")
    assert (chat.history.status, len(endpoint.bodies)) == ("failed", 1)
    assert "maximum context length" in chat.history.error
    endpoint.otherwise = says("Fine.")
    await chat.send("Again.")
    assert chat.history.answer == "Fine."


@settings(max_examples=25)
@given(
    context=st.integers(3000, 12_000),
    goals=st.lists(st.sampled_from([3, 300, 1000, 2500, 30_000]), min_size=1, max_size=4),
    protocol=st.sampled_from(["native", "json"]),
    summary=st.sampled_from(["", "短", "很长" * 3000]),
    seed=st.integers(),
)
def test_no_request_exceeds_the_budget_or_loses_the_goal(
    endpoint, tmp_path, context, goals, protocol, summary, seed
):
    dice = random.Random(seed)

    def reply(step):
        sizes = dice.choices([0, 5, 80, 3000], k=dice.choice([0, 1, 1, 1, 1, 2, 9]))
        asked_for = [("page", {"number": step, "size": size}) for size in sizes]
        return "思考" * dice.choice([1, 1, 200, 4000]), *asked_for

    async def play():
        home = Home(tmp_path / uuid.uuid4().hex)
        engine = Engine(home, tools=[page])
        engine.change_settings(
            {("model", "context_tokens"): context, ("model", "protocol"): protocol}
        )
        chat = engine.new_chat()
        for number, size in enumerate(goals):
            endpoint.bodies.clear()
            goal = f"Goal {number}: " + "目标" * (size // 2)
            await chat.send(goal)
            assert chat.history.status in ("answered", "limit"), chat.history.error
            kept = goal if size < (context - 2500) // 2 else goal[:20]
            for request in endpoint.requests:
                system, *rest = (message["content"] or "" for message in request["messages"])
                assert resources.read("prompts/system.md").strip() in system
                assert any(kept in text for text in rest)
        for step in chat.history.steps:
            assert (
                step.request.sizing.estimate * step.request.sizing.scale
                <= step.request.sizing.budget
            )
        await engine.close()

    model = endpoint.otherwise = Narrow(context, reply, summary=summary)
    asyncio.run(play())
    assert model.refusals == 0


async def test_a_summary_that_overflows_is_asked_for_in_smaller_pieces(engine_with, endpoint, home):
    chat = await long_run(engine_with, endpoint, home, Narrow(64_000, reading(220)), 64_000)
    smaller = endpoint.otherwise = Narrow(6000, reading(0), names_its_limit=False)
    await chat.send("And now?")
    assert chat.history.answer == "读完了。"
    assert smaller.summaries > 1 and chat.history.main.compaction.dropped == 0


async def test_asking_for_a_summary_never_drops_anything(engine, endpoint):
    endpoint.play("Noted.", says(""))
    chat = await asked(engine, "My cat is called Tim.")
    await chat.summarise()
    assert "no summary" in chat.history.error
    await chat.send("Its name?")
    assert b"Tim" in endpoint.bodies[-1]


async def test_after_a_write_bigger_than_the_context_the_model_sees_its_result(
    engine, endpoint, home
):
    configure(home, "[model]\ncontext_tokens = 8000")
    endpoint.play(calls("save_note", title="Long", content="长" * 20_000))
    chat = await asked(engine)
    await chat.approve(chat.history.waiting[0].id)
    assert told(endpoint).startswith("Saved the note") and count(endpoint.requests[-1]) < 8000


async def test_no_summary_is_asked_of_nothing_but_the_current_request(engine, endpoint, home):
    configure(home, "[model]\ncontext_tokens = 8000")
    endpoint.play(says("word " * 20_000, ("get_current_time", {})))
    chat = await asked(engine)
    assert [step.purpose for step in chat.history.steps] == ["reply", "summary", "reply"]


async def test_short_messages_stay_word_for_word_beside_a_summary(engine, endpoint):
    endpoint.play("Noted.", "Read.", "They talked.")
    chat = await asked(engine, "My cat is called Tim.")
    await chat.send("A long one. " * 100)
    await chat.summarise()
    await chat.send("Its name?")
    assert b"My cat is called Tim." in endpoint.bodies[-1]
    assert b"A long one" not in endpoint.bodies[-1]
