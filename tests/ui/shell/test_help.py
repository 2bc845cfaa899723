from importlib.metadata import version

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtTest import QTest

from stepglass.ui.shell.help import HelpDialog, shortcuts_of
from support.chats import until
from support.window import press, shown, window  # noqa: F401


async def test_every_shortcut_of_the_window_is_described(window):
    await until(lambda: window.inspector)
    listed = {keys[0].toString(): meaning for keys, meaning in shortcuts_of(window)}
    assert {"Ctrl+N", "F1", "F8"} <= listed.keys()
    assert [keys for keys, meaning in listed.items() if not meaning] == []


async def test_help_lists_a_new_shortcut_and_tells_the_version(window):
    QShortcut(QKeySequence("F7"), window).setWhatsThis("Do something new")
    await until(window.isActiveWindow)
    QTest.keyClick(window, Qt.Key.Key_F1)
    dialog = await until(lambda: window.findChild(HelpDialog))
    assert "Do something new\nF7" in shown(dialog)
    dialog.tabs.setCurrentIndex(1)
    assert f"Stepglass {version('stepglass')}" in shown(dialog)
    await press(dialog, "Close")


async def test_every_page_has_an_icon_in_the_sidebar(window):
    assert [x for x, each in window.sidebar.pages.items() if each.icon().pixmap(20).isNull()] == []
