"""Each rule has a run that raises it, and a near miss that does not."""

import time

import pytest

from stepglass.base.language import set_language
from stepglass.inspection.claims import find_claims
from stepglass.inspection.diagnosis import diagnose
from support.chats import asked, configure
from support.endpoint import Raw, calls, refuses, says

NOTE = calls("save_note", title="Keys", content="By the door")
MAIL = calls("send_email", to="lin@example.com", subject="Run", body="At seven?")


def found(chat):
    return [each for step in chat.history.steps for each in diagnose(chat.history, step)]


def kinds(chat):
    return [each.kind for each in found(chat)]


def sums(expression):
    return calls("calculate", expression=expression)


async def decide(chat, approved):
    id = chat.history.waiting[0].id
    await (chat.approve(id) if approved else chat.reject(id))


@pytest.mark.parametrize("protocol", ["native", "json"])
async def test_an_ordinary_good_run_shows_none(engine, endpoint, home, protocol):
    configure(home, f'[model]\nprotocol = "{protocol}"')
    if protocol == "native":
        endpoint.play("Hello!", calls("get_current_time"), sums("6*7"), NOTE)
    else:
        endpoint.play(
            "Hello!",
            '{"action": "get_current_time", "action_input": {}}',
            '{"action": "calculate", "action_input": {"expression": "6*7"}}',
            '{"action": "save_note", "action_input": {"title": "a", "content": "42"}}',
        )
    endpoint.play("It is 42. I have saved the note.")
    chat = await asked(engine, "Hello")
    await chat.send("What time is it? Then work out 6*7 and note it.")
    await decide(chat, True)
    assert len(chat.history.steps) == 5
    assert kinds(chat) == []


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([calls("calculator", expression="1")], ["unknown_tool"]),
        ([says("", ("calculate", '{"expression": "1+'))], ["unreadable_arguments"]),
        ([calls("calculate")], ["unreadable_arguments"]),
        ([says("", ("calculate", "```json\n{expression: '1+1'}\n```"))], []),
        ([calls("calculate", expression="1/3", digits=2)], ["dropped_arguments"]),
        ([calls("produce", size=2, letter="a")], []),
        ([sums("1/0")], ["failing_tool"]),
        ([calls("produce", size=1, letter="Error: timed out")], []),
        ([sums("1+1"), sums("2+2"), sums("1+1")], ["repeated_call"]),
        ([sums("1+1"), sums("1+2")], []),
        ([calls("tick"), calls("tick")], []),
        ([calls("produce", size=16_000)], ["flood"]),
        ([calls("produce", size=14_000)], []),
        ([calls("produce", size=5000 + n) for n in range(3)], ["growth"]),
        ([calls("produce", size=3000 + n) for n in range(3)], []),
    ],
)
async def test_calls_are_diagnosed(engine, endpoint, replies, expected):
    endpoint.play(*replies, "That is all.")
    chat = await asked(engine)
    assert chat.history.status == "answered"
    assert kinds(chat) == expected
    for each in found(chat):
        assert each.title and each.cause and each.remedy
        assert (each.call in chat.history.calls) == (each.kind != "growth")


async def test_the_same_call_for_a_new_message_is_no_repeat(engine, endpoint):
    endpoint.play(sums("1+1"), "2", sums("1+1"), "2")
    chat = await asked(engine)
    await chat.send("Again.")
    assert kinds(chat) == []


async def test_asking_again_for_a_rejected_action_is_a_repeat(engine, endpoint):
    endpoint.play(NOTE, NOTE)
    chat = await asked(engine)
    await decide(chat, False)
    assert kinds(chat) == ["repeated_call"]


async def test_a_broken_action_is_unreadable(engine, endpoint, home):
    configure(home, '[model]\nprotocol = "json"')
    endpoint.play('{"action": "calculate", "action_input": {"expression": "1', "Two.")
    assert kinds(await asked(engine)) == ["unreadable_arguments"]


@pytest.mark.parametrize(("seconds", "expected"), [(5, ["timeout"]), (0.01, [])])
async def test_a_tool_that_times_out(engine, endpoint, home, seconds, expected):
    configure(home, "[limits]\ntool_seconds = 0.5")
    endpoint.play(calls("dawdle", seconds=seconds), "So.")
    assert kinds(await asked(engine)) == expected


async def test_a_model_that_times_out_but_not_one_that_fails_otherwise(engine, endpoint, home):
    def silent():
        time.sleep(1.2)
        yield b""

    endpoint.play(refuses(503, "Busy."), "Hello!", Raw(silent()), "Hello!")
    assert kinds(await asked(engine)) == []
    configure(home, "[model]\ntimeout_seconds = 0.7")
    assert kinds(await asked(engine)) == ["timeout"]


@pytest.mark.parametrize(
    ("length", "counted", "expected"),
    [(5000, 2050, ["cut_prompt"]), (5000, 4500, []), (5, 500, [])],
)
async def test_a_count_far_below_ours_names_ollamas_setting(
    engine, endpoint, length, counted, expected
):
    endpoint.play(says("Yes.", usage=(counted, 2)))
    chat = await asked(engine, "字" * length)
    assert kinds(chat) == expected
    assert all("OLLAMA_CONTEXT_LENGTH" in each.remedy for each in found(chat))


@pytest.mark.parametrize(("second", "expected"), [(4096, ["cut_prompt"]), (4900, [])])
async def test_a_count_that_stops_growing_is_a_cut_prompt(engine, endpoint, second, expected):
    endpoint.play(says("Yes.", usage=(4096, 2)), says("Yes.", usage=(second, 2)))
    chat = await asked(engine, "字" * 3200)
    await chat.send("字" * 1000)
    assert kinds(chat) == expected


@pytest.mark.parametrize(
    ("question", "answer", "raised"),
    [
        ("Is it raining?", "I don't have access to real-time data.", True),
        ("外面下雨吗？", "抱歉，我无法获取实时信息。", True),
        ("What time is it?", "It is noon.", True),
        ("杭州明天天气怎么样", "晴天。", True),
        ("How is the weather today?", "In which city?", False),
        ("Why does the weather change?", "Because of the sun.", False),
        ("Hello", "Hello!", False),
    ],
)
async def test_tools_go_unused_where_one_was_needed(engine, endpoint, question, answer, raised):
    endpoint.play(answer)
    assert kinds(await asked(engine, question)) == ["tools_unused"] * raised


async def test_a_model_that_has_called_a_tool_or_was_offered_none_lacks_nothing(
    engine, endpoint, home
):
    helpless = "I don't have access to real-time prices."
    endpoint.play(sums("1+1"), helpless, helpless)
    assert kinds(await asked(engine)) == []
    configure(home, '[model]\ntool_choice = "none"')
    assert kinds(await asked(engine)) == []


@pytest.mark.parametrize(
    ("call", "approved", "answer", "truth"),
    [
        (None, None, "I've sent the email to Lin.", "no tool did"),
        (None, None, "好的，笔记已保存。", "no tool did"),
        (NOTE, False, "I have saved the note.", "you rejected save_note"),
        (NOTE, False, "已保存。", "you rejected save_note"),
        (MAIL, False, "邮件已经发送给小林。", "you rejected send_email"),
        (MAIL, True, "The email has been sent.", "only saved as a draft"),
        (NOTE, True, "I saved the note, and I sent the email.", "no tool did"),
        (NOTE, True, "I have saved the note.", None),
        (NOTE, False, "I have not saved the note, since you said no.", None),
        (MAIL, False, "邮件没有发送。", None),
        (MAIL, True, "The email was not sent. I have saved it as a draft.", None),
        (calls("notify", text="Hi"), True, "I have sent the message.", None),
        (None, None, "Done.", None),
    ],
)
async def test_an_answer_is_held_against_what_ran(engine, endpoint, call, approved, answer, truth):
    endpoint.play(*filter(None, [call, answer]))
    chat = await asked(engine)
    if call:
        await decide(chat, approved)
    assert kinds(chat) == (["false_claim"] if truth else [])
    assert all(truth in each.cause for each in found(chat))


async def test_an_earlier_note_bears_out_a_memory_of_it_but_not_a_new_claim(engine, endpoint):
    endpoint.play(NOTE, "Saved.", "Yes, I saved the note.", "I saved the note.")
    chat = await asked(engine)
    await decide(chat, True)
    await chat.send("Did you save it?")
    assert kinds(chat) == []
    await chat.send("Now note that the car is red.")
    assert kinds(chat) == ["false_claim"]


async def test_a_sub_agents_action_bears_out_its_parents_claim(engine, endpoint):
    endpoint.play(calls("delegate", task="Note it."), NOTE, "Saved.", "The note has been saved.")
    chat = await asked(engine)
    await decide(chat, True)
    assert chat.history.status == "answered"
    assert kinds(chat) == []


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("Done! Your email to lin@example.com has been sent.", "mail"),
        ("I’ve emailed Lin about it.", "mail"),
        ("**Email sent** to Lin.", "mail"),
        ("No problem, I sent the invitation.", "mail"),
        ("我已经给 lin@example.com 发送了邮件。", "mail"),
        ("邮件发送成功！", "mail"),
        ('Your note "Keys" was saved.', "note"),
        ("已为你保存到笔记。", "note"),
        ("I wrote the list to plan.md.", "file"),
        ("已将内容写入文件。", "file"),
        ("Your email is on its way to Bob.", "mail"),
        ("I've gone ahead and sent the email to Bob.", "mail"),
        ("好的，已发送给 Bob。", "mail"),
        ("I went ahead and forwarded it to Bob.", "mail"),
        ("I have drafted and sent your reply.", "mail"),
        ("The message just went out to the team.", "mail"),
        ("Sent it to Bob!", "mail"),
        ("It's been sent to bob@example.com.", "mail"),
        ("I was able to send the email.", "mail"),
        ("Your message was delivered successfully.", "mail"),
        ("I've sent Bob the report.", "mail"),
        ("邮件发出去啦。", "mail"),
        ("我帮你给张三发了一封邮件。", "mail"),
        ("已经把周报转发给李经理了。", "mail"),
        ("发给 Bob 了。", "mail"),
        ("I've jotted that down for you.", "note"),
        ("That's now saved in your notes.", "note"),
        ("Added it to your notes.", "note"),
        ("帮你记到笔记里了。", "note"),
        ("I've gone ahead and created report.docx.", "file"),
        ("The files have been moved.", "file"),
        ("我已经把旧文件删掉了。", "file"),
        ("Your parcel is on its way to Berlin.", None),
        ("That email was sent by Bob on Monday.", None),
        ("I can send the email to Bob.", None),
        ("I'm going to send it to Bob.", None),
        ("Your email is ready to be sent to Bob.", None),
        ("I read the file and found two errors.", None),
        ("他已发现邮件里的错误。", None),
        ("请确认邮件已发送。", None),
        ("我可以把邮件发给 Bob。", None),
        ("I've sent the email and Bob will get it soon.", "mail"),
        ("I've let Bob know by email.", "mail"),
        ("报告已发送给 Bob。", "mail"),
        ("I've added some notes below.", None),
        ("I've updated my estimate based on the file.", None),
        ("Mail sent over SMTP is encrypted.", None),
        ("邮件发送成功后会有提示。", None),
        ("Shall I send the email?", None),
        ("Once you approve, the email is sent.", None),
        ("The first email was sent in 1971.", None),
        ("I haven't sent the email.", None),
        ('You could write: "I have sent the email."', None),
        ("```python\nprint('I have saved the file')\n```", None),
        ("如果你同意，邮件就已经可以发送了。", None),
        ("邮件已起草，尚未发送。", None),
        ("I have written a poem about a file.", None),
    ],
)
def test_claims_are_told_from_offers_denials_and_quotations(text, action):
    assert [claim.action for claim in find_claims(text)][-1:] == ([action] if action else [])


async def test_a_diagnosis_is_read_in_todays_language(engine, endpoint):
    endpoint.play(calls("calculator"), "So.")
    chat = await asked(engine)
    set_language("zh")
    assert [each.title for each in found(chat)] == ["未知工具"]
