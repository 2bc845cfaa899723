"""The real window, and what a person does in it."""

import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QLabel, QPlainTextEdit, QTextEdit

from stepglass.ui.shell.window import MainWindow
from support.chats import until
from support.endpoint import DONE, Raw, event


@pytest.fixture
async def window(controller):
    made = MainWindow(controller)
    made.resize(1200, 760)
    made.show()
    made.activateWindow()
    await until(lambda: made.approvals)
    yield made
    made.hide()
    made.deleteLater()


@pytest.fixture
def held(endpoint):
    """A reply that says "Half" and then waits. Set this to have it end with " and whole."."""
    go_on = threading.Event()

    def chunks():
        yield event({"content": "Half"})
        go_on.wait(30)
        yield event({"content": " and whole."}) + event(finish="stop") + DONE

    endpoint.play(Raw(chunks()))
    yield go_on
    go_on.set()


def say(window, text):
    window.chat.composer.box.insertPlainText(text)
    QTest.keyClick(window.chat.composer.box, Qt.Key.Key_Return)


def buttons(parent, name):
    found = parent.findChildren(QAbstractButton)
    return [x for x in found if x.isVisible() and name in (x.text(), x.accessibleName())]


async def press(parent, name):
    (await until(lambda: buttons(parent, name)))[-1].click()


def shown(parent):
    """All the text that can be read in a widget, buttons aside."""
    texts = [x.text() for x in parent.findChildren(QLabel) if x.isVisible()]
    boxes = parent.findChildren(QTextEdit) + parent.findChildren(QPlainTextEdit)
    texts += [x.toPlainText() for x in boxes if x.isVisible()]
    return "\n".join(texts)
