"""The folders that the file tools may use."""

from pathlib import Path

from PySide6.QtWidgets import QListWidget

from ...base.language import tr
from ..shell.controller import Controller
from ..widgets.basic import button, label, row
from ..widgets.file_dialogs import choose_folder
from .file_index import FileIndexStatus
from .section import Section


class FilesSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.folders = QListWidget()
        self.folders.setAccessibleName(tr("Granted folders"))
        self.folders.setFixedHeight(self.fontMetrics().height() * 6)
        self.remove = button(tr("Remove"), self._remove)
        self._empty = label(tr("No folder is granted, so the file tools are off."), wrap=True)
        about = tr(
            "The assistant can list and read files in these folders, and what it reads goes to "
            "the model. Every change needs your approval. Relative paths start at the first one."
        )
        buttons = row(button(tr("Add a folder…"), self._choose, "primary"), self.remove, None)
        self.index = FileIndexStatus(controller)
        parts = self._empty, self.folders, buttons, self.status, self.index
        self.lay_out(label(about, "muted", wrap=True), *parts)

    def refresh(self) -> None:
        granted = self.engine.settings.files.folders
        self.folders.clear()
        self.folders.addItems(granted)
        self.folders.setCurrentRow(0)
        self.folders.setVisible(bool(granted))
        self.remove.setVisible(bool(granted))
        self._empty.setVisible(not granted)
        self.index.refresh()

    def grant(self, folder: str) -> None:
        if Path(folder).resolve().is_relative_to(self.engine.home.root):
            self.status.show_error(tr("That folder holds Stepglass's own data. Choose another."))
        else:
            self._save_folders([*self.engine.settings.files.folders, str(Path(folder))])

    def _choose(self) -> None:
        choose_folder(self, tr("Choose a folder"), self.grant)

    def _remove(self) -> None:
        chosen = [item.text() for item in self.folders.selectedItems()]
        self._save_folders(
            [each for each in self.engine.settings.files.folders if each not in chosen]
        )

    def _save_folders(self, folders: list[str]) -> None:
        self.write(lambda: {("files", "folders"): tuple(dict.fromkeys(folders)) or None})
