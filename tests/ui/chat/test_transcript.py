import asyncio

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from stepglass.log import events as e
from stepglass.ui.chat.calls import CallRow
from stepglass.ui.chat.message_box import MessageBox
from stepglass.ui.chat.transcript import MAX_ROWS
from support.chats import until
from support.endpoint import DONE, Raw, calls, event, refuses, says
from support.window import buttons, held, press, say, shown, window  # noqa: F401


@pytest.fixture
def long_chat(engine, controller, window):
    messages = [e.UserMessage(f"m{n}", f"Message {n}") for n in range(2000)]
    engine.store.append("long", 0, [*messages, e.Compacted(start=1998, summary="So far")])
    controller.open(engine.chat("long"))
    return window.chat.body


def top_of(row, transcript):
    return row.mapTo(transcript.viewport(), QPoint()).y()


async def test_an_answer_is_shown_while_it_streams(window, held):
    say(window, "<b>Hello</b>")
    await until(lambda: "Half" in shown(window.chat))
    held.set()
    await press(window.chat, "Copy answer")
    assert QGuiApplication.clipboard().text() == "Half and whole."
    assert "<b>Hello</b>\nHalf and whole." in shown(window.chat.body)


async def test_reasoning_is_folded_until_asked_for(window, controller, endpoint):
    endpoint.play(says("Yes.", reasoning="Private musings"))
    await controller.chat.send("Well?")
    await until(lambda: "Yes." in shown(window.chat))
    assert "musings" not in shown(window.chat)
    await press(window.chat, "▸ Reasoning")
    await until(lambda: "Private musings" in shown(window.chat))


async def test_a_long_chat_has_few_widgets_wherever_it_is_read(long_chat, controller):
    await until(lambda: "Message 1999" in shown(long_chat))
    assert long_chat.summary.isVisible()
    while long_chat.first > 1880:
        long_chat.verticalScrollBar().setValue(0)
        await asyncio.sleep(0.02)
    await until(lambda: len(long_chat.rows) <= MAX_ROWS)
    controller.entry_requested.emit(501)
    row = long_chat.rows[500 - long_chat.first]
    await until(lambda: len(long_chat.rows) > 15 and 0 < top_of(row, long_chat) < 200)
    assert shown(row).strip() == "Message 500"
    await press(long_chat, "↓ Latest")
    await until(lambda: "Message 1999" in shown(long_chat))


async def test_the_view_stays_put_while_the_person_reads(long_chat, window, controller, held):
    say(window, "Go on")
    bar = long_chat.verticalScrollBar()
    await until(lambda: "Half" in shown(long_chat) and bar.maximum() > 400)
    await asyncio.sleep(0.3)
    assert bar.value() == bar.maximum()
    bar.setValue(20)
    row, first = long_chat.rows[2], long_chat.first
    before = top_of(row, long_chat)
    held.set()
    await until(lambda: controller.chat.history.answer and long_chat.first < first - 3)
    await until(lambda: top_of(row, long_chat) == before, 3)


async def test_a_call_shows_what_happened_and_can_be_opened_and_undone(
    window, controller, endpoint, home, monkeypatch
):
    opened, chat = [], controller.chat
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url) or True)
    endpoint.play(calls("save_note", title="Milk", content="Buy it"))
    await chat.send("Note it")
    await until(lambda: buttons(window.chat, "Review"))
    await chat.approve(chat.history.waiting[0].id)
    await press(window.chat, "Open")
    assert home.notes.joinpath("Milk.md").samefile(opened[0].toLocalFile())
    await press(window.chat, "Undo")
    await press(window.findChild(QMessageBox), "Undo")
    await until(lambda: "You undid an action" in shown(window.chat))
    assert not list(home.notes.glob("*.md")) and not buttons(window.chat, "Undo")


async def test_a_sub_agents_calls_nest_and_selection_goes_both_ways(window, controller, endpoint):
    endpoint.play(calls("delegate", task="Add"), calls("calculate", expression="400+8"))
    await controller.chat.send("Go")
    outer, inner = window.chat.findChildren(CallRow)
    await until(lambda: inner.x() > outer.x())
    assert (outer.call.name, inner.summary.text()) == ("delegate", "408")
    heard = []
    controller.selected.connect(lambda *selected: heard.append(selected))
    QTest.mouseClick(inner, Qt.MouseButton.LeftButton)
    assert heard[0] == (2, inner.call.id)
    controller.selected.emit(1, outer.call.id)
    assert outer.property("selected") and not inner.property("selected")


async def test_a_failure_names_its_cause_and_can_be_retried(window, controller, endpoint):
    endpoint.play(refuses(401, "Incorrect API key"))
    await controller.chat.send("Hello")
    await until(lambda: "Incorrect API key" in shown(window.chat))
    await press(window.chat, "Retry")
    await until(lambda: controller.chat.history.answer == "Done.")
    assert "Incorrect API key" not in shown(window.chat)


async def test_the_wait_for_a_retry_counts_down(window, endpoint):
    endpoint.play(Raw("{}", 429, "application/json", {"Retry-After": "30"}))
    say(window, "Hello")
    first = await until(lambda: "Trying again in" in (text := shown(window.chat)) and text)
    await until(lambda: "Trying again in" in (text := shown(window.chat)) and text != first)


async def test_an_answer_that_ran_out_of_tokens_is_marked(window, controller, endpoint):
    endpoint.play(Raw(event({"content": "It began"}) + event(finish="length") + DONE))
    await controller.chat.send("Hello")
    await until(lambda: "cut off at the token limit" in shown(window.chat))


async def test_edits_and_retries_are_forks_that_flip_in_place(window, controller, endpoint):
    endpoint.play("One.", "Two.", "Again.", "Edited.")
    original = controller.chat
    await original.send("First")
    await original.send("Second")
    await press(window.chat, "Try again")
    await until(lambda: controller.chat.history.answer == "Again.")
    await press(window.chat, "Edit and resend")
    box = window.chat.body.findChild(MessageBox)
    box.set_text("Other")
    QTest.keyClick(box, Qt.Key.Key_Return)
    await until(lambda: "Edited." in shown(window.chat) and "3/3" in shown(window.chat))
    assert endpoint.requests[-1]["messages"][-1]["content"] == "Other"
    await press(window.chat, "Next version")
    await until(lambda: "1/3" in shown(window.chat))
    assert controller.chat is original and original.history.answer == "Two."
