import asyncio

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from stepglass.inspection import citations
from stepglass.search import file_searcher
from stepglass.ui.chat.source_chips import PassageDialog, SourceChips
from stepglass.ui.settings.files import FilesSection
from stepglass.ui.shell.file_indexing import FileIndexing
from support.chats import asked, until
from support.endpoint import calls
from support.window import press, say, shown, window  # noqa: F401


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path.resolve() / "Sales").mkdir()
    for name in "abcdef":
        (made / f"{name}.txt").write_text(f"The <b>rebate</b> of {name}", "utf-8")
    return made


def grant(controller, folder):
    controller.change_settings({("files", "folders"): (str(folder),)})


def drop(widget, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(each) for each in paths])
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(widget, QDragEnterEvent(QPointF(5, 5), *how))
    QApplication.sendEvent(widget, QDropEvent(QPointF(5, 5), *how))


async def test_chips_are_the_returned_passages_and_open_them(window, controller, endpoint, folder):
    grant(controller, folder)
    endpoint.play(calls("search_files", query="rebate"), "See e.txt and invented.pdf, p. 4.")
    say(window, "What is the rebate?")
    sources = await until(lambda: window.findChild(SourceChips))
    await press(window, "2 more")
    titles = [chip.text() for chip in sources.chips]
    assert titles[0] == "e.txt" and sorted(titles) == [f"{name}.txt" for name in "abcdef"]
    (folder / "e.txt").unlink()
    sources.chips[0].click()
    dialog = window.findChild(PassageDialog)
    await until(lambda: "moved or deleted" in dialog.warning.text())
    assert dialog.text.toPlainText() == "The <b>rebate</b> of e"
    dialog.close()


async def test_a_later_answer_has_only_the_sources_that_it_names(controller, endpoint, folder):
    grant(controller, folder)
    endpoint.play(calls("search_files", query="rebate"), "Found.", "As b.txt says.", "Bye.")
    chat = await asked(controller.engine)
    await chat.send("Where?")
    await chat.send("Thanks.")
    counts = [len(citations(chat.history, at)) for at in range(len(chat.history.main.entries))]
    assert counts == [0, 0, 6, 0, 1, 0, 0]


@pytest.mark.parametrize("place", ["chat", "sidebar"])
async def test_a_dropped_folder_is_granted_only_after_a_yes(window, engine, folder, home, place):
    target = window.chat if place == "chat" else window
    drop(target, folder)
    box = await until(lambda: window.findChild(QMessageBox))
    assert str(folder) in box.text() and not engine.settings.files.folders
    await press(box, "Grant")
    assert engine.settings.files.folders == (str(folder),)
    drop(target, folder)
    assert "already granted" in window.notice.message.text()
    drop(target, home.root)
    assert "own data" in window.notice.message.text()


async def test_indexing_shows_its_progress_and_then_what_failed(
    window, controller, folder, monkeypatch
):
    go_on, read_next = asyncio.Event(), file_searcher.read_next

    async def held(*arguments):
        await go_on.wait()
        return await read_next(*arguments)

    monkeypatch.setattr(file_searcher, "read_next", held)
    (folder / "odd.bin").write_bytes(b"\0\1\2" * 50)
    FileIndexing(controller, window)
    section = FilesSection(controller)
    section.show()
    grant(controller, folder)
    await until(lambda: "Indexing files: 0 of 7" in shown(window.sidebar))
    go_on.set()
    await until(lambda: "Up to date. Files: 7" in shown(section) and "odd.bin" in shown(section))
    assert window.sidebar.indexing.isHidden()
    section.deleteLater()
