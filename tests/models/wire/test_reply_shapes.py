"""What replies hold beside plain text and calls. Each kind comes in more than one shape."""

import base64
import json

import pytest

from stepglass.api.report import as_json, report_of
from stepglass.base.records import Image
from stepglass.inspection.totals import Totals
from stepglass.models.messages import Citation
from support.chats import asked, configure
from support.endpoint import DONE, Raw, event, refuses

END = event(finish="stop") + DONE
PNG = Image("image/png", b"\x89PNG\r\n\x1a\n picture")
ENCODED = base64.b64encode(PNG.data).decode()
DATA_URL = f"data:image/png;base64,{ENCODED}"
A, B = Citation("https://a.example/", "A"), Citation("https://b.example/", "B")


def whole(message, **beside):
    choice = {"message": message, "finish_reason": "stop"}
    return Raw(json.dumps({"choices": [choice], **beside}), content_type="application/json")


def in_pieces(text, size):
    pieces = (text[at : at + size] for at in range(0, len(text), size))
    return Raw(b"".join(event({"content": piece}) for piece in pieces) + END)


def call(index, arguments, name="", **fields):
    function = {"name": name, "arguments": arguments}
    return event({"tool_calls": [{"index": index, "function": function, **fields}]})


@pytest.mark.parametrize("key", ["id", "tool_call_id"])
async def test_a_signature_names_its_call_by_the_id_that_is_sent(key, engine, endpoint):
    details = [{"type": "reasoning.encrypted", key: id, "data": "x"} for id in ("theirs", "rs_1")]
    signed = event({"reasoning_details": details})

    def check(request):
        said = request["messages"][-2]
        ids = [each[key] for each in said["reasoning_details"]]
        agree = ids == [said["tool_calls"][0]["id"], "rs_1"]
        return "2." if agree else refuses(400, "Function call is missing a thought_signature")

    endpoint.play(Raw(signed + call(0, '{"expression": "1+1"}', "calculate", id="theirs") + END))
    endpoint.otherwise = check
    assert (await asked(engine)).history.answer == "2."
    assert len(endpoint.bodies) == 2


@pytest.mark.parametrize("fields", [{}, {"id": ""}, {"id": "a"}])
async def test_a_piece_for_a_whole_call_goes_to_the_open_one(fields, ask, endpoint):
    opened = call(0, '{"city": "Oslo"}', "get_weather", id="a") + call(1, "", "get_weather", id="b")
    endpoint.play(Raw(opened + call(0, '{"city": ', **fields) + call(0, '"Rome"}', **fields) + END))
    assert [each.raw for each in (await ask()).calls] == ['{"city": "Oslo"}', '{"city": "Rome"}']


@pytest.mark.parametrize("size", [1, 7, 500])
@pytest.mark.parametrize(
    "text",
    [
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes.",
        "<|start|>assistant<|channel|>analysis<|message|>Hm.<|end|>"
        "<|channel|>final<|message|>Yes.<|return|>",
        "<|channel>thought\nHm.<channel|>Yes.",
        "<|START_THINKING|>Hm.<|END_THINKING|><|START_RESPONSE|>Yes.<|END_RESPONSE|>",
    ],
)
async def test_analysis_is_reasoning_and_final_is_the_answer(text, size, ask, endpoint, observer):
    endpoint.play(in_pieces(text, size))
    reply = await ask()
    assert (reply.reasoning, reply.text, observer.shown["text"]) == ("Hm.", "Yes.", "Yes.")


async def test_channels_are_found_where_a_server_removed_their_tokens(ask, endpoint):
    endpoint.play("analysisHm.assistantfinalYes.")
    reply = await ask()
    assert (reply.reasoning, reply.text) == ("Hm.", "Yes.")


@pytest.mark.parametrize("size", [1, 500])
@pytest.mark.parametrize("start", ["", "It is "])
async def test_box_marks_are_removed(start, size, ask, endpoint, observer):
    endpoint.play(in_pieces(f"{start}<|begin_of_box|>42<|end_of_box|>.", size))
    assert (await ask()).text == observer.shown["text"] == f"{start}42."


@pytest.mark.parametrize(
    "text",
    [
        '```tool_code\nprint(default_api.get_weather(city="Oslo"))\n```',
        'I will look.\n```tool_call\nget_weather("Oslo")\n```',
        "get_weather<arg_key>city</arg_key><arg_value>Oslo</arg_value>",
        "Let me see. get_weather\n<arg_key>city</arg_key>\n<arg_value>Oslo</arg_value>",
        "<get_weather>\n<city>Oslo</city>\n</get_weather>",
        '<use_tool name="get_weather"><city>Oslo</city></use_tool>',
        "<action><name>get_weather</name></action>",
        '<|action_start|><|plugin|>\n{"name": "get_weather", "parameters": {}}',
        "<start_function_call>call:get_weather{city:Oslo}<end_function_call>",
        '[get_weather(city="Oslo")]',
        'Action: get_weather\nAction Input: {"city": "Oslo"}',
        '{"tool": "get_weather", "args": {"city": "Oslo"}}',
        '{"tool_calls": [{"function": {"name": "get_weather", "arguments": "{}"}}]}',
        '```json\n{"name": "get_weather", "arguments": {"city": "Oslo"}}\n```',
        "<|channel|>commentary to=functions.get_weather <|constrain|>json<|message|>{}<|call|>",
    ],
)
async def test_markup_of_any_make_round_an_offered_tool_is_a_written_call(text, ask, endpoint):
    endpoint.play(text)
    reply = await ask()
    assert (reply.problem, reply.calls) == ("markup", ())


@pytest.mark.parametrize(
    "text",
    [
        "I used <code>get_weather</code> for that.",
        "Usage: get_weather <city>",
        '{"tool": "get_weather", "purpose": "forecasts"}',
        'Call it so:\n```python\nget_weather(city="Oslo")\n```',
        '```tool_code\nother_tool(city="Oslo")\n```',
        "GLM writes `<|begin_of_box|>` first.",
        "A reply opens with <|channel|>analysis<|message|>, and ends with <|end|>.",
        "analysis of a <| b",
    ],
)
async def test_an_answer_about_tools_or_tokens_stays_as_it_is(text, ask, endpoint):
    endpoint.play(in_pieces(text, 3))
    reply = await ask()
    assert (reply.text, reply.problem) == (text, "")


def _annotations(*cited):
    return [{"type": "url_citation", "url": each.url, "title": each.title} for each in cited]


NESTED = [{"type": "url_citation", "url_citation": each} for each in _annotations(A, B, A)]
TEXT_PART = {"type": "output_text", "text": "So [1].", "annotations": _annotations(A, B)}


@pytest.mark.parametrize(
    "reply",
    [
        whole({"content": "So [1].", "annotations": NESTED}),
        Raw(event({"content": "So [1]."}) + event({"annotations": NESTED}) + END),
        whole({"content": "So [1]."}, citations=[A.url, B.url], search_results=_annotations(B, A)),
        whole(
            {"content": "So [1]."}, web_search=[{"link": x.url, "title": x.title} for x in (A, B)]
        ),
        Raw(json.dumps({"output": [{"type": "message", "content": [TEXT_PART]}]})),
    ],
)
async def test_sources_are_kept_in_the_order_of_their_numbers(reply, ask, endpoint):
    endpoint.play(reply)
    assert (await ask()).citations == (A, B)


async def test_a_source_that_is_no_web_address_keeps_its_number_and_gets_no_link(ask, endpoint):
    endpoint.play(whole({"content": "So [2]."}, citations=["file:///notes", A.url]))
    assert (await ask()).citations == (Citation("", "file:///notes"), Citation(A.url))


@pytest.mark.parametrize(
    "reply",
    [
        whole({"content": None, "images": [{"image_url": {"url": DATA_URL}}]}),
        Raw(event({"images": [{"type": "image_url", "image_url": {"url": DATA_URL}}]}) * 2 + END),
        whole({"content": [{"type": "image_url", "image_url": DATA_URL}]}),
        Raw(json.dumps({"output": [{"type": "image_generation_call", "result": ENCODED}]})),
    ],
)
async def test_a_reply_with_only_an_image_is_an_answer(reply, engine, endpoint):
    endpoint.play(reply)
    chat = await asked(engine)
    assert (chat.history.status, len(endpoint.bodies)) == ("answered", 1)
    assert [each.reply.images for each in chat.events() if hasattr(each, "reply")] == [(PNG,)]
    [step] = as_json(report_of(chat.id, chat.history))["steps"]
    assert step["images"] == ({"media_type": "image/png", "data": ENCODED},)
    await chat.send("Thanks.")
    assert "image was generated" in endpoint.requests[-1]["messages"][-2]["content"]


async def test_only_a_real_image_is_kept_and_a_link_is_not_fetched(ask, endpoint):
    link, svg = f"{endpoint.url}/a.png", base64.b64encode(b"<svg/>").decode()
    endpoint.play(whole({"images": [{"url": link}, f"data:image/png;base64,{svg}", "图", 3]}))
    reply = await ask()
    assert (reply.images, reply.citations) == ((), (Citation(link, "Generated image"),))


@pytest.mark.parametrize(
    "usage",
    [{"prompt_tokens": 35, "completion_tokens": 12}, {"input_tokens": 35, "output_tokens": 12}],
)
async def test_tokens_that_only_the_total_holds_count_in_budget_and_cost(
    usage, engine_with, endpoint, home
):
    configure(home, "[limits]\nmax_tokens = 3000\n[model]\ninput_price = 1\noutput_price = 2")
    message = {"tool_calls": [{"function": {"name": "get_current_time"}}]}
    endpoint.play(whole(message, usage=usage | {"total_tokens": 5035}))
    history, totals = (await asked(engine_with())).history, Totals()
    totals.count(history.steps[0])
    assert (history.status, history.steps[0].usage.output) == ("limit", 12)
    assert totals.cost["$"] == 35 + 5000 * 2
