import asyncio

import pytest
import qasync
from PySide6.QtWidgets import QApplication

from stepglass.ui.shell.controller import Controller
from stepglass.ui.widgets.theme import apply_theme

# A closed loop still has Qt timers running, and Qt crashes if another thread collects it.
LOOPS = []


class Loop(qasync.QEventLoop):
    """Qt's timers also fire between a fixture and its test, when no loop counts as running.

    A task that took a step just then would fail with "no running event loop".
    """

    def call_later(self, delay, callback, *args, context=None):
        return super().call_later(delay, self._as_running, callback, *args, context=context)

    def _as_running(self, callback, *args):
        before = asyncio._get_running_loop()
        asyncio._set_running_loop(self)
        try:
            callback(*args)
        finally:
            asyncio._set_running_loop(before)


def new_loop():
    LOOPS.append(Loop(QApplication.instance() or QApplication([])))
    return LOOPS[-1]


def pytest_asyncio_loop_factories(config, item):
    return {"qt": new_loop}


@pytest.fixture
async def controller(qapp, engine):
    qapp.setStyle("Fusion")
    qapp.setQuitOnLastWindowClosed(False)
    apply_theme(qapp, dark=False)
    made = Controller(engine)
    yield made
    await made.close()
