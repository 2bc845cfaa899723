from datetime import date, datetime

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog, QMessageBox

from stepglass.base.errors import NotFound
from stepglass.chats.engine import Engine
from stepglass.log.listing import ChatRow
from stepglass.ui.chat.chat_list_lines import lines_for
from stepglass.ui.chat.chat_menu import chat_menu
from support.chats import until
from support.window import press, shown, window  # noqa: F401

TODAY = date(2026, 5, 12)


def on(day):
    return datetime(2026, 5, day, 12).timestamp()


def titles(window):
    return [line.text for line in window.sidebar.chats.lines if line.chat]


def choose(window, controller, name):
    menu = chat_menu(window, controller, controller.chat)
    next(action for action in menu.actions() if action.text() == name).trigger()


def test_chats_are_grouped_by_day_with_forks_folded_under_their_origin():
    chats = [
        ChatRow("a", "A", updated=on(1)),
        ChatRow("b", "B", updated=on(11)),
        ChatRow("c", "A", "approval", 1, on(12), origin="a", fork_step=2),
        ChatRow("d", "Orphan", updated=on(2), origin="deleted"),
    ]
    folded = lines_for(chats, [], TODAY)
    assert [x.text for x in folded] == ["Today", "A", "Yesterday", "B", "2026-05-02", "Orphan"]
    assert (folded[1].forks, folded[1].waiting) == (1, 1)
    assert [x.text for x in lines_for(chats, ["c"], TODAY)][1:3] == ["A", "fork at step 2"]


async def test_a_chat_can_be_renamed_and_kept_out_of_memory(window, controller, engine):
    await controller.chat.send("Hello")
    choose(window, controller, "Rename…")
    dialog = window.findChild(QInputDialog)
    dialog.setTextValue("Greeting")
    dialog.accept()
    await until(lambda: titles(window) == ["Greeting"])
    choose(window, controller, "Keep out of memory")
    assert not engine.chats()[0].remembered


async def test_deleting_asks_first_spares_forks_and_clears_the_draft(window, controller, home):
    await controller.chat.send("Hello")
    fork = controller.chat.fork(1)
    window.chat.composer.box.insertPlainText("a secret draft")
    await until(home.root.joinpath("window.json").exists)
    choose(window, controller, "Delete…")
    assert "forks" in window.findChild(QMessageBox).text()
    await press(window.findChild(QMessageBox), "Delete")
    await until(lambda: [x.chat for x in window.sidebar.chats.lines if x.chat] == [fork.id])
    assert "secret" not in home.root.joinpath("window.json").read_text()
    assert not controller.chat.history.messages


async def test_it_shows_what_another_program_did(window, controller, home):
    other = Engine(home)
    chat = other.new_chat()
    await chat.send("From outside")
    controller.poll()
    await until(lambda: titles(window) == ["From outside"])
    window.sidebar.chats.open_neighbour(1)
    await chat.send("And more")
    controller.poll()
    await until(lambda: "And more" in shown(window.chat))
    await other.delete(chat.id)
    await other.close()
    with pytest.raises(NotFound):
        controller.chat.body(chat.history.steps[0].request.request)
    controller.poll()
    await until(lambda: not titles(window) and "And more" not in shown(window.chat))


async def test_a_search_leads_to_the_passage(window, controller):
    chat = controller.chat
    for text in ("Hello", "杭州的天气", "Goodbye"):
        await chat.send(text)
    window.sidebar.new_chat()
    await controller.chat.send("Unrelated")
    window.sidebar.search.setText("天气")
    await until(lambda: window.sidebar.chats.hits)
    asked = []
    controller.entry_requested.connect(asked.append)
    QTest.keyClick(window.sidebar.search, Qt.Key.Key_Return)
    assert controller.chat is chat and asked == [chat.history.main.entries[2].seq]


async def test_an_export_can_be_imported_and_a_damaged_one_is_refused(window, controller, tmp_path):
    original, path = controller.chat, tmp_path / "chat.jsonl"
    await original.send("Hello")
    path.write_bytes(b"".join(controller.engine.export_lines(original.id)))
    window.sidebar.import_chat(str(path))
    await until(lambda: titles(window) == ["Hello", "Hello"] and controller.chat is not original)
    path.write_text("nonsense")
    window.sidebar.import_chat(str(path))
    await until(lambda: shown(window.notice))
