"""Requests that strict endpoints accept, and that adapt to what one refuses."""

import json
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepglass.base.records import Image
from stepglass.config.settings import Profile
from stepglass.models.compat.dialect import Dialect
from stepglass.models.http.pool import EndpointPool
from stepglass.models.messages import Message, ModelError, ProviderData, ToolCall, ToolSpec
from stepglass.models.wire import request_body
from support import endpoint as chat
from support import responses
from support.endpoint import DONE, Raw, event, refuses, says
from support.model_requests import WEATHER, prompt

CALL = ToolCall("abcdefgh1", "get_weather", {"city": "Oslo"})
HI = Message("user", "Hi")
STEP = (HI, Message("assistant", calls=(CALL,)), Message("tool", "Rain", call=CALL))
PICTURE = Image("image/png", b"png")
USE_RESPONSES = (
    "Function tools are not supported in /v1/chat/completions. Please use /v1/responses."
)


def after(reply):
    """The history in which `reply`'s call has been answered."""
    call = replace(CALL, opaque=reply.calls[0].opaque)
    said = Message("assistant", reply.text, calls=(call,), opaque=reply.opaque)
    return prompt(HI, said, Message("tool", "Rain", call=call))


def refusing(text, message, status=400):
    """An endpoint that refuses while `text` is in the request."""
    return lambda request: refuses(status, message) if text in json.dumps(request) else "Fine."


async def test_the_slices_are_the_bytes_sent_and_a_longer_history_only_adds(
    ask, endpoint, observer
):
    await ask(prompt(HI))
    await ask(prompt(*STEP))
    short, long = (request.slices for request in observer.requests)
    assert endpoint.bodies == [b"".join(short), b"".join(long)]
    assert (long[:3], len(long)) == (short[:3], 6)
    assert long[2] is short[2]


async def test_nothing_null_or_empty_is_sent(ask, endpoint):
    await ask(prompt(tools=(), must_answer=True))
    assert endpoint.requests[0].keys() == {
        "model", "stream", "stream_options", "messages"
    }  # fmt: skip


async def test_the_profile_and_the_prompt_set_the_parameters(ask, endpoint):
    profile = {"tool_choice": "get_weather", "reasoning_effort": "low", "max_reply_tokens": 90}
    for options in ({}, {"first": False}, {"must_answer": True}):
        await ask(prompt(**options), temperature=0, **profile)
    await ask(prompt(plain=True, max_reply_tokens=5), **profile)
    first, later, last, plain = endpoint.requests
    assert first["tool_choice"] == {"type": "function", "function": {"name": "get_weather"}}
    assert (first["temperature"], first["reasoning_effort"], first["max_tokens"]) == (0, "low", 90)
    assert ("tool_choice" in later, last["tool_choice"]) == (False, "none")
    assert ("tools" in plain, plain["max_tokens"]) == (False, 5)


async def test_tool_names_are_mapped_to_the_allowed_alphabet_and_back(ask, endpoint):
    names = ["a.b", "a/b", "a_b", "天气", "时间", "x" * 70, "x" * 71, "1" * 64, "-a"]
    endpoint.play(lambda asked: says("", *((t["function"]["name"], {}) for t in asked["tools"])))
    reply = await ask(prompt(tools=tuple(ToolSpec(name, "", {}) for name in names)))
    assert [call.name for call in reply.calls] == names


async def test_a_results_images_follow_in_a_user_message(ask, endpoint):
    await ask(prompt(*STEP[:2], Message("tool", "A map", (PICTURE,), call=CALL)))
    *_, result, _, shown = endpoint.requests[0]["messages"]
    assert result["content"] == "A map"
    assert shown["content"][1]["image_url"]["url"] == "data:image/png;base64,cG5n"


async def test_opaque_fields_go_back_unchanged_and_only_to_their_model(ask, endpoint):
    signed = {"google": {"thought_signature": "c2ln"}}
    call = {"id": "x", "function": {"name": "get_weather"}, "extra_content": signed}
    fragments = [{"text": "H"}, {"text": "m"}, {"signature": "s"}]
    details = [event({"reasoning_details": [{"index": 0, **each}]}) for each in fragments]
    endpoint.play(Raw([*details, event({"reasoning_content": "", "tool_calls": [call]}), DONE]))
    history = after(await ask())
    await ask(history)
    await ask(history, model="other")
    await ask(history, url=endpoint.url + "/elsewhere")
    own, *others = (request["messages"][2] for request in endpoint.requests[1:])
    assert own["reasoning_content"] == ""
    assert own["reasoning_details"] == [{"index": 0, "text": "Hm", "signature": "s"}]
    assert own["tool_calls"][0]["extra_content"] == signed
    for other in others:
        assert other.keys() == {"role", "content", "tool_calls"}
        assert "extra_content" not in other["tool_calls"][0]


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("reasoning_content", "The `reasoning_content` in the thinking mode must be passed back."),
        ("reasoning_content", "thinking is enabled but reasoning_content is missing at index 2"),
        (
            "thought_signature",
            "Function call is missing a thought_signature in functionCall parts.",
        ),
    ],
)
async def test_another_models_history_gets_the_field_that_is_demanded(
    field, message, ask, endpoint
):
    endpoint.otherwise = lambda asked: "Fine." if field in str(asked) else refuses(400, message)
    assert (await ask(prompt(*STEP))).text == "Fine."
    assert len(endpoint.bodies) == 2


async def test_a_model_that_refuses_its_own_reasoning_stops_getting_it(ask, endpoint):
    endpoint.play(says("", ("get_weather", {}), reasoning="Hm"))
    history = after(await ask())
    endpoint.otherwise = refusing(
        "reasoning_content", "property 'reasoning_content' is unsupported"
    )
    assert [(await ask(history)).text for _ in range(2)] == ["Fine."] * 2
    assert len(endpoint.bodies) == 4


@pytest.mark.parametrize(
    ("text", "message", "status"),
    [
        ('"temperature"', "Unsupported value: 'temperature' does not support 0.2.", 400),
        ('"temperature"', "invalid temperature: only 1 is allowed for this model", 400),
        (
            '"max_tokens"',
            "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
            400,
        ),
        (
            '"max_tokens"',
            "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
            400,
        ),
        ('"max_tokens"', "maximum context length is 9000 tokens. You requested 9010 tokens", 400),
        ('"stream_options"', "body.stream_options: Extra inputs are not permitted", 422),
        ('"stream"', "This model does not support streaming.", 400),
        ('"tool_choice"', "Thinking mode does not support this tool_choice", 400),
        ('"reasoning_effort"', "Model grok-4 does not support parameter reasoningEffort.", 400),
        ('"system"', "'messages[0].role' does not support 'system' with this model.", 400),
        ('"system"', "Developer instruction is not enabled for models/gemma-3-27b-it", 400),
        ('"tools"', "registry.ollama.ai/library/gemma:2b does not support tools", 400),
        ('"tools"', "this model cannot use tools", 400),
        ('"tools"', "No endpoints found that support tool use.", 404),
        ('"tools"', "Tool calling is not supported for model: small", 405),
        ('"tools"', '"auto" tool choice requires --enable-auto-tool-choice to be set', 400),
        ('"tools"', "tools param requires --jinja flag", 500),
        ('"tools"', "Unsupported param: tools", 500),
        ('"tools"', "该模型不支持工具调用", 400),
        ("$ref", "Unknown name \"$ref\" at 'tools[0].function_declarations[0].parameters'", 400),
        ("image_url", "unknown variant `image_url`, expected `text`", 400),
        ("image_url", "Invalid content type. image_url is only supported by certain models.", 400),
        ("image_url", "image input is not supported - hint: you may need the mmproj", 500),
    ],
)
async def test_what_is_refused_is_adapted_shown_and_remembered(
    text, message, status, ask, endpoint, observer, home
):
    schema = {"properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": {"type": "integer"}}}
    asked = prompt(Message("user", "Hi", (PICTURE,)), tools=(WEATHER, ToolSpec("f", "", schema)))
    settings = {"max_reply_tokens": 9000, "reasoning_effort": "low", "tool_choice": "get_weather"}
    settings["temperature"] = 0.2
    endpoint.otherwise = refusing(text, message, status)
    assert (await ask(asked, **settings)).text == "Fine."
    [(fault, retry_in, change)] = observer.failures
    assert (fault.kind, retry_in) == ("parameter", 0)
    assert message in fault.message

    restarted, profile = EndpointPool(home), Profile(url=endpoint.url, model="scripted", **settings)
    assert restarted.learned(profile) == [change]
    assert restarted.learned(Profile(url=endpoint.url, model="other")) == []
    await restarted.model(profile, "").ask(asked, observer)
    await restarted.close()
    assert len(observer.failures) == 1
    restarted.forget(profile)
    assert EndpointPool(home).learned(profile) == []


@pytest.mark.parametrize(
    "script",
    [
        [refuses(400, "temperature is not supported"), refuses(401, "Invalid API key")],
        [refuses(502, "unexpected end of stream while sending tools"), "Fine."],
        [refuses(400, "You uploaded an unsupported image. It must be below 20 MB."), "Fine."],
    ],
    ids=["it did not help", "a passing fault", "one bad image"],
)
async def test_nothing_is_learned_by_accident(script, ask, endpoint, endpoints):
    endpoint.play(*script)
    with suppress(ModelError):
        await ask(prompt(Message("user", "Hi", (PICTURE,))), temperature=0.2)
    assert len(endpoint.bodies) == 2
    assert endpoints.learned(Profile(url=endpoint.url, model="scripted")) == []


async def test_a_broken_endpoints_file_costs_one_refusal(home, endpoint, observer):
    (home.root / "endpoints.json").write_bytes(b"\xff{")
    endpoint.otherwise = refusing("temperature", "temperature is not supported")
    endpoints = EndpointPool(home)
    reply = await endpoints.model(Profile(url=endpoint.url, temperature=1), "").ask(
        prompt(), observer
    )
    await endpoints.close()
    assert (reply.text, len(observer.failures)) == ("Fine.", 1)


async def test_adaptations_do_not_count_as_retries(ask, endpoint):
    busy, names = refuses(503, "Busy"), ("temperature", "stream_options")
    endpoint.play(busy, *(refuses(400, f"Unknown parameter: {name}") for name in names), busy)
    assert (await ask(temperature=1)).text == "Done."


async def test_a_refusal_moves_a_model_to_the_responses_format(ask, endpoint):
    call = responses.says("", ("get_weather", {"city": "Oslo"}), reasoning="Hm")
    endpoint.play(refuses(400, USE_RESPONSES), call, responses.says("Rain."))
    assert (await ask(after(await ask()))).text == "Rain."
    assert endpoint.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    assert [responses.objection(request) for request in endpoint.requests[1:]] == [None, None]
    assert endpoint.requests[2]["input"][2]["encrypted_content"] == "sealed"


async def test_a_gateway_without_the_responses_format_gets_the_json_protocol(
    ask, endpoint, observer
):
    action = '{"action": "get_weather", "action_input": {"city": "Oslo"}}'
    endpoint.play(refuses(400, USE_RESPONSES), Raw("Not Found", 404), action)
    assert [call.name for call in (await ask()).calls] == ["get_weather"]
    assert (observer.requests[-1].api, observer.requests[-1].protocol) == ("chat", "json")
    assert observer.shown["text"] == ""


async def test_a_format_and_protocol_that_the_person_set_are_kept(ask, endpoint):
    endpoint.play(refuses(400, USE_RESPONSES))
    with pytest.raises(ModelError, match="protocol and API to auto"):
        await ask(api="chat", protocol="native")
    assert len(endpoint.bodies) == 1


async def test_only_a_built_in_model_gets_the_action_schema(ask, endpoint):
    await ask(protocol="json")
    await ask(protocol="json", builtin="small")
    await ask(prompt(plain=True), protocol="json", builtin="small")
    assert ["response_format" in request for request in endpoint.requests] == [False, True, False]


@st.composite
def histories(draw):
    """With the holes that stops and trimming leave, and steps by several models."""
    texts = st.sampled_from(["", " ", "text", "文\ud800"])
    images = st.sampled_from([(), (PICTURE,)])
    sealed = [{"type": "reasoning", "summary": [], "encrypted_content": "x"}]
    opaques = st.sampled_from(
        [
            None,
            ProviderData("m chat", {"reasoning": "x"}),
            ProviderData("m responses", {"reasoning": sealed}),
        ]
    )
    messages = []
    for step in range(draw(st.integers(0, 6))):
        if draw(st.booleans()):
            messages.append(Message("user", draw(texts), draw(images)))
        names = draw(st.lists(st.sampled_from(["f", "a.b", "", "天气"]), max_size=3))
        calls = tuple(ToolCall(f"call{step}000{n}", name, {}) for n, name in enumerate(names))
        if draw(st.integers(0, 4)):
            messages.append(Message("assistant", draw(texts), calls=calls, opaque=draw(opaques)))
        answered = draw(st.permutations(calls))[draw(st.integers(0, 1)) :]
        messages += [Message("tool", draw(texts), draw(images), call=call) for call in answered]
    return prompt(*messages)


QUIRKS = ["no_system", "no_images", "alternate", "needs_reasoning", "needs_signature"]


@given(histories(), st.frozensets(st.sampled_from(QUIRKS)))
def test_any_history_makes_a_request_that_strict_endpoints_accept(asked, quirks):
    for api, objection in (("chat", chat.objection), ("responses", responses.objection)):
        dialect = Dialect(api, quirks=quirks)
        head = request_body.parameters(asked, Profile(model="m"), dialect, None)
        body = b"".join(request_body.slices(head, asked.messages, dialect, "m"))
        assert objection(json.loads(body.decode())) is None
