"""Downloads of built-in models. They belong to the controller, and so outlive any page."""

import asyncio
from functools import partial

from PySide6.QtCore import QObject, Signal

from ...errors import StepglassError
from ...models.builtin.catalogue import BuiltinModel
from ...models.builtin.download import Progress, download
from ..controller import Controller


class Downloads(QObject):
    changed = Signal()

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._controller = controller
        self._tasks: dict[str, asyncio.Future[None]] = {}
        self.progress: dict[str, Progress] = {}  # of those that are under way
        self.mirror = ""  # the last one used, so that another page resumes from it
        self.errors: dict[str, StepglassError] = {}

    @classmethod
    def of(cls, controller: Controller) -> "Downloads":
        return controller.findChild(cls) or cls(controller)

    def get(self, model: BuiltinModel, mirror: str = "") -> None:
        """Download it if need be, and then use it."""
        if model.name in self._tasks:
            return
        self.errors.clear()
        self.mirror = mirror
        self.progress[model.name] = Progress("download", 0, model.download_size)
        task = self._tasks[model.name] = self._controller.spawn(self._get(model, mirror))
        task.add_done_callback(partial(self._ended, model.name))
        self.changed.emit()

    def cancel(self, model: BuiltinModel) -> None:
        if task := self._tasks.get(model.name):
            task.cancel()

    async def _get(self, model: BuiltinModel, mirror: str) -> None:
        engine = self._controller.engine
        try:
            await download(model.name, partial(self._advanced, model.name), mirror)
            if model.role == "chat":
                engine.use_builtin(model.name)
            else:
                engine.change_settings(
                    {("memory", "embedding"): None, ("memory", "embedding_profile"): None}
                )
                engine.recall.index_soon()
        except StepglassError as error:
            self.errors[model.name] = error
        else:
            self._controller.settings_changed.emit()

    def _advanced(self, name: str, progress: Progress) -> None:
        self.progress[name] = progress
        self.changed.emit()

    def _ended(self, name: str, _: object) -> None:
        del self._tasks[name], self.progress[name]
        self.changed.emit()
