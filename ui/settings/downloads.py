"""Downloads of built-in models. They belong to the controller, and so outlive any page."""

import asyncio
from functools import partial

from PySide6.QtCore import QObject, Signal

from ...base.errors import StepglassError
from ...models.local.download import Progress, download, prepare
from ..shell.controller import Controller


class Downloads(QObject):
    """Downloads are keyed by the requested name. None means the best available model."""

    changed = Signal()

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._controller = controller
        self._tasks: dict[str | None, asyncio.Future[None]] = {}
        self.progress: dict[str | None, Progress] = {}  # of those that are under way
        self.mirror = ""  # the last one used, so that another page resumes from it
        self.errors: dict[str | None, StepglassError] = {}

    @classmethod
    def of(cls, controller: Controller) -> "Downloads":
        return controller.findChild(cls) or cls(controller)

    def get(self, name: str | None, mirror: str = "") -> None:
        """Download it if need be, and then use it."""
        if name in self._tasks:
            return
        self.errors.clear()
        self.mirror = mirror
        self.progress[name] = Progress("find")
        task = self._tasks[name] = self._controller.spawn(self._get(name, mirror))
        task.add_done_callback(partial(self._ended, name))
        self.changed.emit()

    def cancel(self, name: str | None) -> None:
        if task := self._tasks.get(name):
            task.cancel()

    async def _get(self, name: str | None, mirror: str) -> None:
        engine, on_progress = self._controller.engine, partial(self._set_progress, name)
        try:
            model = await download(name, on_progress, mirror)
            if model.role == "chat":
                engine.use_builtin(model.name)
            else:
                engine.change_settings(
                    {("memory", "embedding"): None, ("memory", "embedding_profile"): None}
                )
                engine.recall.index_soon()
        except StepglassError as error:
            self.errors[name] = error
            return
        if model.role == "embedding":
            self._controller.settings_changed.emit()
        elif problem := await prepare(engine.prepare_builtin, model.name, on_progress):
            self._controller.failed.emit(problem)

    def _set_progress(self, name: str | None, progress: Progress) -> None:
        self.progress[name] = progress
        self._update_preparing()
        self.changed.emit()

    def _update_preparing(self) -> None:
        stages = [each.stage for each in self.progress.values()]
        self._controller.preparing_model = "prepare" in stages

    def _ended(self, name: str | None, _: object) -> None:
        del self._tasks[name]
        stage = self.progress.pop(name).stage
        self._update_preparing()
        if stage == "prepare":  # done or skipped, the model is selected
            self._controller.settings_changed.emit()
        self.changed.emit()
