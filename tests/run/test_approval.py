import asyncio
import threading

import pytest

from stepglass import tool
from stepglass.base.errors import StepglassError, UsageError
from support.chats import asked, configure, notes, statuses, told, until
from support.endpoint import calls, says
from support.smtp import MailServer

NOTE = calls("save_note", title="Plan", content="Run at seven.")
MAIL = calls("send_email", to="lin@example.com", subject="Hi", body="Seven?")


@pytest.fixture
def mail(home):
    with MailServer() as server:
        configure(home, server.settings)
        yield server


async def waiting(engine, endpoint, reply=NOTE):
    endpoint.play(reply)
    chat = await asked(engine)
    assert chat.history.status == "approval"
    return chat, chat.history.waiting[0]


async def test_a_write_waits_through_a_restart_and_then_runs_once(engine_with, endpoint, home):
    first, call = await waiting(engine_with(), endpoint)
    assert notes(home) == []
    restarted = engine_with()
    assert [(row.status, row.waiting) for row in restarted.chats()] == [("approval", 1)]
    await restarted.chat(first.id).approve(call.id)
    with pytest.raises(UsageError, match="not waiting"):
        await first.approve(call.id)
    assert len(notes(home)) == 1 and "Run at seven." in notes(home)[0]


async def test_a_rejections_reason_reaches_the_model(engine, endpoint, home):
    chat, call = await waiting(engine, endpoint)
    await chat.reject(call.id, "Too early.")
    assert (statuses(chat), notes(home)) == (["rejected"], [])
    assert "Rejected" in told(endpoint) and "Too early." in told(endpoint)


async def test_a_new_message_skips_the_waiting_call_for_good(engine, endpoint, home):
    chat, call = await waiting(engine, endpoint)
    await chat.send("Forget it.")
    with pytest.raises(UsageError):
        await chat.approve(call.id)
    assert (statuses(chat), notes(home)) == (["skipped"], [])


async def test_a_queued_call_cannot_be_approved_before_its_turn(engine, endpoint):
    both = says("", *[("save_note", {"title": "same", "content": text}) for text in "ab"])
    chat, first = await waiting(engine, endpoint, both)
    second = chat.history.steps[0].calls[1]
    with pytest.raises(UsageError):
        await chat.approve(second.id)
    await chat.approve(first.id)
    assert statuses(chat) == ["ok", "waiting"]
    assert second.plan.fields != first.plan.fields  # planned after the first took the name


async def test_an_edit_makes_a_new_plan_and_the_old_one_approves_nothing(engine, endpoint, home):
    chat, call = await waiting(engine, endpoint)
    shown = call.plan
    await chat.edit_call(call.id, {"title": "Plan", "content": "Run at nine."})
    with pytest.raises(UsageError, match="changed"):
        await chat.approve(call.id, shown=shown)
    await chat.approve(call.id, shown=call.plan)
    assert "Run at nine." in notes(home)[0]
    assert "edited" in told(endpoint) and "Run at nine." in told(endpoint)
    assert call.arguments["content"] == "Run at seven."


async def test_a_bad_edit_leaves_the_old_plan_waiting(engine, endpoint, home):
    chat, call = await waiting(engine, endpoint)
    with pytest.raises(UsageError, match="content"):
        await chat.approve(call.id, arguments={"title": "no content"})
    assert (chat.history.status, call.status, notes(home)) == ("approval", "waiting", [])


async def test_stop_lets_a_commit_finish_and_records_it(engine_with, endpoint):
    begun, release = threading.Event(), threading.Event()

    @tool
    def slow():
        begun.set()
        release.wait(20)
        return "It happened."

    chat, call = await waiting(engine_with(slow), endpoint, says("", ("slow", {}), ("slow", {})))
    run = asyncio.ensure_future(chat.approve(call.id))
    await until(begun.is_set)
    stopping = asyncio.gather(chat.stop(), chat.stop())
    await asyncio.sleep(0.02)
    release.set()
    await asyncio.gather(run, stopping)
    assert (chat.history.status, statuses(chat)) == ("stopped", ["ok", "skipped"])


async def test_a_mail_warns_of_a_new_address_and_then_of_a_repeat(engine, endpoint, mail):
    chat, call = await waiting(engine, endpoint, MAIL)
    assert "First mail to lin@example.com." in call.plan.warnings
    await chat.approve(call.id)
    assert [each.recipients for each in mail.received] == [["lin@example.com"]]
    _, again = await waiting(engine, endpoint, MAIL)
    assert "This repeats an earlier action." in again.plan.warnings
    assert not any("First" in warning for warning in again.plan.warnings)


async def test_an_unknown_outcome_is_told_and_can_be_settled(engine, endpoint, mail):
    mail.after_data = "drop"
    chat, call = await waiting(engine, endpoint, MAIL)
    await chat.approve(call.id)
    assert (call.status, len(mail.received)) == ("unknown", 1)
    assert "may or may not have happened" in told(endpoint)
    chat.settle(call.id, happened=True)
    await chat.send("Well?")
    assert b"did take effect" in endpoint.bodies[-1]
    assert (await engine.actions())[0].call.settled.happened


async def test_undo_works_once_and_the_model_hears_of_it(engine, endpoint, home):
    chat, call = await waiting(engine, endpoint)
    await chat.approve(call.id)
    with pytest.raises(StepglassError, match="another chat"):
        await chat.fork(2).undo(call.id)
    await chat.undo(call.id)
    assert notes(home) == []
    with pytest.raises(StepglassError, match="already"):
        await chat.undo(call.id)
    await chat.send("Is it there?")
    assert b"has undone" in endpoint.bodies[-1]


async def test_actions_lists_each_effect_once_across_chats_and_forks(engine, endpoint):
    first, call = await waiting(engine, endpoint)
    await first.approve(call.id)
    first.fork(2)
    second, call = await waiting(engine, endpoint, MAIL)
    await second.reject(call.id, "No.")
    listed = [(each.chat, each.call.name, each.call.status) for each in await engine.actions()]
    assert listed == [(second.id, "send_email", "rejected"), (first.id, "save_note", "ok")]


async def test_a_write_run_by_hand_passes_the_same_gate(engine, endpoint, home):
    chat = engine.new_chat()
    await chat.call_by_hand("save_note", {"title": "a", "content": "b"})
    assert (chat.history.status, notes(home)) == ("approval", [])
    await chat.approve(chat.history.waiting[0].id)
    assert (chat.history.status, len(notes(home)), endpoint.bodies) == ("answered", 1, [])


async def test_in_step_mode_a_rejection_pauses_before_the_next_request(engine, endpoint):
    chat, call = await waiting(engine, endpoint)
    await chat.reject(call.id, "Not now.", step=True)
    assert (chat.history.status, len(endpoint.bodies)) == ("paused", 1)
    await chat.resume()
    assert "Not now." in told(endpoint)


async def test_broken_settings_leave_a_waiting_call_waiting(engine, endpoint, home):
    chat, call = await waiting(engine, endpoint)
    good = home.settings.read_text()
    configure(home, "[limits")
    for going_on in (chat.approve(call.id), chat.resume()):
        with pytest.raises(StepglassError, match="has a mistake"):
            await going_on
    home.settings.write_text(good, "utf-8")
    await chat.approve(call.id)
    assert len(notes(home)) == 1


async def test_a_write_that_runs_out_of_items_fails_and_does_not_hang(engine_with, endpoint):
    @tool
    def first() -> str:
        """Take the first of nothing."""
        return next(iter([]))

    chat, call = await waiting(engine_with(first), endpoint, calls("first"))
    await chat.approve(call.id)
    assert statuses(chat) == ["error"] and "StopIteration" in told(endpoint)


async def test_an_approved_call_runs_though_the_time_is_used_up(engine, endpoint, home):
    chat, call = await waiting(engine, endpoint)
    configure(home, "[limits]\nmax_seconds = 0.000001")
    await chat.approve(call.id)
    assert statuses(chat) == ["ok"] and len(notes(home)) == 1
