"""A window with a typist inside: `typist.py bare|stepglass`. Each line of input is one order.

It first prints the monotonic time at which a key had shown in the window. After that, `new` starts
a chat, and any other line is sent as a message. It prints the time when each is done.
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
        self._begin(self._first_key())

    def _begin(self, work):
        self._orders.setEnabled(False)
        self._work = work
        self._clock.start()

    def _go_on(self):
        if next(self._work, "done") == "done":
            self._clock.stop()  # so that an idle window is left alone
            self._orders.setEnabled(True)
            print(time.monotonic(), flush=True)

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
