"""Where the parts of the window meet."""

import asyncio
from itertools import islice

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QScrollArea

from stepglass.config.settings_file import VARIABLES
from stepglass.ui.chat.calls import CallRow
from stepglass.ui.shell.window import MainWindow
from support.chats import until
from support.endpoint import calls, says
from support.widgets import show  # noqa: F401
from support.window import buttons, press, say, window  # noqa: F401

NOTE = ("save_note", {"title": "Milk", "content": "Buy milk"})
MAIL = ("send_email", {"to": "a@example.com", "subject": "Hi", "body": "Hello"})


@pytest.fixture
def no_model(endpoint, monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def two_models(no_model, engine, endpoint):
    changes = {("model", "profile"): "local"}
    for name in ("local", "cloud"):
        changes |= {("profiles", name, "url"): endpoint.url, ("profiles", name, "model"): name}
    engine.change_settings(changes)


async def answered(window, controller, text):
    count = len(controller.chat.history.messages)
    say(window, text)
    await until(lambda: len(controller.chat.history.messages) > count)
    await until(lambda: not controller.chat.running)


def tab(modifier=Qt.KeyboardModifier.NoModifier):
    QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab, modifier)
    return QApplication.focusWidget()


def bottom(widget):
    return widget.mapToGlobal(QPoint(0, widget.height())).y()


async def test_a_chat_keeps_its_model_when_another_chat_picks_one(
    two_models, window, controller, endpoint
):
    await answered(window, controller, "Private")
    first = controller.chat
    window.sidebar.new_chat()
    window.chat.model.choose("cloud")
    await answered(window, controller, "Public")
    controller.open(first)
    await answered(window, controller, "Still private")
    assert [each["model"] for each in endpoint.requests] == ["local", "cloud", "local"]


async def test_tab_follows_the_layout_into_parts_that_were_built_late(no_model, window):
    box, welcome = window.chat.composer.box, window.chat.body
    await until(lambda: box.hasFocus() and welcome.isVisible())
    assert tab(Qt.KeyboardModifier.ShiftModifier) is welcome.start
    assert tab() is box
    panes = [window.sidebar, welcome, window.chat.composer, window.inspector]
    window.sidebar.search.setFocus()
    stops = list(islice(iter(tab, window.sidebar.search), 60))
    passed = [pane for stop in stops for pane in panes if pane.isAncestorOf(stop)]
    assert list(dict.fromkeys(passed)) == panes


async def test_the_waiting_call_stays_in_sight_above_the_dialog(window, controller, endpoint):
    endpoint.play("A line.\n\n" * 60, says("", NOTE))
    await answered(window, controller, "Fill the screen")
    await answered(window, controller, "Note it")
    dialog = await until(lambda: window.approvals.dialog)
    row, top = window.chat.findChild(CallRow), dialog.frameGeometry().top()
    await until(lambda: top - 100 < bottom(row) <= top)
    dialog.close()
    await until(lambda: bottom(row) > bottom(window.chat.body) - 100)


async def test_the_dialog_keeps_off_a_composer_that_grows(window, controller, endpoint):
    endpoint.play(says("", NOTE))
    await answered(window, controller, "Note it")
    dialog, composer = await until(lambda: window.approvals.dialog), window.chat.composer
    height = composer.height()
    composer.box.insertPlainText("A line\n" * 6)
    await until(lambda: composer.height() > height)
    await until(lambda: bottom(dialog) <= bottom(composer) - composer.height())


async def test_the_dialog_takes_no_keys_from_another_window(window, controller, endpoint, show):
    other = show(QLineEdit())
    other.activateWindow()
    await until(other.isActiveWindow)
    endpoint.play(says("", NOTE))
    await controller.chat.send("Note it")
    dialog = await until(lambda: window.approvals.dialog)
    assert dialog.testAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)


async def test_the_dialog_takes_no_keys_from_a_search(window, controller, endpoint):
    window.sidebar.search.setFocus()
    window.sidebar.search.setText("mil")
    endpoint.play(says("", NOTE))
    await controller.chat.send("Note it")
    dialog = await until(lambda: window.approvals.dialog)
    assert dialog.testAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)


async def test_the_dialog_grows_to_hold_the_next_plan(window, controller, endpoint):
    endpoint.play(says("", NOTE), says("", MAIL))
    await answered(window, controller, "Both")
    first = await until(lambda: window.approvals.dialog)
    await until(first.approve.isEnabled)
    first.approve.click()
    dialog = await until(lambda: (x := window.approvals.dialog) and x.plan.recipients and x)
    await until(dialog.approve.isEnabled)
    assert dialog.findChild(QScrollArea).verticalScrollBar().maximum() == 0


async def test_later_outlasts_a_rebuilt_window(window, controller, endpoint, show):
    endpoint.play(says("", NOTE))
    await answered(window, controller, "Note it")
    (await until(lambda: window.approvals.dialog)).close()
    rebuilt = show(MainWindow(controller))
    await until(lambda: buttons(rebuilt.chat, "Review"))
    await asyncio.sleep(0.05)
    assert rebuilt.approvals.dialog is None


async def test_shortcuts_work_from_the_dialog(window, controller, endpoint):
    endpoint.play(says("", NOTE))
    await answered(window, controller, "Note it")
    dialog = await until(lambda: window.approvals.dialog)
    await until(dialog.isActiveWindow)
    QTest.keyClick(dialog.reason, Qt.Key.Key_N, Qt.KeyboardModifier.ControlModifier)
    await until(lambda: not controller.chat.history.messages and window.chat.composer.hasFocus())


async def test_a_narrow_window_shows_the_side_pane_last_asked_for(window):
    window.resize(640, 700)
    await until(lambda: not window.inspector.isVisible())
    assert (window.width(), window.sidebar.isVisible()) == (640, True)
    window.toggle_inspector()
    assert window.inspector.isVisible() and not window.sidebar.isVisible()
    window.resize(1200, 700)
    await until(lambda: window.inspector.isVisible() and window.sidebar.isVisible())


async def test_a_page_that_was_visited_does_not_squeeze_the_side_panes(window):
    window.resize(1024, 700)
    await until(lambda: window.inspector.width() < 350)
    before = window.chat.width()
    for page in ("checks", "chat"):
        window.show_page(page)
        await asyncio.sleep(0.05)
    assert window.chat.width() == before


@pytest.mark.parametrize("page", ["notes", "actions", "tools", "checks", "settings"])
async def test_a_page_takes_the_keys_and_tab_leads_out_of_it(window, page):
    window.show_page(page)
    await asyncio.sleep(0.05)
    assert window.pages[page].isAncestorOf(window.focusWidget())
    assert any(tab() is window.sidebar.search for _ in range(40))


async def test_a_file_named_by_an_import_is_never_offered(window, controller, endpoint, tmp_path):
    endpoint.play(calls(NOTE[0], **NOTE[1]))
    await answered(window, controller, "Note it")
    chat, engine, export = controller.chat, controller.engine, tmp_path / "chat.jsonl"
    await chat.approve(chat.history.waiting[0].id)
    export.write_bytes(b"".join(engine.export_lines(chat.id)))
    imported = await engine.import_chat(export)
    fork = imported.fork(2)  # cut before the event that marks the import
    for each, offers in ((chat.fork(2), 1), (imported, 0), (fork, 0), (fork.fork(2), 0)):
        controller.open(each)
        await until(lambda: any(x.isVisible() for x in window.chat.findChildren(CallRow)))
        assert len(buttons(window.chat, "Open")) == offers
        assert each.history.typed == ["Note it"] * offers  # nor do its addresses count as typed
