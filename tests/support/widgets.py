"""Use widgets as a person would."""

import pytest
from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMessageBox

from support.window import buttons


def button_on(widget, name):
    return next(iter(buttons(widget, name)), None)


def agree(widget, verb):
    """Answer the question that `confirm` has asked."""
    box = next(each for each in widget.findChildren(QMessageBox) if each.isVisible())
    button_on(box, verb).click()


@pytest.fixture
async def show(controller):
    """Show a widget until the test ends."""
    widgets = []

    def show(widget):
        widgets.append(widget)
        widget.resize(900, 700)
        widget.show()
        return widget

    yield show
    for widget in widgets:
        widget.deleteLater()
        QCoreApplication.sendPostedEvents(widget, QEvent.Type.DeferredDelete)


@pytest.fixture
def opened(monkeypatch):
    """The paths handed to the desktop, which opens nothing."""
    paths = []
    monkeypatch.setattr(
        QDesktopServices, "openUrl", lambda url: paths.append(url.toLocalFile()) or True
    )
    return paths


def pick(box, text):
    """Choose in a combo box."""
    index = box.findText(text)
    assert index >= 0
    box.setCurrentIndex(index)
    box.activated.emit(index)
