import time

import pytest

from stepglass.inspection import timeline
from stepglass.inspection.rows import rows_of
from stepglass.inspection.sections import sections_of
from stepglass.inspection.spans import Span, TimeAxis
from stepglass.inspection.timeline import Timeline, totals_of
from support.chats import asked, configure
from support.endpoint import DONE, Raw, calls, event, refuses, says


def rows(chat):
    return list(rows_of(chat.history, chat.history.steps))


def told(row):
    return {section.title: section.text for section in sections_of(row)}


async def test_a_sub_agents_steps_nest_under_their_call(engine, endpoint):
    both = says("", ("delegate", {"task": "Count."}), ("get_current_time", {}))
    endpoint.play(both, calls("tick"), "One.", "All done.")
    assert [(row.depth, row.title) for row in rows(await asked(engine))] == [
        (0, "Go on."),
        (0, "1 Model"),
        (1, "delegate"),
        (2, "2 Sub-agent"),
        (3, "tick"),
        (2, "3 Sub-agent"),
        (1, "get_current_time"),
        (0, "4 Model"),
    ]


async def test_retries_and_adaptations_each_have_a_row(engine, endpoint, home):
    configure(home, "[model]\ntemperature = 0.2")
    unsupported = "Unsupported parameter: 'temperature' is not supported with this model."
    endpoint.play(refuses(503, "Busy."), refuses(400, unsupported, param="temperature"), "Hi.")
    _, step, retried, adapted = rows(await asked(engine))
    assert (retried.title, adapted.title) == ("Retried", "Adapted")
    assert "Busy." in told(retried)["Attempt 1 failed"]
    assert "temperature" in told(adapted)["What Stepglass did next"]
    kinds = [span.kind for span in step.spans(0)]
    assert kinds == ["failed", "backoff", "failed", "asking", "writing"]


async def test_raw_arguments_stand_beside_the_repaired_ones(engine, endpoint):
    endpoint.play(says("", ("calculate", "{expression: '1+1'}")))
    sections = told(rows(await asked(engine))[2])
    assert sections["Arguments, as the model wrote them"] == "{expression: '1+1'}"
    assert '"expression": "1+1"' in sections["Arguments, after Stepglass fixed them"]


async def test_cost_follows_the_providers_counts_and_estimates_are_marked(engine, endpoint, home):
    configure(home, "[model]\ninput_price = 2.0\ncached_price = 0.5\noutput_price = 10.0")
    usage = (
        b'data: {"choices":[],"usage":{"prompt_tokens":2000,"completion_tokens":300,'
        b'"prompt_tokens_details":{"cached_tokens":1000},'
        b'"completion_tokens_details":{"reasoning_tokens":200}}}\n\n'
    )
    endpoint.play(Raw(event({"content": "Hi."}, "stop") + usage + DONE), "Hi.")
    chat = await asked(engine)
    text = totals_of(chat.history, 0).text()
    assert text.startswith("1 step · 2,000 tokens in · 1,000 cached · 300 out · 200 reasoning")
    assert text.endswith(" · $0.0055")  # 1000 at 2, 1000 at 0.5 and 300 at 10, per million
    await chat.send("Again.")
    assert totals_of(chat.history, 0).text().count("~") == 3


def test_the_axis_leaves_out_idle_time_and_cuts_a_long_wait_short():
    first, beside = Span("tool", 0, 1), Span("tool", 0.5, 1)
    wait, last = Span("approval", 1, 3600), Span("writing", 9000, 9001)
    axis = TimeAxis([first, beside, wait, last])
    assert axis.seconds == 2
    assert axis.place(first) == pytest.approx((0, 1 / 2.24))
    assert axis.place(last) == pytest.approx((1.24 / 2.24, 1))


async def test_reading_in_slices_as_the_chat_grows_gives_what_reading_it_whole_does(
    engine, endpoint, monkeypatch
):
    monkeypatch.setattr(timeline, "STEPS_PER_BATCH", 2)
    turn = [calls("tick"), calls("delegate", task="Count."), calls("tick"), "One.", "So."]
    endpoint.play(*turn, *turn, *turn)
    chat = await asked(engine)
    await chat.send("More.")
    sliced, settled = Timeline(chat.history), []
    chat.listen(lambda _: settled.extend(sliced.later()[0]))
    await chat.send("More still.")
    while not sliced.complete:
        settled[:0] = sliced.earlier()
    read = [*settled, *sliced.later()[1]]
    assert [id(row.item) for row in read] == [id(row.item) for row in rows(chat)]
    whole, summed = totals_of(chat.history, time.time()), sliced.totals(time.time())
    assert (summed.steps, summed.input, summed.output) == (15, whole.input, whole.output)
    assert summed.seconds == pytest.approx(whole.seconds)
