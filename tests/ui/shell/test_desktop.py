import signal
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from stepglass.ui.shell.desktop import Desktop
from stepglass.ui.widgets.theme import colour
from support.chats import until
from support.window import buttons, held, press, say, shown  # noqa: F401

LAUNCH = [sys.executable, "-m", "stepglass.ui"]


@pytest.fixture
async def desktop(qapp, engine):
    qapp.setQuitOnLastWindowClosed(False)
    engine.change_settings({("language",): "en"})
    font, made = qapp.font(), Desktop(qapp, engine)
    made.window.activateWindow()
    await until(lambda: made.loading)
    yield made
    if engine.listeners:
        await made.close()
    qapp.setFont(font)


async def test_language_size_and_theme_change_at_once_even_during_a_run(desktop, held, qapp):
    say(desktop.window, "Hello")
    await until(lambda: "Half" in shown(desktop.window))
    desktop.window.chat.composer.box.insertPlainText("a draft")
    size = qapp.font().pointSizeF()
    desktop.window.activateWindow()
    await until(desktop.window.isActiveWindow)
    QTest.keyClick(desktop.window, Qt.Key.Key_Equal, Qt.KeyboardModifier.ControlModifier)
    await until(lambda: qapp.font().pointSizeF() == pytest.approx(size * 1.1))
    desktop.controller.change_settings({("language",): "zh", ("theme",): "dark"})
    await until(lambda: buttons(desktop.window, "停止"))
    held.set()
    await until(lambda: "Half and whole." in shown(desktop.window))
    assert desktop.window.chat.composer.box.toPlainText() == "a draft"
    assert colour("page").lightness() < 60


async def test_the_chat_its_draft_and_the_layout_survive_a_restart(desktop, qapp, engine):
    await desktop.controller.chat.send("Hello")
    desktop.window.chat.composer.box.insertPlainText("unsent")
    desktop.window.toggle_sidebar()
    await desktop.close()
    again = Desktop(qapp, engine)
    assert again.window.chat.title.text() == "Hello"
    assert again.window.chat.composer.box.toPlainText() == "unsent"
    assert again.window.sidebar.isHidden()
    await again.close()


async def test_closing_during_a_run_asks_first(desktop, held):
    say(desktop.window, "Hello")
    await until(lambda: desktop.controller.chat.history.status == "running")
    desktop.window.close()
    assert desktop.window.isVisible() and not desktop.quitting.is_set()
    await press(desktop.window.findChild(QMessageBox), "Stop and quit")
    assert desktop.quitting.is_set()
    await desktop.close()
    assert desktop.controller.chat.history.status == "stopped"


async def test_a_mistake_in_the_settings_is_shown_until_it_is_mended(desktop, home):
    good = home.settings.read_text()
    home.settings.write_text(f"{good}\n[oops", "utf-8")
    await until(lambda: "has a mistake" in shown(desktop.window))
    home.settings.write_text(good, "utf-8")
    await until(lambda: "has a mistake" not in shown(desktop.window))


async def test_an_unexpected_error_is_shown_once_and_logged_without_its_words(desktop, home):
    for _ in range(2):
        try:
            raise KeyError("sk-secret")
        except KeyError as error:
            desktop.report(error)
    (box,) = desktop.window.findChildren(QMessageBox)
    log = home.root.joinpath("errors.log").read_text()
    assert "KeyError" in log and "test_desktop.py" in log
    assert "sk-secret" not in log + box.text()


async def test_pages_are_built_when_first_opened(desktop):
    window = desktop.window
    assert list(window.pages) == ["chat"]
    for name, link in window.sidebar.pages.items():
        link.click()
        assert window.pages[name].isVisible() and not window.chat.isVisible()
    QTest.keyClick(window.sidebar, Qt.Key.Key_Escape)
    assert window.chat.isVisible()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
async def test_a_second_launch_yields_to_the_first_which_ends_cleanly_on_a_signal(home, endpoint):
    with subprocess.Popen(LAUNCH, stderr=subprocess.PIPE, text=True) as first:
        try:
            await until(home.index.exists, 60)
            assert subprocess.run(LAUNCH, timeout=60).returncode == 0
            first.send_signal(signal.SIGTERM)
            assert first.wait(30) == 0
            assert "Traceback" not in first.stderr.read()
        finally:
            first.kill()
    assert not home.root.joinpath("errors.log").exists()


def test_a_damaged_database_is_explained_and_left_alone(home):
    home.database.write_text("not a database" * 100)
    with subprocess.Popen(LAUNCH, stderr=subprocess.PIPE, text=True) as program:
        told = any("The file is damaged" in line for line in program.stderr)
        program.kill()
    assert told and home.database.read_text() == "not a database" * 100
