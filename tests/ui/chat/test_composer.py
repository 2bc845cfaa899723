from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import QImage, QInputMethodEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

from stepglass.ui.chat.message_box import MAX_PASTE_CHARS
from support.chats import statuses, until
from support.endpoint import calls
from support.window import held, press, say, shown, window  # noqa: F401


def messages(controller):
    return [said.text for said in controller.chat.history.messages.values()]


async def test_it_has_the_focus_and_enter_sends_while_shift_enter_breaks(window, controller):
    box = window.chat.composer.box
    assert window.focusWidget() is box
    QTest.keyClicks(box, "one")
    QTest.keyClick(box, Qt.Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    say(window, "two")
    await until(lambda: controller.chat.history.answer)
    assert (messages(controller), box.toPlainText()) == (["one\ntwo"], "")
    assert window.chat.composer.context.text().endswith("of 59,904")


async def test_the_enter_of_an_input_method_sends_nothing(window, qapp):
    box = window.chat.composer.box
    box.insertPlainText("你")
    qapp.sendEvent(box, QInputMethodEvent("hao", []))
    QTest.keyClick(box, Qt.Key.Key_Return)
    assert box.toPlainText() == "你"


async def test_a_message_that_cannot_be_stored_comes_back(window, engine):
    engine.store.database.run("PRAGMA query_only = ON")
    say(window, "Keep me")
    await until(lambda: "Cannot use" in shown(window.notice))
    assert window.chat.composer.box.toPlainText() == "Keep me"


async def test_messages_sent_during_a_run_wait_their_turn(window, controller, held):
    for text in ("first", "second", "third", "unwanted"):
        say(window, text)
    await press(window, "Withdraw")
    assert window.chat.composer.box.toPlainText() == "unwanted"
    await until(lambda: "Queued\nsecond" in shown(window.chat.composer))
    held.set()
    await until(lambda: len(messages(controller)) == 3 and controller.chat.history.answer)
    assert messages(controller) == ["first", "second", "third"]


async def test_a_queued_message_never_skips_an_approval(window, controller, endpoint):
    endpoint.play(calls("save_note", title="a", content="b"))
    say(window, "first")
    say(window, "second")
    await until(lambda: "Held" in shown(window.chat.composer))
    assert (messages(controller), statuses(controller.chat)) == (["first"], ["waiting"])
    await controller.chat.approve(controller.chat.history.waiting[0].id)
    await until(lambda: messages(controller) == ["first", "second"])
    assert statuses(controller.chat) == ["ok"]


async def test_stop_keeps_the_partial_answer_and_hands_the_queue_back(window, controller, held):
    say(window, "first")
    await until(lambda: "Half" in shown(window.chat))
    say(window, "second")
    await press(window.chat.composer, "Stop")
    await until(lambda: window.chat.composer.box.toPlainText() == "second")
    await until(lambda: "Stopped before the end" in shown(window.chat))
    assert messages(controller) == ["first"]


async def test_each_chat_has_its_own_draft(window, controller):
    first, box = controller.chat, window.chat.composer.box
    await first.send("Hello")
    box.insertPlainText("for the first")
    window.sidebar.new_chat()
    assert box.toPlainText() == ""
    controller.open(first)
    assert box.toPlainText() == "for the first"


async def test_files_pictures_and_long_texts_paste_as_attachments(window, controller, tmp_path):
    (tmp_path / "a.txt").write_text("from a file")
    files, picture, text = QMimeData(), QMimeData(), QMimeData()
    files.setUrls([QUrl.fromLocalFile(tmp_path / name) for name in ("a.txt", "gone.txt")])
    image = QImage(4, 4, QImage.Format.Format_RGB32)
    image.fill(0)
    picture.setImageData(image)
    text.setText("x" * (MAX_PASTE_CHARS + 1))
    for data in (files, picture, text):
        window.chat.composer.box.insertFromMimeData(data)
    await until(window.chat.composer.send_button.isEnabled)
    await until(lambda: "gone.txt" in shown(window.notice))
    say(window, "Read these")
    said = await until(lambda: controller.chat.history.main.goal)
    got = {
        each.name: len(each.text) if not each.is_picture else "image" for each in said.attachments
    }
    assert got == {
        "a.txt": 11,
        "Pasted picture.png": "image",
        "Pasted text.txt": MAX_PASTE_CHARS + 1,
    }


async def test_a_tool_switched_off_in_the_menu_is_not_offered(window, controller, endpoint):
    window.chat.composer.tools.click()
    menu = await until(lambda: window.chat.composer.tools.findChild(QMenu))
    action = next(x for x in menu.actions() if x.text().startswith("calculate\t~"))
    menu.setActiveAction(action)
    QTest.keyClick(menu, Qt.Key.Key_Space)
    assert menu.isVisible()
    menu.close()
    say(window, "Hello")
    await until(lambda: controller.chat.history.answer)
    offered = [tool["function"]["name"] for tool in endpoint.requests[0]["tools"]]
    assert "calculate" not in offered and "save_note" in offered


async def test_the_model_can_be_switched_in_the_middle_of_a_chat(window, controller, endpoint):
    await controller.chat.send("One")
    other = {"url": endpoint.url, "model": "other"}
    controller.change_settings({("profiles", "b", key): value for key, value in other.items()})
    window.chat.model.choose("b")
    await controller.chat.send("Two")
    assert [request["model"] for request in endpoint.requests] == ["scripted", "other"]
    assert window.chat.model.text() == "b ▾"
    assert 'profile = "b"' in controller.engine.home.settings.read_text()
