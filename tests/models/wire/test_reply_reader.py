"""Replies as endpoints really send them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import json as strict_json

from stepglass.models.compat.failures import RequestFailure
from stepglass.models.messages import ModelError, Usage
from stepglass.models.wire import partial_reply, reply_reader
from support import responses
from support.endpoint import DONE, Raw, event, says

END = event(finish="stop") + DONE
A, B = '{"city":"Oslo"}', '{"city":"Rome"}'


def data(document):
    return f"data: {json.dumps(document)}\n\n".encode()


def piece(arguments=None, name=None, **call):
    return event({"tool_calls": [{**call, "function": {"name": name, "arguments": arguments}}]})


def text(*parts):
    return b"".join(data({"choices": [{"delta": {"content": part}}]}) for part in parts)


CALLS = {
    "one index for all": ([piece(A, "f", id="a", index=0), piece(B, "f", id="b", index=0)], [A, B]),
    "no index": ([piece(A[:5], "f", id="a"), piece(A[5:]), piece(B, "f", id="b")], [A, B]),
    "no index or id": ([piece(A, "f"), piece(B, "f")], [A, B]),
    "one id for all": ([piece(A, "f", id="0", index=0), piece(A, "f", id="0", index=1)], [A, A]),
    "interleaved": (
        [piece("", "f", index=0), piece("", "f", index=1), piece(B, index=1), piece(A, index=0)],
        [A, B],
    ),
    "empty id and name": ([piece(A[:5], "f", id="a"), piece(A[5:], "", id="")], [A]),
    "repeated id and name": ([piece(A[:5], "f", id="a"), piece(A[5:], "f", id="a")], [A]),
    "a new id for each piece": ([piece(A[:5], "f", id="a"), piece(A[5:], id="b")], [A]),
    "a new index for each piece": ([piece(A[:5], "f", index=0), piece(A[5:], "f", index=1)], [A]),
    "the name comes late": ([piece("", id="a", index=0), piece(A, "f", index=0)], [A]),
    "an object": ([piece({"city": "Oslo"}, "f", id="a")], [A]),
    "an object twice": ([piece({"city": "Oslo"}, "f", id="a")] * 2, [A]),
    "cumulative": ([piece(A[:3], "f"), piece(A[:9]), piece(A)], [A]),
    "all again at the end": ([piece(A[:3], "f", id="a"), piece(A[3:]), piece(A, "f", id="a")], [A]),
    "a placeholder first": ([piece("{}", "f", id="a"), piece(A)], [A]),
    "nested, not cumulative": (
        [piece('{"a":', "f"), piece('{"a":1}'), piece("}")],
        ['{"a":{"a":1}}'],
    ),
    "no arguments": ([piece(None, "f", id="a"), piece("null", "f", id="b")], ["", "null"]),
    "legacy": (
        [event({"function_call": {"name": "f"}}), event({"function_call": {"arguments": A}})],
        [A],
    ),
}


@pytest.mark.parametrize("case", CALLS)
async def test_pieces_are_joined_into_the_calls_that_were_meant(case, ask, endpoint):
    pieces, expected = CALLS[case]
    endpoint.play(Raw([*pieces, END]))
    calls = [(call.name, call.raw, call.cut_off) for call in (await ask()).calls]
    assert calls == [("f", raw, False) for raw in expected]


@pytest.mark.parametrize(
    ("raw", "finish", "cut_off"),
    [
        (A[:-3], "tool_calls", True),
        (A[:-1], "stop", True),
        (A[:-1], None, True),
        ("", "length", True),
        ("Osl", "length", True),
        (A, "length", False),
        (A, None, False),
    ],
)
async def test_content_decides_whether_a_call_was_cut_off(raw, finish, cut_off, ask, endpoint):
    endpoint.play(Raw([piece(B, "f", id="a"), piece(raw, "f", id="b"), event(finish=finish), DONE]))
    assert [call.cut_off for call in (await ask()).calls] == [False, cut_off]


@pytest.mark.parametrize(
    "body",
    [
        event({"reasoning_content": "Hm."}) + text("Yes."),
        event({"reasoning": "Hm.", "reasoning_content": "Hm."}) + text("Yes."),
        event({"reasoning_details": [{"type": "reasoning.text", "text": "Hm."}]}) + text("Yes."),
        text([{"type": "thinking", "thinking": "Hm."}], [{"type": "text", "text": "Yes."}]),
        text(*"\n<think>Hm.</think>\n\nYes."),
        text(*"◁think▷Hm.◁/think▷Yes."),
        text("<thought>Hm.</th", "ought>Yes."),
        event({"reasoning_content": "Hm."}) + text("<think>Hm.</think>Yes."),
    ],
)
async def test_reasoning_streams_once_on_its_own_channel(body, ask, endpoint, observer):
    endpoint.play(Raw(body + END))
    reply = await ask()
    assert (reply.reasoning, reply.text) == ("Hm.", "Yes.")
    assert observer.shown == {"reasoning": "Hm.", "text": "Yes."}


async def test_reasoning_without_its_opening_tag_is_not_the_answer(ask, endpoint):
    endpoint.play(Raw(text("Hm.\n</th", "ink>\n\nYes.") + END))
    reply = await ask()
    assert (reply.reasoning, reply.text) == ("Hm.", "Yes.")


@pytest.mark.parametrize(
    "answer",
    [
        "Write `</think>` to close it.",
        "The tag </think> ends it.",
        "Use <think>this</think> form.",
        "<thin",
        "```\n<tool_call>\n{}\n</tool_call>\n```",
        "Some models write a <tool_call> tag.",
        '{"name": "Ada", "arguments": 3}',
        "a\u2028b\x85c",
    ],
)
async def test_an_answer_that_only_mentions_markup_is_left_alone(answer, ask, endpoint):
    endpoint.play(answer)
    reply = await ask()
    assert (reply.text, reply.reasoning, reply.problem) == (answer, "", "")


@pytest.mark.parametrize(
    "markup",
    [
        'Sure.\n<tool_call>\n{"name": "get_weather"}\n</tool_call>',
        "<tool_call>get_weather<arg_key>city</arg_key></tool_call>",
        '<function=get_weather>{"city": "Oslo"}</function>',
        '[TOOL_CALLS]get_weather{"city": "Oslo"}',
        "<｜tool▁calls▁begin｜>function",
        "<|tool_calls_section_begin|>",
        '<minimax:tool_call><invoke name="get_weather">',
        '{"name": "get_weather", "parameters": {"city": "Oslo"}}',
    ],
)
async def test_a_call_written_as_text_is_a_problem_and_no_call(markup, ask, endpoint):
    endpoint.play(markup)
    reply = await ask()
    assert (reply.text, reply.calls, reply.problem) == (markup, (), "markup")


WHOLE = {"choices": [{"message": {"content": "你好"}}]}
RECAP = {"choices": [{"finish_reason": "stop", "message": {"content": "你好"}}]}
BODIES = {
    "one document": json.dumps(WHOLE, indent=2),
    "after keep-alives": "\n \n: waiting\n\n" + json.dumps(WHOLE, indent=2),
    "with a BOM": "\ufeff" + json.dumps(WHOLE),
    "wrapped": json.dumps({"success": True, "data": WHOLE}),
    "no [DONE]": text("你", "好") + event(finish="stop"),
    "CRLF and comments": (b": hi\n\nid: 1\n" + text("你好") + END).replace(b"\n", b"\r\n"),
    "no blank lines or spaces": (text("你", "好") + END)
    .replace(b"\n\n", b"\n")
    .replace(b": ", b":"),
    "data over two lines": text("你好").replace(b'"delta"', b'\ndata: "delta"') + END,
    "pings": b'data: ping\n\nevent: ping\ndata: {"type": "ping"}\n\n' + text("你好") + END,
    "a document a line": (text("你", "好") + event(finish="stop")).replace(b"data: ", b""),
    "Ollama's own": '{"message":{"content":"你"},"done":false}\n'
    '{"message":{"content":"好"},"done":true}',
    "a recap at the end": text("你", "好") + data(RECAP | {"base_resp": {"status_code": 0}}),
    "a null error": data(WHOLE | {"error": None}) + DONE,
    "the other format": responses.says("你好").body,
}


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("case", BODIES)
async def test_the_body_decides_how_it_is_read(case, api, ask, endpoint, observer):
    endpoint.play(Raw(BODIES[case], content_type="text/html"))
    assert (await ask(api=api)).text == observer.shown["text"] == "你好"


async def test_the_last_usage_report_is_used_wherever_it_appears(ask, endpoint):
    last = {"prompt_tokens": 9, "completion_tokens": 5, "prompt_cache_hit_tokens": 4}
    last["completion_tokens_details"] = {"reasoning_tokens": 2}
    nulls = data({"choices": [], "usage": {"prompt_tokens": None}})
    first = event({"content": "Hi"}, usage=(9, 1))
    endpoint.play(Raw([first, data({"choices": [], "x_groq": {"usage": last}}), nulls, END]))
    assert (await ask()).usage == Usage(9, 5, 4, 2)


async def test_halves_of_a_character_are_joined_or_replaced(ask, endpoint, observer):
    endpoint.play(Raw(text("a\ud83d", "\ude00", "b\udc00") + END))
    assert (await ask()).text == observer.shown["text"] == "a😀b\ufffd"


async def test_an_empty_reply_is_a_problem_that_keeps_its_usage(ask, endpoint):
    endpoint.play(says(" \n", usage=(7, 1)))
    reply = await ask()
    assert (reply.problem, reply.text, reply.usage.input) == ("empty", "", 7)


@pytest.mark.parametrize(
    "body",
    [
        text("The answer is"),
        text("The answer is")[:-9],
        text("The") + b'data: {"choices": [{"del\n\n' + text("is") + END,
        json.dumps(WHOLE)[:-4],
        responses.says("The answer is").body.rpartition(b"event: response.completed")[0],
    ],
)
async def test_a_reply_that_breaks_off_is_asked_for_again(body, ask, endpoint, observer):
    endpoint.play(Raw(body), "Whole.")
    assert (await ask()).text == "Whole."
    assert [fault.kind for fault, _, _ in observer.failures] == ["dropped"]


@pytest.mark.parametrize(
    ("module", "limit", "chunk"),
    [(reply_reader, "MAX_BYTES", b"x" * 9000), (partial_reply, "MAX_CHARACTERS", text("x" * 9000))],
    ids=["bytes", "characters"],
)
async def test_an_endless_reply_is_cut_off(module, limit, chunk, ask, endpoint, monkeypatch):
    monkeypatch.setattr(module, limit, 100_000)
    endpoint.play(Raw(iter(lambda: chunk, None)))
    with pytest.raises(ModelError, match="too large"):
        await ask()
    assert len(endpoint.bodies) == 1


SAMPLES = [
    says("Hi", ("f", {}), reasoning="Hm", usage=(1, 2)).body,
    responses.says("Hi", ("f", {}), reasoning="Hm", usage=(1, 2)).body,
    event({"reasoning_details": [{"text": "a", "index": 0}], "extra_content": {"a": 1}}) * 2 + END,
]
ODDITIES = [None, 0, 1.5, True, "", "x", "\ud800", [], [None], [[1]], {}, {"text": {}}, 10**30]


@settings(max_examples=600)
@given(st.sampled_from(SAMPLES), st.randoms(use_true_random=True))
def test_a_document_of_any_shape_gives_a_storable_reply_or_a_failure(body, random):
    def spoil(value):
        if random.random() < 0.06:
            return random.choice(ODDITIES)
        if isinstance(value, dict):
            return {key: spoil(each) for key, each in value.items()}
        return [spoil(each) for each in value] if isinstance(value, list) else value

    reader = reply_reader.ReplyReader(lambda channel, text: text.encode())
    try:
        for line in body.splitlines():
            if line.startswith(b"data: {"):
                reader.feed(data(spoil(json.loads(line[5:]))))
        reply = reader.finish((), "model")
    except RequestFailure as failure:
        assert failure.detail.encode() or failure.kind in ("dropped", "address", "server")
    else:
        assert strict_json.decode(strict_json.encode(reply), type=type(reply)) == reply
