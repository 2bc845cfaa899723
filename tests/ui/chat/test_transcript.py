import asyncio

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor, QDesktopServices, QGuiApplication, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from stepglass.log import events as e
from stepglass.ui.chat.calls import CallRow
from stepglass.ui.chat.message_box import MessageBox
from stepglass.ui.chat.thumbnails import Thumbnail
from stepglass.ui.chat.transcript import MAX_ROWS
from support.chats import configure, until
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


async def test_a_call_reads_as_a_sentence_with_the_tools_name_on_hover(
    window, controller, endpoint
):
    endpoint.play(calls("calculate", expression="6*7"))
    await controller.chat.send("Go")
    (row,) = window.chat.findChildren(CallRow)
    assert (row.sentence.text(), row.summary.text()) == ("Calculate 6*7", "42")
    assert ">calculate\n" in row.toolTip()


async def test_a_false_claim_is_marked_on_its_answer(window, controller, endpoint):
    endpoint.play("Hello.", "I've sent the email.")
    await controller.chat.send("Hi")
    await controller.chat.send("Mail Lin")
    _, honest, _, false = window.chat.body.rows
    await until(lambda: "But no tool did that." in shown(false))
    assert "⚠" not in shown(honest)


async def test_a_plan_step_leaves_no_gap(window, controller, endpoint, home):
    configure(home, '[model]\nprotocol = "guided"')
    endpoint.play('{"tools": []}', "Hello!")
    await controller.chat.send("Hi")
    message, plan, answer = window.chat.body.rows
    await until(lambda: answer.y() - message.y() - message.height() == 10)
    assert plan.isHidden() and "Hello!" in shown(answer)


async def test_a_copied_answer_keeps_its_formatting(window, controller, endpoint):
    answer = "**Yes** <i> $x^2$\n\n| a |\n|---|\n| 1 |"
    endpoint.play(answer)
    await controller.chat.send("Well?")
    await press(window.chat, "Copy answer")
    data = QGuiApplication.clipboard().mimeData()
    assert data.text() == answer
    assert "<strong>Yes</strong> &lt;i&gt; $x^2$" in data.html() and "<td>1</td>" in data.html()
    QGuiApplication.clipboard().clear()


async def test_an_attached_picture_has_a_thumbnail_before_and_after_sending(window, tmp_path):
    def is_red(parent):
        images = [each.pixmap().toImage() for each in parent.findChildren(Thumbnail)]
        return any(each.pixelColor(5, 5) == QColor("red") for each in images)

    picture = QImage(600, 400, QImage.Format.Format_RGB32)
    picture.fill(QColor("red"))
    picture.save(str(tmp_path / "red.png"))
    window.chat.composer.attach_files([str(tmp_path / "red.png")])
    await until(lambda: is_red(window.chat.composer))
    say(window, "Look")
    await until(lambda: is_red(window.chat.body))


async def test_selecting_scrolls_to_the_start_of_the_step_or_to_the_call(
    window, controller, endpoint
):
    long = "Line.\n\n" * 60
    endpoint.play(says(long, ("calculate", {"expression": "1+1"})), long)
    await controller.chat.send("Go")
    transcript = window.chat.body
    _, first, last = transcript.rows
    await until(lambda: not last.view.drawing and top_of(last, transcript) < 0)
    (call,) = first.calls.rows.values()
    for place, widget in [((2, ""), last), ((1, ""), first), ((1, call.call.id), call)]:
        controller.selected.emit(*place)
        await until(lambda widget=widget: 0 <= top_of(widget, transcript) < 200)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"summary": "So far", "quoted": ("m0", "m1")}, "also sees 2 of your short messages"),
        ({"dropped": 2}, "what is above is left out for now"),
        ({"summary": "So far", "dropped": 1}, "the rest of what is above is left out for now"),
    ],
)
async def test_the_summarys_marker_wordswhat_the_model_sees(
    engine, controller, window, fields, words
):
    messages = [e.UserMessage(f"m{n}", f"Message {n}") for n in range(3)]
    engine.store.append("cut", 0, [*messages, e.Compacted(start=2, **fields)])
    controller.open(engine.chat("cut"))
    await until(lambda: words in shown(window.chat.body.summary))


async def test_a_damaged_chat_offers_no_way_to_go_on(engine, controller, window):
    engine.store.append("bad", 0, [e.UserMessage("m", "Hello"), e.ToolStarted("missing")])
    controller.open(engine.chat("bad"))
    await until(lambda: "This chat is damaged" in shown(window.chat))
    offered = [x for name in ("Retry", "Continue") for x in buttons(window, name) if x.isEnabled()]
    assert offered == []


async def test_selecting_a_far_step_or_the_summary_brings_it_into_view(window, controller):
    for number in range(25):
        await controller.chat.send(f"Message {number}")
        if number == 10:
            await controller.chat.summarise()
    controller.chat_opened.emit()  # only the last rows have widgets again
    transcript = window.chat.body
    controller.selected.emit(3, "")
    (row,) = (x for x in transcript.rows if getattr(x, "step", None) and x.step.number == 3)
    await until(lambda: row.isVisible() and 0 < top_of(row, transcript) < 200)
    controller.selected.emit(12, "")
    marker = transcript.summary
    await until(lambda: marker.isVisible() and 0 < top_of(marker, transcript) < 200)
