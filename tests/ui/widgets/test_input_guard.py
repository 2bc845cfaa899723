import asyncio

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QInputMethodEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
    QTabBar,
    QTextEdit,
    QWidget,
)

from stepglass.ui.inspector.edit_dialogs import scrolling
from stepglass.ui.widgets.basic import column
from stepglass.ui.widgets.input_guard import InputGuard, is_composing
from support.chats import until
from support.endpoint import calls
from support.widgets import show  # noqa: F401
from support.window import window  # noqa: F401


@pytest.fixture(autouse=True)
async def guard(qapp, controller):
    made = InputGuard(qapp, controller)
    yield
    made.deleteLater()


def compose(field, text):
    QApplication.sendEvent(field, QInputMethodEvent(text, []))


@pytest.mark.parametrize("index", range(4), ids=["list", "editable list", "number", "tabs"])
async def test_the_wheel_scrolls_the_page_and_changes_no_box(show, index):
    boxes = QComboBox(), QComboBox(editable=True), QSpinBox(value=5), QTabBar()
    for text in "abc":
        boxes[0].addItem(text), boxes[1].addItem(text), boxes[3].addTab(text)
    first, content = QLineEdit(), QWidget(minimumHeight=3000)
    content.setLayout(column(first, *boxes, None))
    page = show(scrolling(content))
    page.activateWindow()
    await until(first.hasFocus)
    at = QPointF(boxes[index].mapTo(page, QPoint(15, 10)))
    QTest.wheelEvent(page.windowHandle(), at, QPoint(0, -120))
    await until(page.verticalScrollBar().value)
    assert [boxes[x].currentIndex() for x in (0, 1, 3)] == [0, 0, 0] and boxes[2].value() == 5
    assert first.hasFocus()


@pytest.mark.parametrize("kind", [QPlainTextEdit, QTextEdit, QLineEdit])
async def test_a_placeholder_gives_way_to_unfinished_text_and_comes_back(show, kind):
    field, page = kind(), QWidget()
    page.setLayout(column(field))
    show(page).activateWindow()
    await until(field.hasFocus)

    def pictures(placeholder):
        field.setPlaceholderText(placeholder)
        found = []
        for text in ("ni", ""):
            compose(field, text)
            assert is_composing() == bool(text)
            found.append(field.grab().toImage().copy(60, 0, 400, 700))  # past the cursor
        return found

    (composing, after), (blank, _) = pictures("Write a message here"), pictures("")
    assert composing == blank and after != blank


@pytest.mark.parametrize("unfinished", ["ni hao", ""])
async def test_the_approval_dialog_leaves_the_keyboard_to_a_composition(
    window, controller, endpoint, unfinished
):
    box = window.chat.composer.box
    await until(box.hasFocus)
    compose(box, unfinished)
    endpoint.play(calls("save_note", title="Milk", content="Buy milk"))
    await controller.chat.send("Please")
    dialog = await until(lambda: window.approvals.dialog)
    assert dialog.testAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating) == bool(unfinished)


async def test_no_stray_window_takes_the_keyboard_while_views_are_built(window, controller, qapp):
    await until(window.isActiveWindow)
    changes = []
    qapp.focusWindowChanged.connect(changes.append)
    try:
        await controller.chat.send("Hello")
        for page in ("loop", *window.sidebar.pages):
            await asyncio.sleep(0.1)
            window.show_page(page)
        await asyncio.sleep(0.1)
    finally:
        qapp.focusWindowChanged.disconnect(changes.append)
    assert changes == []
