"""Sends a desktop notification when a tool call needs approval and the window is inactive."""

import sys
from contextlib import suppress

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication, QSystemTrayIcon, QWidget

from ...base.invisible import reveal_invisible
from ...base.language import tr
from ...base.text import one_line
from ...base.threads import in_thread
from ...chats import LiveChat
from ...tools import Plan
from ..shell.controller import Controller

NOTIFICATION_MS = 10_000
# Some desktops read markup in a notification and some do not, so escaping would not suit both.
_NO_MARKUP = str.maketrans("<>&", "‹›＆")


class Notifier(QObject):
    def __init__(self, controller: Controller, window: QWidget) -> None:
        super().__init__(window)
        self._controller, self._window = controller, window
        self._chat: LiveChat | None = None

    def notify(self, chat: LiveChat, plan: Plan) -> None:
        self._chat = chat
        title = tr("Stepglass is waiting for your approval")
        lines = (reveal_invisible(one_line(text, 100)) for text in (plan.title, chat.history.title))
        body = "\n".join(lines).translate(_NO_MARKUP)
        QApplication.alert(self._window)
        if QSystemTrayIcon.isSystemTrayAvailable():
            tray = QSystemTrayIcon(self._window.windowIcon(), self)
            tray.messageClicked.connect(self._go_to_chat)
            tray.activated.connect(self._go_to_chat)
            tray.show()
            tray.showMessage(title, body, msecs=NOTIFICATION_MS)
            QTimer.singleShot(NOTIFICATION_MS, tray, tray.deleteLater)
        elif sys.platform == "linux":
            self._controller.spawn(in_thread(_notify_desktop, title, body))

    def _go_to_chat(self) -> None:
        if self._chat and self._controller.engine.exists(self._chat.id):
            self._controller.open(self._chat)
        self._window.raise_()
        self._window.activateWindow()


def _notify_desktop(title: str, body: str) -> None:
    """Use jeepney, a dependency of keyring, because PySide cannot send an unsigned integer."""
    from jeepney import DBusAddress, new_method_call  # type: ignore[import-untyped]
    from jeepney.io.blocking import open_dbus_connection  # type: ignore[import-untyped]

    name = "org.freedesktop.Notifications"
    service = DBusAddress("/org/freedesktop/Notifications", name, name)
    arguments: tuple[object, ...] = (
        "Stepglass",
        0,
        "stepglass",
        title,
        body,
        [],
        {},
        NOTIFICATION_MS,
    )
    # With no session bus there is still the alert, and the mark in the chat list.
    with suppress(KeyError, OSError, ValueError, RuntimeError), open_dbus_connection() as bus:
        call = new_method_call(service, "Notify", "susssasa{sv}i", arguments)
        bus.send_and_get_reply(call, timeout=5)
