"""No refusal leaves a chat dead."""

import json

import pytest

from stepglass.api.report import report_of
from stepglass.base.records import Image
from stepglass.log.events import Attachment
from stepglass.log.history import History
from stepglass.models.compat import recovery
from stepglass.tools.functions import tool
from support.chats import asked, configure
from support.endpoint import DONE, Raw, calls, event, refuses

FILTERS = [
    refuses(400, "Content Exists Risk"),
    refuses(400, "Input data may contain inappropriate content.", code="data_inspection_failed"),
    Raw(event(finish="content_filter") + DONE),
]


@tool(kind="read")
def news() -> str:
    """Read the news."""
    return "A forbidden word."


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr(recovery, "BACKOFF_SECONDS", 0)


def refusing(text, refusal):
    return lambda request: refusal if text in json.dumps(request) else "Fine."


@pytest.mark.parametrize("refusal", FILTERS)
@pytest.mark.parametrize("go_on", [lambda chat: chat.resume(), lambda chat: chat.send("And?")])
async def test_a_chat_goes_on_without_a_result_that_a_filter_refused(
    refusal, go_on, engine_with, endpoint
):
    endpoint.play(calls("news"))
    endpoint.otherwise = refusing("forbidden", refusal)
    chat = await asked(engine_with(news))
    assert (chat.history.status, len(endpoint.bodies)) == ("failed", 2)
    assert "content filter" in chat.history.error
    assert "the result of news" in chat.history.error
    await go_on(chat)
    assert chat.history.answer == "Fine."
    [call] = History.of(chat.events()).calls.values()
    assert (call.result, call.withheld) == ("A forbidden word.", True)


async def test_another_model_is_sent_the_result_again(engine_with, endpoint, home):
    configure(home, f'[profiles.b]\nurl = "{endpoint.url}"\nmodel = "other"')
    endpoint.play(calls("news"), FILTERS[0])
    chat = await asked(engine_with(news))
    chat.configure(profile="b")
    await chat.resume()
    assert b"forbidden" in endpoint.bodies[-1]


async def test_a_refused_message_is_left_out_once_another_follows(engine, endpoint):
    endpoint.otherwise = refusing("forbidden", FILTERS[0])
    chat = await asked(engine, "Say a forbidden word.")
    await chat.resume()
    assert "reworded" in chat.history.error
    await chat.send("Say another.")
    assert chat.history.answer == "Fine."


async def test_a_chat_goes_on_without_a_refused_attachment(engine, endpoint):
    endpoint.otherwise = refusing("forbidden", FILTERS[0])
    chat = await asked(engine, "Read it.", attachments=[Attachment("a", "a.txt", "forbidden")])
    assert "a.txt" in chat.history.error
    await chat.resume()
    assert (chat.history.answer, b"Read it." in endpoint.bodies[-1]) == ("Fine.", True)


async def test_an_older_result_is_doubted_at_the_third_refusal(engine_with, endpoint):
    endpoint.play(calls("news"), "Read.")
    endpoint.otherwise = refusing("forbidden", FILTERS[0])
    chat = await asked(engine_with(news))
    for text in ("One", "Two", "Three", "Four"):
        await chat.send(text)
    assert chat.history.answer == "Fine."


async def test_a_refusal_in_unknown_words_gets_the_offer_the_second_time(engine_with, endpoint):
    endpoint.play(calls("news"))
    endpoint.otherwise = refusing("forbidden", refuses(400, "Verboten"))
    chat = await asked(engine_with(news))
    assert not chat.history.offers_to_withhold
    await chat.resume()
    assert chat.history.offers_to_withhold
    await chat.resume()
    assert chat.history.answer == "Fine."


async def test_a_picture_does_not_end_a_chat_with_a_text_only_model(engine, endpoint):
    endpoint.otherwise = refusing("image_url", refuses(400, "messages.content.type 参数非法"))
    picture = Attachment("a", "a.png", image=Image("image/png", b"png"))
    chat = await asked(engine, "Look.", attachments=[picture])
    await chat.send("And now?")
    assert chat.history.answer == "Fine."
    assert "Leaving images out" in report_of(chat.id, chat.history).steps[0].changes[0]


async def test_too_many_bytes_of_text_shorten_this_run_and_teach_no_window(engine, endpoint):
    too_large = Raw("Request Entity Too Large", 413)
    endpoint.otherwise = lambda _: too_large if len(endpoint.bodies[-1]) > 30_000 else "Fine."
    chat = await asked(engine, "word " * 8000)
    assert chat.history.answer == "Fine."
    endpoint.otherwise = "Fine."
    await chat.send("other " * 12_000)
    assert endpoint.bodies[-1].count(b"other ") >= 12_000
    assert {step.request.sizing.window for step in chat.history.steps} == {64_000}


@pytest.mark.parametrize(
    "refusal",
    [
        refuses(502, "Upstream error"),
        refuses(404, "No route can serve this input"),
        refuses(403, "Forbidden"),
        refuses(403, "Your current plan does not include vision models."),
        refuses(400, "Unsupported model for this content type"),
        Raw('data: {"error": {"message": "Internal error"}}\n\n'),
    ],
)
async def test_asking_again_leaves_out_a_picture_whatever_the_error_blames(
    refusal, engine, endpoint, no_backoff
):
    endpoint.otherwise = refusing("image_url", refusal)
    picture = Attachment("a", "a.png", image=Image("image/png", b"png"))
    chat = await asked(engine, "Look.", attachments=[picture])
    assert chat.history.status == "failed"
    await chat.resume()
    assert chat.history.answer == "Fine."
    assert engine.endpoints.learned(chat.profile) == []


async def test_asking_again_leaves_out_a_tool_that_crashes_the_server(
    engine_with, endpoint, no_backoff
):
    endpoint.otherwise = refusing("Read the news", refuses(500, "Failed to convert"))
    chat = await asked(engine_with(news))
    await chat.resume()
    assert (chat.history.answer, b"get_weather" in endpoint.bodies[-1]) == ("Fine.", True)


@pytest.mark.parametrize(
    ("refusal", "is_withheld"),
    [
        (Raw("<html><h1>403 Forbidden</h1></html>", 403), True),
        (refuses(451, "Unavailable For Legal Reasons"), True),
        (refuses(406, "Not Acceptable"), True),
        (refuses(403, "Country, region, or territory not supported"), False),
        (refuses(403, "Forbidden"), False),
        (refuses(503, "Down"), False),
    ],
)
async def test_a_firewall_costs_a_result_but_an_outage_does_not(
    refusal, is_withheld, engine_with, endpoint, no_backoff
):
    endpoint.play(calls("news"))
    endpoint.otherwise = refusing("forbidden", refusal)
    chat = await asked(engine_with(news))
    for _ in range(2):
        await chat.resume()
    assert [call.withheld for call in chat.history.calls.values()] == [is_withheld]
    assert (chat.history.answer == "Fine.") == is_withheld


async def test_a_first_message_that_is_refused_in_unknown_words_is_left_out(engine, endpoint):
    endpoint.otherwise = refusing("forbidden", refuses(400, "Verboten"))
    chat = await asked(engine, "Say a forbidden word.")
    for text in ("Two", "Three", "Four"):
        await chat.send(text)
    assert chat.history.answer == "Fine."


@pytest.mark.parametrize("reply", ["A forbidden word.", calls("calculate", expression="forbidden")])
async def test_a_chat_goes_on_without_a_reply_that_a_filter_refuses(reply, engine, endpoint):
    endpoint.play(reply)
    endpoint.otherwise = refusing("forbidden", FILTERS[0])
    chat = await asked(engine)
    while "last reply" not in chat.history.error and len(endpoint.bodies) < 5:
        await chat.send("And?")
    await chat.resume()
    assert chat.history.answer == "Fine."
    assert History.of(chat.events()).steps[0].withheld
