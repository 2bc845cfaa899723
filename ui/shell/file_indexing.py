"""Keeps the index of the granted folders up to date while the window is open."""

from PySide6.QtCore import QObject, QTimer
from shiboken6 import isValid

from ...base.language import tr
from .controller import Controller

CHECK_MS = 5 * 60 * 1000  # every search also checks first, so this only saves it a wait


class FileIndexing(QObject):
    def __init__(self, controller: Controller, parent: QObject) -> None:
        super().__init__(parent)
        self._controller, self._engine = controller, controller.engine
        self._is_listening = False
        self._indexed_with: object = None
        self._timer = QTimer(self, interval=CHECK_MS)
        self._timer.timeout.connect(self.update)
        self._timer.start()
        controller.settings_changed.connect(self._settings_changed)

    def update(self) -> None:
        engine = self._engine
        self._indexed_with = engine.settings.files, engine.settings.memory, engine.settings_error
        if engine.settings.files.folders or engine.home.file_index.exists():
            if not self._is_listening:
                self._is_listening = True
                engine.file_search.listeners.append(self._progressed)
            engine.file_search.update_soon()

    def _progressed(self) -> None:
        if isValid(self._controller):  # the engine closes after the window
            self._controller.indexing_changed.emit()

    def _settings_changed(self) -> None:
        engine = self._engine
        now = engine.settings.files, engine.settings.memory, engine.settings_error
        if now != self._indexed_with:
            self.update()


def indexing_state(controller: Controller) -> tuple[str, int, int]:
    """What is under way, or "", with how much of it is done and its total."""
    now = controller.engine.file_search.progress
    if now.unread:
        done = now.files - now.unread
        text = tr("Indexing files: {done:,} of {total:,}", done=done, total=now.files)
        return text, done, now.files
    if now.unembedded:
        return tr("Indexing by meaning: {count:,} left", count=now.unembedded), 0, 0
    return "", 0, 0
