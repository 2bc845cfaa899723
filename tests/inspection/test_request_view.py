import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepglass.inspection.request_view import describe_changes, omitted_lines, view_request
from stepglass.inspection.stored_bodies import parse_body, read_request, readable_text
from stepglass.inspection.totals import tokens_in
from support import responses
from support.chats import asked, configure
from support.endpoint import calls, says


def seen_at(chat, number):
    step = chat.history.steps[number - 1]
    return view_request(chat.history, step, step.attempts[-1], chat.body)


def new(seen):
    return [(item.part, item.message.text) for item in seen.items if item.new]


@pytest.mark.parametrize(("api", "reply"), [("chat", says), ("responses", responses.says)])
async def test_it_shows_what_is_new_and_where_the_tokens_went(engine, endpoint, home, api, reply):
    configure(home, f'[model]\napi = "{api}"')
    endpoint.play(reply("", ("calculate", {"expression": "6*7"})), reply("42", usage=(1500, 1)))
    chat = await asked(engine, "Six sevens?")
    first, second = seen_at(chat, 1), seen_at(chat, 2)
    assert [item.message.role for item in first.items] == ["system", "tools", "user"]
    assert "calculate" in first.items[1].message.preview
    assert first.estimated and new(first) == []
    assert new(second) == [("chat", 'calculate({"expression":"6*7"})'), ("results", "42")]
    assert (second.total, second.estimated) == (1500, False)
    assert [part for part, tokens in second.shares.items() if not tokens] == ["examples"]
    # A text has one count: in every step that sends it, and in the list of steps.
    assert [each.tokens for each in second.items[:3]] == [each.tokens for each in first.items]
    assert second.items[-1].tokens == tokens_in("42")
    assert describe_changes(second, chat.history.steps[1]).endswith(
        "since step 1. Nothing was trimmed."
    )


async def test_the_action_protocols_tools_examples_and_results_are_told_apart(
    engine, endpoint, home
):
    configure(home, '[model]\nprotocol = "json"')
    endpoint.play('{"action": "calculate", "action_input": {"expression": "6*7"}}', "42")
    seen = seen_at(await asked(engine, "Six sevens?"), 2)
    sent = endpoint.requests[-1]["messages"]
    system, tools, *rest = (item.message.text for item in seen.items)
    assert [system + tools, *rest] == [each["content"] for each in sent]
    first, second, *examples, question, call, result = (item.part for item in seen.items)
    assert (first, second, set(examples)) == ("instructions", "tools", {"examples"})
    assert (question, call, result) == ("chat", "chat", "results")
    assert seen.shares["instructions"] == seen.items[0].tokens
    assert seen.shares["tools"] > 100


@pytest.mark.parametrize("protocol", ["native", "json"])
@pytest.mark.parametrize(("api", "reply"), [("chat", says), ("responses", responses.says)])
async def test_the_stored_bodies_are_the_bytes_that_crossed_the_wire(
    engine, endpoint, home, api, reply, protocol
):
    configure(home, f'[model]\napi = "{api}"\nprotocol = "{protocol}"')
    action = reply('{"action": "tick", "action_input": {}}')
    endpoint.play(action if protocol == "json" else reply("", ("tick", {})), reply("好了。"))
    chat = await asked(engine, "数一下\r\n")
    attempts = [step.attempts[0] for step in chat.history.steps]
    assert [(a.requested.api, a.requested.protocol) for a in attempts] == [(api, protocol)] * 2
    assert [chat.body(each.requested.request) for each in attempts] == endpoint.bodies
    assert [chat.body(each.ended.response) for each in attempts] == endpoint.sent
    assert seen_at(chat, 2).items[-1].part == "results"


async def test_it_shows_what_was_sent_and_not_what_would_be_sent_now(engine, endpoint):
    chat = engine.new_chat()
    chat.configure(instructions="Be terse.")
    await chat.send("Hello")
    chat.configure(instructions="Be wordy.")
    assert seen_at(chat, 1).items[0].message.text.endswith("Be terse.")


async def test_a_paged_result_is_marked_as_cut(engine, endpoint):
    endpoint.play(calls("produce", size=50_000))
    chat = await asked(engine)
    assert [item.part for item in seen_at(chat, 2).items if item.cut] == ["results"]
    assert "Nothing was trimmed" not in describe_changes(seen_at(chat, 2), chat.history.steps[1])


async def test_after_a_summary_it_shows_what_was_forgotten(engine, endpoint):
    endpoint.play("Noted.", "Fine.", "They have a cat.")
    chat = await asked(engine, "My cat is Momo.")
    await chat.send("She is grey.")
    await chat.summarise()
    await chat.send("Her name?")
    seen, step = seen_at(chat, 4), chat.history.steps[3]
    assert ["They have a cat." in item.message.text for item in seen.items if item.summary] == [
        True
    ]
    assert "My cat is Momo." in [each.text for each in seen.gone]
    assert omitted_lines(chat.history, step) == [
        "› My cat is Momo.",
        "1 Noted.",
        "› She is grey.",
        "2 Fine.",
    ]


KEYS = "messages input tools role content type tool_calls function name text output summary"
WORDS = st.sampled_from([*KEYS.split(), "function_call", "function_call_output", "reasoning"])
ANY = st.recursive(
    st.none() | st.integers(0, 3) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)


@given(st.lists(ANY, max_size=3), ANY)
def test_an_imported_body_of_any_shape_is_read_whole(messages, tools):
    read, offered = read_request(json.dumps({"messages": messages, "tools": tools}).encode())
    assert len(read) == len(messages)
    assert all(isinstance(readable_text(each), str) for each in [*read, *filter(None, [offered])])


def test_a_stream_folds_into_its_events_and_other_bytes_stay_text():
    assert parse_body(b': hi\r\n\r\ndata: {"a":1}\r\n\r\ndata: [DONE]\n\n') == [{"a": 1}, "[DONE]"]
    assert parse_body(b"<h1>502</h1>\xff") == "<h1>502</h1>\ufffd"
    assert parse_body(b"[" * 100_000) == "[" * 100_000
