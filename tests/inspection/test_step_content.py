from stepglass.inspection.step_content import MAX_TEXT_CHARS, Argument, step_content, think
from stepglass.models.messages import Reply
from support.chats import asked, configure
from support.endpoint import calls, refuses, says


def contents(chat):
    return [step_content(step) for step in chat.history.steps]


async def test_the_models_words_are_kept_apart_from_ours(engine, endpoint):
    endpoint.play(calls("calculate", expression="6*7"), says("42.", reasoning="Read it."))
    silent, answer = contents(await asked(engine))
    assert (silent.think.text, silent.think.remark) == ("", "It wrote no words, only the call.")
    ((act, observe),) = silent.calls
    assert (act.tool, act.arguments) == ("calculate", (Argument("expression", "6*7"),))
    assert "42" in observe.text and observe.mark.tone == "good"
    assert answer.think[:3] == ("42.", "Read it.", "")
    assert "the loop ends" in answer.think.facts and "the loop ends" not in silent.think.facts


async def test_retries_and_failed_calls_say_what_went_wrong(engine, endpoint):
    endpoint.play(refuses(503, "Busy."), calls("calculate", expression="1/0"), "Sorry.")
    first, _ = contents(await asked(engine))
    assert len(first.retries) == 1 and "Busy." in first.retries[0]
    assert first.calls[0][1].mark.tone == "bad"


async def test_an_edit_shows_both_values_and_the_decision(engine, endpoint):
    endpoint.play(calls("save_note", title="Run", content="Dry"), "Saved.")
    chat = await asked(engine)
    assert contents(chat)[0].calls[0][0].decision == "It waits for your approval."
    await chat.edit_call(chat.history.waiting[0].id, {"title": "A run", "content": "Dry"})
    await chat.approve(chat.history.waiting[0].id)
    act, observe = contents(chat)[0].calls[0]
    assert act.arguments == (Argument("title", "A run", "Run"), Argument("content", "Dry"))
    assert act.decision == "You edited title, and approved" and "can be undone" in observe.facts


async def test_a_plan_step_shows_the_tools_that_it_chose(engine, endpoint, home):
    configure(home, '[model]\nprotocol = "guided"')
    endpoint.play('{"tools": ["calculate"]}', '{"expression": "6*7"}', "42.")
    plan, fill, _ = contents(await asked(engine))
    assert (plan.think.text, plan.think.remark, plan.calls) == ("", "It chose: calculate", ())
    assert fill.think.text == "" and fill.calls[0][0].tool == "calculate"


async def test_long_texts_are_cut_and_a_stream_shows_its_end(engine, endpoint):
    endpoint.play(calls("produce", size=1_000_000, letter="x"), "Done.")
    chat = await asked(engine)
    assert len(contents(chat)[0].calls[0][1].text) == MAX_TEXT_CHARS + 1
    assert think(chat.history.steps[1], Reply("a" * 9000 + " end")).text.endswith("a end")
