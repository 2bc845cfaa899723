"""What follows each kind of refusal. A kind's first wording is reported; others imitate theirs."""

import io
import json
import random
import threading

import pytest
from PIL import Image as Pillow

from stepglass.base.records import Image
from stepglass.models.http.pool import EndpointPool
from stepglass.models.messages import Message, ModelError, ToolCall, ToolSpec
from support import responses
from support.endpoint import Raw, event, refuses, says
from support.model_requests import WEATHER, prompt

CALL = ToolCall("abcdefgh1", "get_weather", {"city": "Oslo"})
STEP = (
    Message("user", "Hi"),
    Message("assistant", calls=(CALL,)),
    Message("tool", "Rain", call=CALL),
)
IMAGE_REFUSALS = [
    refuses(400, "messages.content.type 参数非法，取值范围 ['text']", code="1210"),
    refuses(
        400,
        "InternalError.Algo.InvalidParameter: The provided messages input is invalid. "
        "The error info is [Unexpected item type in content.]",
    ),
    refuses(422, "Entrée non valide"),
]


def picture(data=b"png"):
    return Message("user", "Look", (Image("image/png", data),))


def refusing(text, refusal):
    return lambda request: refusal if text in json.dumps(request) else "Fine."


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", [])]


def changes(observer):
    return " ".join(change for _, _, change in observer.failures)


async def fault_of(asking):
    with pytest.raises(ModelError) as raised:
        await asking
    return raised.value.fault


# Waiting


@pytest.mark.parametrize("start", [b"", event({"role": "assistant", "content": "So"})])
async def test_silence_is_allowed_for_minutes_at_any_address_and_is_not_sent_twice(
    start, ask, endpoint, observer, monkeypatch
):
    from stepglass.models.http import attempt

    assert attempt.SILENCE_SECONDS >= 300
    monkeypatch.setattr(attempt, "SILENCE_SECONDS", 0.2)
    over = threading.Event()

    def silent():
        yield start
        over.wait()

    # The loopback server is the proxy, so the address is remote and nothing leaves this computer.
    remote = {"url": "http://models.invalid/v1", "proxy": endpoint.url.removesuffix("/v1")}
    endpoint.play(Raw(silent()))
    fault = await fault_of(ask(**remote))
    over.set()
    assert (fault.kind, len(observer.requests)) == ("timeout", 1)
    assert "0.2 seconds" in fault.message


# Images


@pytest.mark.parametrize("refusal", IMAGE_REFUSALS)
async def test_an_unexplained_refusal_is_tried_once_without_images(
    refusal, ask, endpoint, observer
):
    endpoint.otherwise = refusing("image_url", refusal)
    assert (await ask(prompt(picture()))).text == "Fine."
    assert len(endpoint.bodies) == 2
    assert "Leaving images out" in changes(observer)


@pytest.mark.parametrize("status", [500, 404, 403])
async def test_a_working_server_that_fails_on_an_image_is_asked_without_it(status, ask, endpoint):
    await ask()
    endpoint.otherwise = refusing("image_url", refuses(status, "No."))
    assert (await ask(prompt(picture()))).text == "Fine."


async def test_only_a_second_image_shows_that_a_model_takes_none(ask, endpoint, endpoints, profile):
    endpoint.otherwise = refusing("image_url", IMAGE_REFUSALS[0])
    for _ in range(2):
        await ask(prompt(picture()))
    assert endpoints.learned(profile) == []
    await ask(prompt(picture(b"other")))
    assert endpoints.learned(profile) == ["Leaving images out: the model cannot see them."]


async def test_a_model_that_has_taken_an_image_is_never_marked_as_blind(
    ask, endpoint, endpoints, profile
):
    await ask(prompt(picture()))
    endpoint.otherwise = refusing("image_url", IMAGE_REFUSALS[2])
    for data in (b"one", b"two"):
        await ask(prompt(picture(data)))
    assert endpoints.learned(profile) == []


@pytest.fixture(scope="module")
def photo():
    data = io.BytesIO()
    Pillow.frombytes("RGB", (400, 400), random.Random(0).randbytes(480_000)).save(data, "PNG")
    return data.getvalue()


@pytest.mark.parametrize(
    ("refusal", "max_bytes", "images"),
    [
        (Raw("<html><h1>413 Request Entity Too Large</h1></html>", 413), 400_000, 2),
        (refuses(413, "Request exceeds the maximum size", type="request_too_large"), 200_000, 1),
        (refuses(400, "Request payload size exceeds the limit: 20971520 bytes."), 9000, 0),
    ],
)
async def test_too_many_bytes_shrinks_images_then_leaves_them_out(
    refusal, max_bytes, images, photo, ask, endpoint, endpoints, profile
):
    endpoint.otherwise = lambda _: refusal if len(endpoint.bodies[-1]) > max_bytes else "Fine."
    assert (await ask(prompt(picture(photo), picture(photo)))).text == "Fine."
    assert endpoint.bodies[-1].count(b"data:image/jpeg") == images
    assert endpoints.learned(profile) == []


# Limits


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("Allocated quota exceeded, please increase your quota limit.", "insufficient_quota"),
        (
            "You exceeded your current quota, please check your plan and billing details. For "
            "details, see: https://help.example/model-studio/error-code#token-limit",
            "insufficient_quota",
        ),
        ("每分钟 token 配额已用完", "quota"),
        ("Resource has been exhausted (e.g. check quota).", 429),
        ("Token quota exhausted for this minute", ""),
        ("Slow down.", ""),
    ],
)
async def test_a_limit_by_the_minute_is_tried_for_a_minute(
    words, code, ask, endpoint, observer, speed_up
):
    endpoint.otherwise = refuses(429, words, code=code)
    assert (await fault_of(ask())).kind == "rate"
    waits = [wait * speed_up for _, wait, _ in observer.failures[:-1]]
    assert len(waits) == 4
    assert 60 <= sum(waits) < 70


@pytest.mark.parametrize(
    ("status", "words", "kind"),
    [
        (429, "You exceeded your current quota, please check your plan.", "billing"),
        (429, "Free allocated quota exceeded.", "billing"),
        (402, "This needs more credits. You can only afford 212.", "billing"),
        (429, "Quota exceeded for metric: free_tier, limit: 0, model: m. Retry in 2.5s.", "plan"),
        (403, "The model m is not available on your current plan.", "plan"),
        (429, "当前订阅套餐暂未开放该模型权限", "plan"),
        (429, "已达到 5 小时的使用上限。您的限额将在 2026-08-25 07:41:44 重置。", "cap"),
        (429, "Usage limit reached for 5 hour. Your limit will reset at 07:41:44", "cap"),
        (429, "Rate limit exceeded: free-models-per-day. Add 10 credits to unlock more.", "cap"),
        (429, "Rate limit reached on tokens per day (TPD). Please try again in 1h2m3.5s.", "cap"),
        (429, "今日调用次数已用完", "cap"),
        (429, "You have used up your plan's allowance. It renews on 2027-01-01.", "cap"),
        (403, "Project `p` does not have access to model `m`", "plan"),
        (451, "The content you provided is blocked.", "filtered"),
        (400, "Input exceeds the context window. Reduce the number of tools.", "context"),
        (429, "week allocated quota exceeded.", "cap"),
        (403, "You have reached your weekly usage limit.", "cap"),
        (429, "Too many requests. Try again in 3 hours.", "rate"),
        (
            404,
            "No endpoints available matching your guardrail restrictions and data policy. "
            "Configure: https://router.example/settings/privacy",
            "account",
        ),
        (403, "This model is blocked by your organization's settings.", "account"),
        (400, "Content Exists Risk", "filtered"),
        (400, "The prompt was flagged as violating our usage policy.", "filtered"),
        (400, "Names are case-sensitive.", "refused"),
    ],
)
async def test_what_no_short_wait_can_mend_is_sent_once(status, words, kind, ask, endpoint):
    endpoint.otherwise = refuses(status, words)
    fault = await fault_of(ask())
    assert (fault.kind, len(endpoint.bodies)) == (kind, 1)
    assert "Wait a little" not in fault.message
    assert "Check the address" not in fault.message


@pytest.mark.parametrize(("quota", "kind"), [("PerDay", "cap"), ("PerMinute", "rate")])
async def test_the_details_of_an_error_tell_a_days_quota_from_a_minutes(quota, kind, ask, endpoint):
    details = [{"violations": [{"quotaId": f"Requests{quota}"}]}, {"retryDelay": "0.001s"}]
    endpoint.otherwise = refuses(429, "You exceeded your current quota.", details=details)
    assert (await fault_of(ask())).kind == kind


@pytest.mark.parametrize(
    "words",
    [
        "This request requires more credits, or fewer max_tokens. You requested up to 65536 "
        "tokens, but can only afford 30104.",
        "Insufficient balance: it is enough for only 30,104 output tokens.",
    ],
)
async def test_a_reply_is_limited_to_what_the_credit_pays_for(
    words, ask, endpoint, endpoints, profile, observer
):
    too_long = refuses(402, words)
    endpoint.otherwise = lambda x: too_long if x.get("max_tokens", 65536) > 30104 else "Fine."
    assert (await ask()).text == "Fine."
    assert "27,093 tokens" in changes(observer)
    assert endpoints.learned(profile) == []


# What is learned


@pytest.mark.parametrize(
    "words",
    [
        "Unexpected role 'tool' after role 'user'",
        "A message with role tool is not allowed at this position",
        "Unknown tool in history",
        "Tool results are not accepted here",
    ],
)
async def test_a_refusal_that_only_mentions_tools_teaches_nothing_until_seen_twice(
    words, ask, endpoint, home, profile
):
    for learned in (0, 1):
        endpoint.play(refuses(400, words))
        await ask(prompt(*STEP))
        assert len(EndpointPool(home).learned(profile)) == learned


async def test_an_accepted_request_clears_a_doubt(ask, endpoint, endpoints, profile):
    for _ in range(2):
        endpoint.play(refuses(400, "Unexpected role 'tool' after role 'user'"))
        await ask(prompt(*STEP))
        await ask(prompt(*STEP))
    assert endpoints.learned(profile) == []


@pytest.mark.parametrize("refusal", [Raw("", 404), refuses(405, "Method Not Allowed")])
async def test_a_bare_404_tries_the_responses_format_once(refusal, ask, endpoint):
    endpoint.otherwise = lambda x: responses.says("Fine.") if "input" in x else refusal
    assert [(await ask()).text for _ in range(2)] == ["Fine."] * 2
    assert endpoint.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    assert (await fault_of(ask(api="chat"))).kind == "address"


async def test_a_temperature_is_sent_only_where_it_is_set(ask, endpoint):
    for settings in ({}, {"api": "responses"}, {"temperature": 0.2}, {"builtin": "small"}):
        await ask(**settings)
    assert [x.get("temperature") for x in endpoint.requests] == [None, None, 0.2, 0.2]


@pytest.mark.parametrize(
    "words",
    [
        "The reasoning content in the thinking mode must be passed back to the API.",
        "In thinking mode, previous reasoning must be passed back",
        "思考模式下必须回传思考内容",
        "An assistant turn lacks reasoning_content",
    ],
)
async def test_a_demand_for_reasoning_is_met_in_any_spelling(words, ask, endpoint):
    endpoint.otherwise = lambda x: "Fine." if "reasoning_content" in str(x) else refuses(400, words)
    assert (await ask(prompt(*STEP))).text == "Fine."


# The general way out

NEW_TOOL = ToolSpec("trains", "", {})
NO_REASON = refuses(400, "Bad request")


async def test_a_new_tool_is_left_out_after_an_unexplained_refusal(ask, endpoint, observer):
    endpoint.otherwise = refusing("trains", NO_REASON)
    await ask(temperature=1)
    assert (await ask(prompt(tools=(WEATHER, NEW_TOOL)), temperature=1)).text == "Fine."
    assert (offered(endpoint.requests[-1]), len(endpoint.bodies)) == (["get_weather"], 3)
    assert "trains" in changes(observer)


async def test_a_new_parameter_is_left_out_and_the_innocent_image_is_kept(ask, endpoint, observer):
    endpoint.otherwise = refusing('"temperature": 0.3', NO_REASON)
    await ask(temperature=1, max_reply_tokens=50)
    await ask(prompt(picture()), temperature=0.3, max_reply_tokens=50)
    last = endpoint.requests[-1]
    assert ("temperature" in last, last["max_tokens"], "image_url" in str(last)) == (
        False,
        50,
        True,
    )
    assert "Leaving out temperature=0.3" in changes(observer)


async def test_two_causes_are_left_out_together(ask, endpoint):
    endpoint.otherwise = lambda x: NO_REASON if "trains" in str(x) or "png" in str(x) else "Fine."
    asked = prompt(picture(), tools=(WEATHER, NEW_TOOL), added_tools=frozenset({"trains"}))
    assert (await ask(asked)).text == "Fine."


async def test_a_request_with_nothing_new_is_not_sent_again(ask, endpoint):
    await ask(temperature=1)
    endpoint.otherwise = NO_REASON
    assert (await fault_of(ask(temperature=1))).kind == "refused"
    assert len(endpoint.bodies) == 2


@pytest.mark.parametrize("text", ['"stream_options"', '"tools"'])
async def test_asking_again_doubts_what_every_request_holds(text, ask, endpoint):
    endpoint.otherwise = refusing(text, NO_REASON)
    await fault_of(ask())
    assert (await ask(prompt(after_refusal=True))).text == "Fine."


async def test_asking_again_doubts_native_results_if_none_was_ever_accepted(ask, endpoint):
    await ask()
    endpoint.otherwise = refusing("tool_call_id", NO_REASON)
    assert (await ask(prompt(*STEP, after_refusal=True))).text == "Fine."


# Offering tools


@pytest.mark.parametrize("name", ["12306-mcp__trains", "-x", "1.a"])
async def test_no_tool_name_is_sent_with_a_digit_first(name, ask, endpoint):
    endpoint.play(lambda request: says("", (offered(request)[0], {})))
    assert (await ask(prompt(tools=(ToolSpec(name, "", {}),)))).calls[0].name == name
    assert offered(endpoint.requests[0])[0][0].isalpha()


@pytest.mark.parametrize(
    "words",
    [
        "Invalid value at 'tools[0].function_declarations[1].parameters.properties[0].value"
        ".enum[0]' (TYPE_STRING), 0",
        "The tool's input schema could not be compiled",
    ],
)
async def test_numbers_in_an_enum_move_to_the_description(words, ask, endpoint):
    seat = {"anyOf": [{"type": "null"}, {"enum": [0, 1]}], "description": "The class."}
    endpoint.otherwise = refusing("[0, 1]", refuses(400, words))
    await ask(prompt(tools=(WEATHER, ToolSpec("book", "", {"properties": {"seat": seat}}))))
    assert endpoint.requests[-1]["tools"][1]["function"]["parameters"]["properties"] == {
        "seat": {"type": "integer", "description": "The class. One of: 0,1."}
    }


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("oneOf", "Invalid schema for function 'f': must not have 'oneOf' at the top level."),
        ("anyOf", "anyOf is not allowed at the root"),
    ],
)
async def test_alternatives_at_the_top_of_a_schema_are_merged(key, words, ask, endpoint):
    def branch(name):
        fields = {"by": {"const": name}, name: {"type": "string"}}
        return {"properties": fields, "required": ["by", name]}

    schema = {key: [branch("id"), {"$ref": "#/$defs/B"}], "$defs": {"B": branch("city")}}
    endpoint.otherwise = refusing(key, refuses(400, words))
    await ask(prompt(tools=(ToolSpec("f", "", schema),)))
    text = {"type": "string"}
    assert endpoint.requests[-1]["tools"][0]["function"]["parameters"] == {
        "type": "object",
        "properties": {"by": text | {"enum": ["id", "city"]}, "id": text, "city": text},
        "required": ["by"],
    }


@pytest.mark.parametrize(
    "words",
    ["tools[0].function_declarations[1]: bad value", "Invalid schema for function 'trains'"],
)
async def test_a_tool_that_is_refused_even_in_its_simple_form_is_left_out(words, ask, endpoint):
    endpoint.otherwise = refusing("trains", refuses(400, words))
    await ask(prompt(tools=(WEATHER, NEW_TOOL)))
    assert offered(endpoint.requests[-1]) == ["get_weather"]


@pytest.mark.parametrize(
    ("words", "count"),
    [
        (
            "Invalid 'tools': array too long. Expected an array with maximum length 128, but got "
            "an array with length 142 instead.",
            128,
        ),
        ("At most 128 function declarations can be specified.", 128),
        ("'tools' : maximum number of items is 128", 128),
        ("工具数量不能超过128个", 128),
        ("Too many tools", 71),
    ],
)
async def test_too_many_tools_are_cut_to_the_limit_and_the_built_in_ones_stay(
    words, count, ask, endpoint, observer
):
    added = tuple(ToolSpec(f"t{number}", "", {}) for number in range(141))
    endpoint.otherwise = lambda x: refuses(400, words) if len(x["tools"]) > 128 else "Fine."
    asked = prompt(tools=(*added, WEATHER), added_tools=frozenset(x.name for x in added))
    for _ in range(2):  # two steps of one run
        await ask(asked)
    names = offered(endpoint.requests[-1])
    assert (len(names), names[-1], len(endpoint.bodies)) == (count, "get_weather", 3)
    assert f"Leaving out these tools ({142 - count})" in changes(observer)
