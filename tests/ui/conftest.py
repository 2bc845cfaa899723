import pytest
import qasync
from PySide6.QtWidgets import QApplication

from stepglass.ui.controller import Controller
from stepglass.ui.theme import apply_theme


def pytest_asyncio_loop_factories(config, item):
    return {"qt": lambda: qasync.QEventLoop(QApplication.instance() or QApplication([]))}


@pytest.fixture
async def controller(qapp, engine):
    qapp.setStyle("Fusion")
    apply_theme(qapp, dark=False)
    made = Controller(engine)
    yield made
    await made.close()
