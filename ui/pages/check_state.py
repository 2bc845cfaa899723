"""The state behind the Checks page."""

import asyncio
from collections.abc import Awaitable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ...base.language import current_language
from ...checks import Case, Cell, Trial, clear_runs, own_file, starter_file
from ..shell.controller import Controller
from .check_form import CaseForm


class CheckState(QObject):
    """What is chosen and what is running. It belongs to the controller, so that a trial outlives
    a rebuilt window."""

    changed = Signal()
    progressed = Signal(object)  # the Cell that has begun or finished a run

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._controller = controller
        self.file = starter_file(current_language())
        self.profiles: list[str] = []
        self.agent: str | None = None  # by default, each case's own
        self.repeat = 3
        self.trial: Trial | None = None
        self.task: asyncio.Future[None] | None = None
        self._cell: Cell | None = None
        self._form: CaseForm | None = None  # with no parent, nothing else would keep it alive

    @classmethod
    def of(cls, controller: Controller) -> "CheckState":
        return controller.findChild(cls) or cls(controller)

    def start(self, trial: Trial) -> None:
        self.trial, self._cell = trial, None
        self._spawn(trial.run(partial(self._progress, trial)))

    def clear(self) -> None:
        self.trial = None
        self._spawn(clear_runs(self._controller.engine))

    def write(self, parent: QWidget | None, case: Case, old: Case | None = None) -> None:
        """Let the user finish a case, and then show it among their own."""
        engine = self._controller.engine
        self._form = CaseForm(parent, engine.home, case, old, engine.agents.names())
        self._form.accepted.connect(self._written)
        self._form.open()

    def _written(self) -> None:
        if not self.task:
            self.file = own_file(self._controller.engine.home)
        self._controller.page_requested.emit("checks")
        self.changed.emit()

    def _spawn(self, work: Awaitable[None]) -> None:
        self.task = self._controller.spawn(work)
        self.task.add_done_callback(self._ended)
        self.changed.emit()

    def _progress(self, trial: Trial) -> None:
        for cell in filter(None, (self._cell, trial.current)):
            self.progressed.emit(cell)
        self._cell = trial.current

    def _ended(self, _: object) -> None:
        self.task = None
        self.changed.emit()
