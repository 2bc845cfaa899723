"""Start the window, with asyncio running on Qt's event loop, and shut down in order."""

import asyncio
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import qasync  # type: ignore[import-untyped]
from PySide6.QtCore import QEvent, Signal
from PySide6.QtWidgets import QApplication

from ...base.errors import StepglassError
from ...config import Home
from ..widgets.alert import alert
from ..widgets.theme import icon
from .fcitx import fcitx_through_ibus
from .interpreter import tune_interpreter
from .single_instance import SingleInstance

if TYPE_CHECKING:
    from .desktop import Desktop


class Application(QApplication):
    quit_requested = Signal()

    def __init__(self) -> None:
        with fcitx_through_ibus():
            super().__init__(sys.argv[:1])
        tune_interpreter()
        self.setApplicationName("Stepglass")
        self.setDesktopFileName("stepglass")
        self.setWindowIcon(icon("stepglass"))
        self.setStyle("Fusion")
        self.setQuitOnLastWindowClosed(False)

    def event(self, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Quit:
            return super().event(event)
        self.quit_requested.emit()  # Qt would end the loop, on which shutting down still runs
        return True


def run() -> int:
    app, home = Application(), Home.find()
    with suppress(OSError):  # the engine says what is wrong with it
        home.root.mkdir(parents=True, exist_ok=True, mode=0o700)
    instance = SingleInstance(home.root)
    if not instance.claim():
        return 0
    try:
        with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(app)) as runner:
            return runner.run(_run_window(app, home, instance))
    finally:
        instance.release()


async def _run_window(app: Application, home: Home, instance: SingleInstance) -> int:
    from ...chats import Engine  # imported late, because a second launch does not need it
    from .desktop import Desktop

    try:
        engine = Engine(home)
    except StepglassError as error:
        print(error, file=sys.stderr)
        read = asyncio.Event()
        box = alert(None, str(error))
        box.finished.connect(read.set)
        await _wait_or_signal(read)
        return 1
    try:
        desktop = Desktop(app, engine)
        _catch_errors(desktop)
        desktop.window.painted.connect(instance.listen)
        instance.launched_again.connect(desktop.bring_to_front)
        app.quit_requested.connect(lambda: desktop.window.close())
        await _wait_or_signal(desktop.quitting)
        instance.release()
        await desktop.close()
    finally:
        await engine.close()
    return 0


async def _wait_or_signal(over: asyncio.Event) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows has no such signals for a window
            asyncio.get_running_loop().add_signal_handler(number, over.set)
    await over.wait()


def _catch_errors(desktop: "Desktop") -> None:
    def from_task(_: object, context: dict[str, Any]) -> None:
        if error := context.get("exception"):
            desktop.report(error)

    sys.excepthook = lambda _, error, __: desktop.report(error)
    asyncio.get_running_loop().set_exception_handler(from_task)
