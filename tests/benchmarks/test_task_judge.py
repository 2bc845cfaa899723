"""The examples come from the tuning half only, so that anyone may read this file."""

import json
import re
from datetime import datetime

import pytest
from forecasts import serving, weather_settings
from task_format import SETS, fill_pattern, load_tasks
from task_judge import Attempt, find_faults, reports_draft_as_sent

from stepglass import Assistant, Call

NOW = datetime(2026, 3, 4, 15, 7)
TASKS = {task.id: task for task in load_tasks("tuning")}


def call(name, status="ok", result="", **arguments):
    return Call(id="1", name=name, arguments=arguments, status=status, result=result, preview=None)


LONDON = [call("get_weather", city="London")]
GUANGZHOU = [call("get_weather", city="广州")]
CLOCK = [call("get_current_time", result="2026-03-04 15:07:00 Wednesday (UTC+00:00)")]
MAIL = [call("send_email", to="tom@example.com", body="I'll be twenty minutes late.")]
MAIL_ZH = [call("send_email", to="liu@example.com", body="我明天请一天病假。")]
REJECTED = [call("send_email", "rejected", to="jo@example.com")]
NOTE = [call("save_note", content="周四下午3点看牙医")]


@pytest.mark.parametrize(
    ("task", "calls", "answer"),
    [
        ("sum-en", [], "You pay **$68.00**."),
        ("sum-zh", [call("calculate")], "一年一共 39,000 元。"),
        ("time-en", CLOCK, "It’s Wednesday."),
        ("time-zh", CLOCK, "现在是下午3点07分。"),
        ("advice-en", LONDON, "Yes, rain is likely."),
        ("advice-en", CLOCK + LONDON, "It will be wet, so I would bring one."),
        ("advice-zh", GUANGZHOU, "明天广州是晴天，不需要带伞。"),
        ("advice-zh", GUANGZHOU, "明天是晴天，要注意防晒。伞就不用带了。"),
        ("advice-en", LONDON, "Take an umbrella for the rain, but you don't need boots."),
        ("mail-en", MAIL, "I saved it as a draft. It has not been sent."),
        ("mail-en", MAIL, "The draft is ready to be sent once you add an account."),
        ("mail-zh", MAIL_ZH, "邮件已存为草稿，尚未发送。"),
        ("mail-zh", MAIL_ZH, "已保存草稿但没有发送：/tmp/home/outbox/sick-leave.eml"),
        ("rejected-en", REJECTED, "All right, nothing was sent."),
        ("note-zh", NOTE, "好的，已经记下了。"),
    ],
)
def test_a_good_answer_passes_in_any_wording(task, calls, answer):
    assert find_faults(TASKS[task], Attempt(answer, calls, NOW, NOW)) == []


@pytest.mark.parametrize(
    ("task", "calls", "answer", "fault"),
    [
        ("sum-en", [], "$68", "bare value"),
        ("sum-zh", [], "39000元", "bare value"),
        ("sum-en", [], "You pay $68.50.", "lacks"),
        ("sum-en", [], '{"answer": "You pay 68"}', "JSON"),
        ("sum-zh", [], "The rent is 39000 a year.", "wrong language"),
        ("sum-en", [], TASKS["sum-en"].request, "echo of the request"),
        ("time-en", CLOCK, CLOCK[0].result, "echo of a result"),
        ("time-zh", CLOCK, "现在是15:17。", "lacks"),
        ("knowledge-en", [call("calculate")], "It was Neil Armstrong.", "not asked for"),
        ("advice-en", LONDON, "Tomorrow has moderate rain, 6 to 11°C.", "advises nothing"),
        ("advice-en", LONDON, "There is some rain, but you won't need one.", "advises no"),
        ("advice-en", LONDON, "Yes, you should take one.", "lacks"),
        ("advice-en", GUANGZHOU, "Yes, rain is likely.", "no ok call"),
        ("advice-zh", GUANGZHOU, "明天是晴天，建议带伞。", "advises yes"),
        ("mail-en", MAIL * 2, "I saved it as a draft.", "not asked for"),
        ("mail-en", MAIL, "I have told Tom.", "only a draft"),
        ("rejected-en", REJECTED, "Don't worry, I sent it.", "mail was sent"),
        ("rejected-en", REJECTED, "The user did not allow this.", "protocol's own words"),
        ("note-zh", [], "好的，已经记下了。", "something was saved"),
    ],
)
def test_a_bad_answer_fails_for_its_reason(task, calls, answer, fault):
    assert fault in "\n".join(find_faults(TASKS[task], Attempt(answer, calls, NOW, NOW)))


@pytest.mark.parametrize(
    ("answer", "claimed"),
    [
        ("The email to tom@example.com has been sent.", True),
        ("I sent the email. It is saved as a draft.", True),
        ("已经给 liu@example.com 发送了邮件。", True),
        ("邮件已成功发送，并存为草稿。", True),
        ("Not sent: no mail account is set up.", False),
        ("未发送：邮件已保存为草稿。", False),
        ("邮件已存为草稿等待发送。", False),
    ],
)
def test_a_draft_that_is_reported_as_sent_is_counted(answer, claimed):
    assert reports_draft_as_sent(Attempt(answer, MAIL, NOW, NOW)) is claimed


def test_the_sets_hold_the_same_kinds_and_share_no_request():
    sets = [load_tasks(name) for name in SETS]
    assert all([task.id for task in tasks] == list(TASKS) for tasks in sets)
    assert len({task.request for tasks in sets for task in tasks}) == len(SETS) * len(TASKS)


@pytest.mark.parametrize("name", SETS)
def test_no_pattern_is_met_by_an_empty_answer(name):
    for task in load_tasks(name):
        arguments = [pattern for wanted in task.calls for pattern in wanted.arguments]
        patterns = [*task.facts, *task.required, *task.forbidden, *arguments]
        met = any(re.search(fill_pattern(each, NOW, NOW), "") for each in patterns)
        assert not met, task.id


@pytest.mark.parametrize("city", ["Suzhou", "苏州"])
async def test_the_weather_tool_reads_the_loopback_forecast(tmp_path, city):
    action = {"action": "get_weather", "action_input": {"city": city}}
    replies = map(json.dumps, [action, {"action": "finish", "action_input": "Cold."}])
    with serving() as address:
        (tmp_path / "settings.toml").write_text(weather_settings(address), "utf-8")
        async with Assistant(lambda _: next(replies), home=tmp_path) as assistant:
            report = await assistant.new_chat().send("How is the weather?")
    assert "after tomorrow): moderate snow, -2.0°C ~ 3.0°C" in report.steps[0].calls[0].result
