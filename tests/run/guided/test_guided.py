import json
from itertools import pairwise

import pytest

from stepglass import tool
from stepglass.api.report import as_json, report_of
from stepglass.base.language import tr
from stepglass.log.events import Attachment
from stepglass.run.guided.turns import language_of
from support.chats import asked, configure, notes, told
from support.endpoint import refuses, says


@pytest.fixture(autouse=True)
def guided(home):
    configure(home, '[model]\nprotocol = "guided"')


def plan(*tools):
    return json.dumps({"tools": tools})


def fill(**arguments):
    return json.dumps(arguments, ensure_ascii=False)


def stages(chat):
    return [step.stage for step in chat.history.steps]


async def approved(engine, text):
    chat = await asked(engine, text)
    await chat.approve(chat.history.waiting[0].id)
    return chat


MAIL = fill(to="bo@example.com", subject="Late", body="I am late.")


async def test_talk_is_planned_and_then_spoken_with_no_schema_or_example(engine, endpoint):
    endpoint.play(plan(), "Hello!")
    chat, streamed = engine.new_chat(), []
    chat.listen(lambda update: streamed.append(getattr(update, "channel", "") and update.text))
    await chat.send("Hi!")
    planning, speaking = endpoint.requests
    assert (chat.history.answer, "".join(streamed)) == ("Hello!", "Hello!")
    assert planning["response_format"]["json_schema"]["schema"]["additionalProperties"] is False
    assert not {"tools", "response_format"} & speaking.keys()
    assert [each["role"] for each in speaking["messages"]] == ["system", "user"]
    assert "id_slot" not in planning


async def test_each_request_is_a_labelled_step_stored_byte_for_byte(engine, endpoint, home):
    note = fill(title="Share", content="390")
    endpoint.play(plan("calculate", "save_note"), fill(expression="2340/6"), note, "It is 390.")
    chat = await asked(engine, "Six of us owe 2,340. Note down my share.")
    assert notes(home) == [] and "390" in told(endpoint)
    await chat.approve(chat.history.waiting[0].id)
    assert chat.history.answer == "It is 390.\n\nI saved the note “Share”: 390"
    assert [chat.body(step.request.request) for step in chat.history.steps] == endpoint.bodies
    steps = as_json(report_of(chat.id, chat.history))["steps"]
    assert [(each["purpose"], each["stage"]) for each in steps] == [
        ("reply", stage) for stage in ("plan", "fill", "fill", "speak")
    ]


async def test_each_request_begins_with_the_one_before_in_its_conversation(engine, endpoint):
    endpoint.play(*[plan("calculate"), fill(expression="6*7"), "It is 42."] * 3)
    chat = await asked(engine, "6 times 7?")
    await chat.send("Again?")
    await chat.send("And again?")
    for is_planning in (True, False):
        sent = [r["messages"] for r in endpoint.requests if ("response_format" in r) == is_planning]
        assert all(later[: len(one)] == one for one, later in pairwise(sent))


@pytest.mark.parametrize(
    ("request_text", "claim", "truth"),
    [
        ("Tell bo@example.com I am late", "Bo knows now!", "was **not sent**"),
        ("Can you tell bo@example.com I am late?", "I have sent the email.", "was **not sent**"),
        ("能告诉 bo@example.com 我会迟到吗？", "邮件已经发出去了。", "**没有发出**"),
    ],
)
async def test_a_draft_is_never_reported_as_sent(engine, endpoint, request_text, claim, truth):
    endpoint.play(plan("send_email"), MAIL, claim)
    chat, streamed = await asked(engine, request_text), []
    chat.listen(lambda update: streamed.append(getattr(update, "channel", "")))
    await chat.approve(chat.history.waiting[0].id)
    assert truth in chat.history.answer and claim not in chat.history.answer
    assert not any(streamed)
    assert claim in chat.body(chat.history.steps[-1].attempts[-1].ended.response).decode()


async def test_an_address_that_nobody_gave_is_asked_for_and_not_made_up(engine, endpoint):
    endpoint.play(plan("send_email"), "What is the address?")
    chat = await asked(engine, "Tell my boss that I am ill")
    assert stages(chat) == ["plan", "speak"] and "Ask me for the email address" in told(endpoint)


async def test_a_note_that_nobody_asked_for_is_left_out_of_the_plan(engine, endpoint):
    endpoint.play(plan("calculate", "save_note"), fill(expression="72/9"), "It is 8.")
    assert (await asked(engine, "Split 72 nine ways")).history.answer == "It is 8."


async def test_the_rest_of_a_two_part_request_is_still_answered(engine, endpoint):
    endpoint.play(plan("send_email"), MAIL, "Lima is the capital. I sent the email.")
    chat = await approved(engine, "Mail bo@example.com that I am late. What is Peru's capital?")
    assert chat.history.answer.startswith("Lima is the capital.\n\nThe email to bo@example.com")


async def test_a_rejection_is_told_and_its_reason_leads_to_a_new_plan(engine, endpoint):
    endpoint.play(plan("send_email"), MAIL, plan(), "Sent!")
    chat = await asked(engine, "Tell bo@example.com I am late")
    await chat.reject(chat.history.waiting[0].id, "Wrong day")
    assert "Wrong day" in endpoint.requests[2]["messages"][-1]["content"]
    assert chat.history.answer.startswith("The email was **not sent**, because you rejected it.")


async def test_a_failed_call_is_planned_again_once(engine, endpoint):
    endpoint.play(*[plan("calculate"), fill(expression="1/0")] * 2, "It cannot be done.")
    chat = await asked(engine, "1 by 0?")
    assert stages(chat) == ["plan", "fill", "plan", "fill", "speak"]
    assert "divides by zero" in told(endpoint) and "Do not guess" in told(endpoint)


async def test_a_result_is_in_the_language_of_the_request(engine, endpoint):
    endpoint.play(plan("get_weather"), fill(city=""), plan(), "没查到。")
    await asked(engine, "天气怎么样？")
    assert "城市" in told(endpoint) and tr("Cancel") == "Cancel"


async def test_a_plan_sees_only_an_attachments_name_and_the_arguments_its_text(engine, endpoint):
    endpoint.play(plan("calculate"), fill(expression="12+30"), "42 in all.")
    await asked(
        engine, "Add these up", attachments=[Attachment("a", "costs.txt", "tea 12, jam 30")]
    )
    planning, filling, speaking = (body.decode() for body in endpoint.bodies)
    assert "costs.txt" in planning and "jam 30" not in planning
    assert "jam 30" in filling and "jam 30" in speaking


async def test_a_persons_own_tool_is_offered_and_its_result_is_spoken_of(engine_with, endpoint):
    @tool
    def book_room(floor: int) -> str:
        """Book a meeting room."""
        return "Room 12"

    endpoint.play(plan("book_room"), fill(floor=1), "You have room 12.")
    chat = await approved(engine_with(book_room), "Book a room on floor 1")
    assert "book_room(floor: integer): Book a meeting room." in endpoint.bodies[0].decode()
    assert "Room 12" in told(endpoint)
    assert chat.history.answer.startswith("You have room 12.")


async def test_a_server_that_enforces_no_schema_still_works(engine, endpoint):
    endpoint.play(
        refuses(400, "response_format is not supported"),
        says("I need ['calculate', 'teleport'], and not save_note."),
        'Here:\n```json\n{"expression": "6*7"}\n```',
        "It is 42.",
    )
    chat = await asked(engine, "6 times 7?")
    assert [(call.name, call.result) for call in chat.history.calls.values()] == [
        ("calculate", "42")
    ]


async def test_a_fork_with_another_request_is_planned_afresh(engine, endpoint):
    endpoint.play(plan("calculate"), fill(expression="6*7"), "42.", plan(), "Hello!")
    fork = (await asked(engine, "6 times 7?")).fork(2, message="Hi!")
    await fork.resume()
    assert (stages(fork), fork.history.answer) == (["plan", "plan", "speak"], "Hello!")


async def test_a_long_chat_stays_within_a_small_context(engine, endpoint):
    engine.change_settings({("model", "context_tokens"): 5000})
    endpoint.otherwise = lambda request: plan() if "response_format" in request else "Word. " * 150
    chat = engine.new_chat()
    for number in range(25):
        await chat.send(f"Tell me story {number}. " + "Make it good. " * (number % 3 * 40))
    sizes = [step.request.sizing for step in chat.history.steps]
    assert chat.history.status == "answered" and chat.history.main.compaction.start
    assert all(each.estimate <= each.budget for each in sizes)


@pytest.mark.parametrize(
    ("request_text", "language"),
    [
        ("后天去苏州，要穿厚一点吗？", "zh"),
        ("把 good morning 翻译成中文", "zh"),
        ("给 some.long.name@example.com 发邮件", "zh"),
        ("翻译：The quick brown fox jumps over the lazy dog", "zh"),
        ("What does “今天天气很好，我们去公园吧” mean?", "en"),
        ("Translate: 今天天气很好，我们去公园吧", "en"),
        ("What is the weather in 杭州?", "en"),
        ("(87+15)*4", ""),
    ],
)
def test_the_language_is_that_of_the_request_and_not_of_what_it_quotes(request_text, language):
    assert language_of(request_text) == language
