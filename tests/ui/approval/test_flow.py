import asyncio
import shutil
import subprocess
import sys

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QInputMethodEvent, QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QPlainTextEdit, QWidget

from stepglass.base.language import set_language
from stepglass.base.threads import in_thread
from stepglass.chats.engine import Engine
from stepglass.ui.approval import dialog as dialog_module
from stepglass.ui.approval.change_list import ChangeRow
from stepglass.ui.approval.flow import ApprovalFlow
from stepglass.ui.widgets.basic import column
from support.chats import configure, notes, statuses, until
from support.endpoint import calls, says
from support.smtp import MailServer
from support.website import site  # noqa: F401
from support.widgets import show  # noqa: F401
from support.window import shown

CONTROL = Qt.KeyboardModifier.ControlModifier
NOTE = {"title": "Milk", "content": "Buy milk"}


class Window(QWidget):
    def __init__(self, controller):
        super().__init__()
        self.pane, self.composer = QWidget(), QLineEdit()
        self.setLayout(column(self.pane, self.composer))
        self.approvals = ApprovalFlow(controller, self, lambda: not self.composer.text(), self.pane)

    @property
    def dialog(self):
        return self.approvals.dialog


@pytest.fixture
async def window(controller, show, monkeypatch):
    monkeypatch.setattr(dialog_module, "DECISION_DELAY_MS", 30)
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nonexistent")
    window = show(Window(controller))
    window.activateWindow()
    await until(window.composer.hasFocus)
    return window


@pytest.fixture
def ask(controller, endpoint, window):
    async def ask(*asked):
        endpoint.play(says("", *asked or [("save_note", NOTE)]))
        await controller.chat.send("Please")
        return await until(lambda: window.dialog)

    return ask


async def press(button):
    await until(button.isEnabled)
    button.click()


def field(dialog, name):
    boxes = dialog.form.findChildren(QPlainTextEdit)
    return next(each for each in boxes if each.accessibleName() == name)


async def test_ctrl_enter_approves_and_the_focus_returns(ask, window, controller, home):
    dialog = await ask()
    assert dialog.windowTitle().startswith("Approve") and not dialog.isModal()
    assert dialog.approve.text() == "Save note" and "You can undo this." in shown(dialog)
    await until(lambda: dialog.isActiveWindow() and dialog.approve.isEnabled())
    assert notes(home) == []
    QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Return, CONTROL)
    await until(lambda: controller.chat.history.status == "answered" and not window.dialog)
    assert notes(home) == ["# Milk\n\nBuy milk\n"]
    await until(window.composer.hasFocus)


async def test_the_title_is_in_the_persons_language(ask):
    set_language("zh")
    assert (await ask()).windowTitle().startswith("批准")


async def test_a_plan_that_has_just_appeared_cannot_be_approved(ask, controller, monkeypatch):
    monkeypatch.setattr(dialog_module, "DECISION_DELAY_MS", 60_000)
    dialog = await ask()
    QTest.keyClick(dialog.reason, Qt.Key.Key_Return, CONTROL)
    QTest.mouseClick(dialog.approve, Qt.MouseButton.LeftButton)
    await asyncio.sleep(0.05)
    assert statuses(controller.chat) == ["waiting"]


async def test_neither_enter_alone_nor_a_held_key_approves(ask, controller):
    dialog = await ask()
    await until(dialog.approve.isEnabled)
    for target in (dialog, dialog.reason, dialog.approve):
        QTest.keyClick(target, Qt.Key.Key_Return)
        held = QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_Return, CONTROL, autorep=True)
        QApplication.sendEvent(target, held)
    await asyncio.sleep(0.05)
    assert statuses(controller.chat) == ["waiting"]


async def test_a_held_key_that_x11_does_not_mark_approves_nothing(ask, controller):
    dialog = await ask()
    await until(dialog.approve.isEnabled)

    def release_and_press(*times):
        for kind, time in zip((QEvent.Type.KeyRelease, QEvent.Type.KeyPress), times, strict=True):
            event = QKeyEvent(kind, Qt.Key.Key_Return, CONTROL)
            event.setTimestamp(time)
            QApplication.sendEvent(dialog.reason, event)

    release_and_press(5000, 5000)
    await asyncio.sleep(0.05)
    assert statuses(controller.chat) == ["waiting"]
    release_and_press(5040, 5200)
    await until(lambda: statuses(controller.chat) == ["ok"])


async def test_it_leaves_the_focus_to_someone_who_is_typing(ask, window):
    window.composer.setText("and also")
    dialog = await ask()
    assert dialog.testAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)


async def test_after_later_it_opens_only_on_request(ask, window, controller, engine):
    dialog, chat = await ask(), controller.chat
    QTest.keyClick(dialog.reason, Qt.Key.Key_Escape)
    controller.open(engine.new_chat())
    controller.open(chat)
    await asyncio.sleep(0.05)
    assert window.dialog is None and statuses(chat) == ["waiting"]
    controller.review_requested.emit(chat.history.waiting[0].id)
    assert window.dialog.isVisible()


async def test_it_follows_the_visible_chat_and_page(ask, window, controller, engine):
    await ask()
    chat = controller.chat
    controller.open(engine.new_chat())
    assert window.dialog is None
    controller.open(chat)
    await until(lambda: window.dialog)
    window.pane.hide()
    await until(lambda: window.dialog is None)
    window.pane.show()
    await until(lambda: window.dialog)


async def test_a_new_message_closes_it(ask, window, controller):
    await ask()
    await controller.chat.send("Never mind")
    await until(lambda: window.dialog is None)
    assert statuses(controller.chat) == ["skipped"]


async def test_a_decision_made_elsewhere_closes_it(ask, window, controller, engine, home):
    await ask()
    other = Engine(home)
    await other.chat(controller.chat.id).reject(controller.chat.history.waiting[0].id)
    await other.close()
    engine.poll()
    await until(lambda: window.dialog is None)


async def test_approving_never_runs_a_plan_other_than_the_one_shown(ask, window, controller, home):
    dialog, chat = await ask(), controller.chat
    other = Engine(home)
    edited = NOTE | {"content": "Buy beer"}
    await other.chat(chat.id).edit_call(chat.history.waiting[0].id, edited)
    await other.close()
    assert "Buy milk" in shown(dialog)  # the window has not seen the edit yet
    await press(dialog.approve)
    await until(lambda: notes(home) or (window.dialog and window.dialog.error.isVisible()))
    assert notes(home) == [] and statuses(chat) == ["waiting"]
    assert "The plan changed" in dialog.error.text() and "Buy beer" in shown(dialog)
    await press(dialog.approve)
    await until(lambda: chat.history.status == "answered")
    assert notes(home) == ["# Milk\n\nBuy beer\n"]


async def test_the_model_reads_why_it_was_rejected(ask, controller, endpoint, home):
    dialog = await ask()
    dialog.reason.setText("We have milk")
    await press(dialog.reject)
    await until(lambda: controller.chat.history.status == "answered")
    assert "We have milk" in endpoint.requests[-1]["messages"][-1]["content"]
    assert notes(home) == []


async def test_an_edit_gives_a_new_plan_that_needs_its_own_approval(ask, controller, home):
    dialog = await ask()
    await press(dialog.edit)
    field(dialog, "content").setPlainText("Buy oat milk")
    QTest.keyClick(field(dialog, "content"), Qt.Key.Key_Return, CONTROL)
    await until(lambda: dialog.form is None)
    assert "Buy oat milk" in shown(dialog) and notes(home) == []
    await press(dialog.approve)
    await until(lambda: controller.chat.history.status == "answered")
    assert notes(home) == ["# Milk\n\nBuy oat milk\n"]


async def test_a_bad_edit_says_why_and_loses_nothing(ask, controller):
    dialog = await ask(("send_email", {"to": "lin@example.com", "subject": "Hi", "body": "Run?"}))
    plan = controller.chat.history.waiting[0].plan
    assert "First mail to lin@example.com." in shown(dialog)
    await press(dialog.edit)
    field(dialog, "to").setPlainText("lin at home")
    field(dialog, "body").setPlainText("Walk?")
    dialog.apply.click()
    await until(dialog.error.isVisible)
    assert field(dialog, "body").toPlainText() == "Walk?" and dialog.apply.isEnabled()
    assert controller.chat.history.waiting[0].plan == plan


async def test_a_host_can_be_allowed_for_the_chat(ask, controller, site):
    controller.change_settings({("web", "enabled"): True})
    dialog = await ask(("fetch_url", {"url": site.page("/a", "<p>one</p>")}))
    assert "This cannot be undone." in shown(dialog) and dialog.allow_host.isVisible()
    dialog.allow_host.setChecked(True)
    host = dialog.plan.host
    await press(dialog.approve)
    await until(lambda: controller.chat.history.status == "answered")
    assert controller.chat.history.allowed_hosts == {host}


async def test_approving_while_stepping_pauses_again(ask, controller):
    dialog = await ask()
    controller.stepping = True
    await press(dialog.approve)
    await until(lambda: controller.chat.history.status == "paused")
    assert statuses(controller.chat) == ["ok"]


@pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("dbus-daemon"), reason="needs dbus-daemon"
)
async def test_a_window_in_the_background_notifies_in_plain_text(
    window, controller, endpoint, monkeypatch
):
    from jeepney import new_method_return
    from jeepney.bus_messages import message_bus
    from jeepney.io.blocking import open_dbus_connection

    command = ["dbus-daemon", "--session", "--nofork", "--print-address"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
        try:
            monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", daemon.stdout.readline().strip())
            with open_dbus_connection() as bus:
                bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.Notifications"))
                window.hide()
                await until(lambda: QApplication.activeWindow() is None)
                endpoint.play(calls("save_note", **NOTE))
                await controller.chat.send("Note <b>this</b>")
                while len((message := await in_thread(bus.receive, timeout=20)).body) < 8:
                    continue  # the bus's own signals
                bus.send(new_method_return(message, "u", (1,)))
        finally:
            daemon.terminate()
    assert message.body[3:5] == (
        "Stepglass is waiting for your approval",
        "Save this note?\nNote ‹b›this‹/b›",
    )


async def test_once_a_reason_is_typed_no_key_approves(ask, controller, home):
    dialog = await ask()
    await until(dialog.approve.isEnabled)
    QTest.keyClicks(dialog.reason, "no, wrong person")
    assert [x.property("role") for x in (dialog.reject, dialog.approve)] == ["primary", ""]
    decided = []
    dialog.approved.connect(lambda *_: decided.append("approved"))
    dialog.rejected.connect(decided.append)
    for key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
        QTest.keyClick(dialog.reason, key, CONTROL)
    QTest.keyClick(dialog.approve, Qt.Key.Key_Space)
    assert decided == []
    dialog.reason.clear()
    assert [x.property("role") for x in (dialog.reject, dialog.approve)] == ["", "primary"]
    QTest.keyClick(dialog.reason, Qt.Key.Key_Return, CONTROL)
    await until(lambda: notes(home))


async def test_a_reason_that_is_still_being_composed_counts_as_typed(ask):
    dialog = await ask()
    await until(dialog.approve.isEnabled)
    approved = []
    dialog.approved.connect(lambda *_: approved.append(True))
    QApplication.sendEvent(dialog.reason, QInputMethodEvent("bu dui", []))
    QTest.keyClick(dialog, Qt.Key.Key_Return, CONTROL)
    assert approved == []


async def test_a_click_approves_even_with_a_reason_typed(ask, home):
    dialog = await ask()
    await until(dialog.approve.isEnabled)
    QTest.keyClicks(dialog.reason, "hmm")
    QTest.mouseClick(dialog.approve, Qt.MouseButton.LeftButton)
    await until(lambda: notes(home))


THREE_NOTES = [("save_note", {"title": name, "content": f"Text {name}"}) for name in "abc"]


def rows(dialog):
    return [each for each in dialog.findChildren(ChangeRow) if each.isVisible()]


def click(widget):
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton)


async def ctrl_enter(dialog):
    await until(dialog.approve.isEnabled)
    QTest.keyClick(dialog.reason, Qt.Key.Key_Return, CONTROL)


async def test_one_dialog_lists_a_replys_changes_and_approves_the_ticked(ask, controller, home):
    dialog = await ask(THREE_NOTES[0], ("calculate", {"expression": "1+1"}), *THREE_NOTES[1:])
    assert dialog.windowTitle() == "Approve: Make these changes?"
    assert "Text a" in shown(dialog) and "Text c" not in shown(dialog)
    click(rows(dialog)[2].head)
    await until(lambda: "Text c" in shown(dialog) and "Text a" not in shown(dialog))
    click(rows(dialog)[1].tick)
    assert (dialog.count.text(), dialog.approve.text()) == ("2 of 3 ticked", "Make 2 changes")
    await ctrl_enter(dialog)
    await until(lambda: controller.chat.history.status == "answered")
    assert statuses(controller.chat) == ["ok", "ok", "rejected", "ok"] and len(notes(home)) == 2


async def test_a_mail_is_ticked_only_by_hand_with_its_preview_open(ask, window, controller, home):
    mail = "send_email", {"to": "lin@example.com", "subject": "Hi", "body": "Run at seven?"}
    with MailServer() as server:
        configure(home, server.settings)
        dialog = await ask(THREE_NOTES[0], mail)
        tick = rows(dialog)[1].tick
        assert not tick.isChecked() and "Run at seven?" not in shown(dialog)
        click(tick)
        assert not tick.isChecked()
        await until(lambda: "Run at seven?" in shown(dialog))
        click(tick)
        assert tick.isChecked()
        QTest.keyClick(dialog.reason, Qt.Key.Key_Escape)
        controller.review_requested.emit(controller.chat.history.waiting[0].id)
        await ctrl_enter(await until(lambda: window.dialog))
        await until(lambda: controller.chat.history.status == "answered")
        assert statuses(controller.chat) == ["ok", "rejected"] and server.received == []


async def test_only_the_fetches_that_need_approval_are_counted(ask, controller, endpoint, site):
    controller.change_settings({("web", "enabled"): True})
    typed, other = (site.page(f"/{name}", "<p>Text</p>") for name in "ab")
    await controller.chat.send(f"Remember {typed}")
    dialog = await ask(THREE_NOTES[0], *(("fetch_url", {"url": x}) for x in (typed, other)))
    assert dialog.count.text() == "1 of 2 ticked"


async def test_in_a_list_a_reason_keeps_keys_from_approving_and_goes_to_all(ask, controller):
    dialog = await ask(*THREE_NOTES)
    QTest.keyClicks(dialog.reason, "no")
    await ctrl_enter(dialog)
    await press(dialog.reject)
    await until(lambda: controller.chat.history.status == "answered")
    assert [x.decision.reason for x in controller.chat.history.calls.values()] == ["no"] * 3
    assert statuses(controller.chat) == ["rejected"] * 3


async def test_a_queued_change_can_be_edited_and_the_ticks_stay(ask, controller, home):
    dialog = await ask(*THREE_NOTES)
    click(rows(dialog)[0].tick)
    click(rows(dialog)[1].head)
    await press(dialog.edit)
    field(dialog, "content").setPlainText("Edited")
    dialog.apply.click()
    await until(lambda: dialog.form is None and "Edited" in shown(dialog))
    await ctrl_enter(dialog)
    await until(lambda: controller.chat.history.status == "answered")
    assert notes(home) == ["# b\n\nEdited\n", "# c\n\nText c\n"]


async def test_an_unticked_file_gives_a_new_plan_and_stays_unticked_after_later(
    ask, window, controller, tmp_path
):
    (folder := tmp_path / "work").mkdir()
    controller.change_settings({("files", "folders"): [str(folder)]})
    for name in "abc":
        (folder / name).touch()
    dialog = await ask(("move_files", {"moves": [{"path": x, "to": f"{x}2"} for x in "abc"]}))
    await until(dialog.approve.isEnabled)
    click(rows(dialog)[0].tick)
    assert dialog.count.text() == "0 of 3 ticked" and not dialog.approve.isEnabled()
    click(rows(dialog)[0].tick)
    rows(dialog)[0].items.item(1).setCheckState(Qt.CheckState.Unchecked)
    assert dialog.count.text() == "Making the new plan…" and not dialog.approve.isEnabled()
    await until(dialog.approve.isEnabled)
    QTest.keyClick(dialog.reason, Qt.Key.Key_Escape)
    [call] = controller.chat.history.waiting
    controller.review_requested.emit(call.id)
    await ctrl_enter(window.dialog)
    await until(lambda: controller.chat.history.status == "answered")
    assert sorted(path.name for path in folder.iterdir()) == ["a2", "b", "c2"]
    assert call.plan.items == ["a → a2", "c → c2"]
