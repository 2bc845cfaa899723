import json
from dataclasses import replace
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from stepglass.base.records import Image
from stepglass.base.tokens import estimate_tokens
from stepglass.context.builder import ACTION_TOKENS
from stepglass.models.json_actions.prompting import (
    ActionReader,
    action_messages,
    action_overhead,
    action_schema,
)
from stepglass.models.messages import Message, Prompt, Reply, ToolCall, ToolSpec
from stepglass.models.repair.arguments import read_arguments

SYSTEM = Message("system", "Be brief.")
PLACE = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
FORECAST = ToolSpec("forecast", "Tomorrow's weather.", PLACE)
OSLO, LIMA = (ToolCall(city, "forecast", {"city": city}) for city in ("Oslo", "Lima"))


def action(name, action_input, **options):
    return json.dumps({"action": name, "action_input": action_input}, **options)


def rewrite(*history, tools=(FORECAST,)):
    return action_messages(Prompt((SYSTEM, *history), tools))


def asked(call, result, **fields):
    return Message("assistant", calls=(call,)), Message("tool", result, call=call, **fields)


def read(text, **fields):
    return ActionReader().finish(Reply(text, **fields))


def streamed(pieces):
    reader = ActionReader()
    return "".join(reader.feed(piece) for piece in pieces)


def test_calls_made_together_are_shown_in_turn_each_with_its_outcome():
    *_, first, found, second, lost = rewrite(
        Message("user", "Oslo and Lima?"),
        Message("assistant", calls=(OSLO, LIMA)),
        Message("tool", "rain", call=OSLO),
        Message("tool", "no such city", call=LIMA, ok=False),
    )
    assert first.text == action("forecast", {"city": "Oslo"})
    assert second.text == action("forecast", {"city": "Lima"})
    assert "(ok): rain" in found.text
    assert "(failed): no such city" in lost.text


TURNS = {
    "request": [Message("user", "Oslo?")],
    "answer": [Message("assistant", "Rain.")],
    "call": asked(OSLO, "rain"),
    "remark": [Message("assistant", "Looking.", calls=(OSLO,)), Message("tool", "", call=OSLO)],
    "broken": [Message("assistant", '{"action":'), Message("user", "Again.", correction=True)],
}


@given(st.lists(st.sampled_from(list(TURNS))))
def test_any_history_becomes_plain_turns_that_alternate(kinds):
    history = [message for kind in ["request", *kinds] for message in TURNS[kind]]
    system, *turns = rewrite(*history)
    assert system.role == "system"
    assert [turn.role for turn in turns] == [
        ("user", "assistant")[n % 2] for n in range(len(turns))
    ]
    assert all(turn.text and not turn.calls and not turn.call for turn in turns)


def test_a_longer_history_begins_with_the_very_same_messages():
    history = [Message("user", "Oslo?"), *asked(OSLO, "rain")]
    before = rewrite(*history)
    after = rewrite(*history, Message("assistant", "Rain."), Message("user", "And Lima?"))
    assert after[: len(before)] == before  # messages compare by identity
    assert after[-2].text == action("finish", "Rain.")


def test_a_broken_reply_is_shown_as_written_and_our_note_is_not_taken_for_the_request():
    *_, broken, _, _, result = rewrite(*TURNS["request"], *TURNS["broken"], *TURNS["call"])
    assert broken.text == '{"action":'
    assert "Oslo?" in result.text
    assert "Again." not in result.text


@pytest.mark.parametrize("request_text", ["word " * 5000, "天气" * 5000])
def test_a_result_repeats_as_much_of_a_long_request_as_the_budget_allows(request_text):
    names = ("get_current_time", "search_memory", "send_email", "get_weather")
    steps = [asked(ToolCall(name, name, {}), "", ok=False) for name in names]
    *_, call, result = rewrite(Message("user", request_text), *chain(*steps))
    assert request_text[:20] in result.text
    assert estimate_tokens(call.text + result.text) <= ACTION_TOKENS + estimate_tokens(
        names[-1] + "{}"
    )


def test_images_stay_with_their_message():
    image = Image("image/png", b"png")
    assert rewrite(Message("user", "This?", (image,)))[-1].images == (image,)


def test_examples_call_only_tools_that_are_on_offer():
    def called(*names):
        tools = tuple(ToolSpec(name, "", {}) for name in names)
        turns = rewrite(Message("user", "Hi"), tools=tools)
        return {json.loads(turn.text)["action"] for turn in turns if turn.role == "assistant"}

    assert called("forecast") == {"finish"}
    assert called("forecast", "save_note") == {"finish", "save_note"}


def test_the_overhead_covers_all_that_is_added_to_a_first_request():
    added = sum(len(turn.text) for turn in rewrite(Message("user", "Hi"))) - len("Be brief.Hi")
    assert len(action_overhead((FORECAST,))) == pytest.approx(added, abs=10)


def test_a_tool_is_described_with_its_types_choices_and_optional_arguments():
    properties = {
        "days": {"type": "array", "items": {"type": "integer"}, "description": "From today."},
        "unit": {"enum": ["C", "F"]},
    }
    tool = ToolSpec("forecast", "Weather.", {"properties": properties, "required": ["days"]})
    text = action_overhead((tool,))
    assert 'forecast(days: [integer], unit?: "C" | "F"): Weather.' in text
    assert "days: From today." in text


def test_the_schema_allows_real_calls_and_answers_and_only_answers_when_it_must():
    def allows(prompt, name, action_input):
        reply = json.loads(action(name, action_input))
        return Draft202012Validator(action_schema(prompt)).is_valid(reply)

    prompt = Prompt((SYSTEM,), (FORECAST,))
    assert allows(prompt, "forecast", {"city": "Oslo"})
    assert not allows(prompt, "forecast", {})
    assert not allows(prompt, "invented", {})
    assert not allows(replace(prompt, must_answer=True), "forecast", {"city": "Oslo"})
    assert allows(replace(prompt, must_answer=True), "finish", "Rain.")
    nested = {"properties": {"at": {"$ref": "#/$defs/Place"}}, "$defs": {"Place": PLACE}}
    assert allows(Prompt((SYSTEM,), (ToolSpec("go", "", nested),)), "go", {"at": {"city": "Oslo"}})


CALL = action("forecast", {"city": "Oslo"})


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        (CALL, ""),
        (f"[{CALL}, {CALL}]", ""),
        (f"```json\n{CALL}\n```", ""),
        (f"Let me look.\n```\n{CALL}\n```\nOne moment.", "Let me look."),
        (f'Given {{"a": 1}}, I need {CALL}', 'Given {"a": 1}, I need'),
        (f"{CALL}\n{action('finish', 'It will be sunny.')}", ""),
        ("{action: 'forecast', action_input: {city: 'Oslo'},} // done", ""),
        ("｛“action”：“forecast”，“action_input”：｛“city”：“Oslo”｝｝", ""),
        ('{"thought": "Hm.", "action": "forecast", "action_input": {"city": "Oslo"}}', ""),
        ('{"reason": "Hm.", "action": "forecast", "action_input": {"city": "Oslo"}}', ""),
        ('{"action": "forecast", "city": "Oslo"}', ""),
    ],
)
def test_a_call_is_found_however_it_is_wrapped(text, remark):
    reply = read(text)
    (call,) = reply.calls
    assert (reply.text, reply.problem, call.name) == (remark, "", "forecast")
    assert read_arguments(call.raw, PLACE).values == {"city": "Oslo"}


@pytest.mark.parametrize("written", ["1.10", '{"city": 1.10}', "{city: 'Oslo', /* sic */}"])
def test_arguments_are_handed_on_as_the_model_wrote_them(written):
    assert read(f'{{"action": "forecast", "action_input": {written} }}').calls[0].raw == written


@pytest.mark.parametrize(
    "text",
    [
        "It will rain.",
        'Put {"name": "x"} in the file.',
        '{"name": "x"}',
        'The button sends {"action": "click", "target": 3}.',
        '```json\n{"name": "x", "on": {"action": "click"}}\n```',
        "Use `{` to open a block: if (x) { y",
    ],
)
def test_prose_without_an_action_is_the_answer(text):
    assert read(text) == Reply(text)


@pytest.mark.parametrize("action_input", ["42", 42, {"answer": "42"}, {"output": 42}])
def test_an_answer_is_read_from_any_usual_shape(action_input):
    assert read(action("finish", action_input)) == Reply("42")


@pytest.mark.parametrize("action_input", ["", " ", {}, None])
def test_finishing_with_nothing_is_an_empty_reply(action_input):
    assert read(action("finish", action_input)) == Reply(problem="empty")


@pytest.mark.parametrize(
    "text",
    [
        CALL[:-1],
        f"Here: {CALL[:-4]}",
        '{"action": "finish", "action_input": "a "b" c"}',
        '{"action": null, "action_input": {}}',
        '{"action": "a", "action_input":' + "[" * 10**5,
    ],
    ids=lambda text: text[:50],
)
def test_a_broken_action_goes_back_for_repair_with_its_text(text):
    assert read(text) == Reply(text, problem="unreadable")


def test_a_call_that_ran_out_of_tokens_is_marked_and_an_answer_is_kept():
    (call,) = read(CALL[:-4], cut_off=True).calls
    assert (call.name, call.cut_off) == ("forecast", True)
    assert read(action("finish", "One\ntwo")[:-3], cut_off=True) == Reply("One\ntw", cut_off=True)


@given(st.text(), st.booleans(), st.integers(1, 9), st.sampled_from(["{}", "```json\n{}\n```"]))
def test_an_answer_streams_decoded_wherever_it_is_cut(answer, escaped, size, frame):
    answer += '"😀\\\n'
    text = frame.format(action("finish", answer, ensure_ascii=escaped))
    assert streamed(text[start : start + size] for start in range(0, len(text), size)) == answer


def test_prose_streams_as_it_is_and_a_call_does_not_stream():
    prose = 'Write `x` or {"a": 1}:\n```python\nx = {}\n```\nDone.'
    assert streamed(prose) == prose
    assert streamed(f"Looking. ```json\n{CALL}```") == "Looking. "
