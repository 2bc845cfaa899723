"""A window with a typist inside: `typist.py bare|stepglass`. Each line of input is one order.

It first prints two monotonic times: when a key had shown in the window, and when every pane had
been painted. After that, `new` starts a chat, and any other line is sent as a message. It prints
another line when each is done.
"""

import sys
import time

from PySide6 import QtWidgets
from PySide6.QtCore import QEvent, QSocketNotifier, Qt, QTimer
from PySide6.QtGui import QKeyEvent


class Application(QtWidgets.QApplication):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._orders = QSocketNotifier(0, QSocketNotifier.Type.Read, enabled=False)
        self._orders.activated.connect(lambda: self._begin(self._obey(input())))
        self._clock = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer, timeout=self._go_on)
        self._begin(self._start())

    def _begin(self, work):
        self._orders.setEnabled(False)
        self._work = work
        self._clock.start()

    def _go_on(self):
        if next(self._work, "done") == "done":
            self._clock.stop()  # so that an idle window is left alone
            self._orders.setEnabled(True)
            print(self._typed_at, time.monotonic(), flush=True)

    def _start(self):
        yield from self._first_key()
        self._typed_at = time.monotonic()
        if not isinstance(self._window, QtWidgets.QPlainTextEdit):
            while not _is_whole(self._window):
                yield
            self._window.repaint()

    def _first_key(self):
        while not (shown := [w for w in self.topLevelWidgets() if _is_on_screen(w)]):
            yield
        self._window = shown[0]
        self._window.activateWindow()  # there is no window manager to do it
        while self.focusWidget() is None:
            yield
        self._press(Qt.Key.Key_X, "x")
        while self.focusWidget().toPlainText() != "x":
            yield
        self.focusWidget().viewport().repaint()

    def _obey(self, order):
        controller = self._window._controller
        if order == "new":
            self._window.sidebar.new_chat()
            return
        messages = len(controller.chat.history.messages)
        self.focusWidget().setPlainText(order)
        self._press(Qt.Key.Key_Return, "\r")
        while len(controller.chat.history.messages) == messages or controller.chat.running:
            yield
        if controller.chat.history.status != "answered":
            print(controller.chat.history.error, flush=True)

    def _press(self, key, text):
        press = QKeyEvent(QEvent.Type.KeyPress, key, Qt.KeyboardModifier.NoModifier, text)
        self.postEvent(self.focusWidget(), press)


def _is_on_screen(widget):
    return widget.isVisible() and widget.windowHandle().isExposed()


def _is_whole(window):
    """The chat list, the open chat and the inspector are all there, with no text left to draw."""
    inspector, body = window.inspector, window.chat.body
    if not (window.sidebar.chats.lines and body and inspector and inspector.isVisible()):
        return False
    if not window._controller.chat.history.steps:
        return True
    views = (each for each in body.findChildren(QtWidgets.QWidget) if hasattr(each, "drawing"))
    has_details = inspector.steps and inspector.steps.chosen and not inspector.steps.is_drawing
    return has_details and not any(each.drawing for each in views)


def bare() -> int:
    app = Application([])
    window = QtWidgets.QPlainTextEdit()
    window.resize(1440, 860)
    window.show()
    return app.exec()


def stepglass() -> int:
    QtWidgets.QApplication = Application  # the program's own derives from it
    from stepglass.ui.shell.launcher import main

    return main()


if __name__ == "__main__":
    sys.exit({"bare": bare, "stepglass": stepglass}[sys.argv.pop()]())
