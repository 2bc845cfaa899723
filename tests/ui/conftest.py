import pytest
import qasync
from PySide6.QtWidgets import QApplication

from stepglass.ui.shell.controller import Controller
from stepglass.ui.widgets.theme import apply_theme

# A closed loop still has Qt timers running, and Qt crashes if another thread collects it.
LOOPS = []


def new_loop():
    LOOPS.append(qasync.QEventLoop(QApplication.instance() or QApplication([])))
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
