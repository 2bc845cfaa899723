"""Choose files or a folder without a nested event loop, which would strand running tasks."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFileDialog, QWidget

from ...base.language import tr


class FileDialog(QFileDialog):
    def showEvent(self, event: QShowEvent) -> None:
        """Qt's own Chinese lacks these two labels."""
        self.setLabelText(QFileDialog.DialogLabel.LookIn, tr("&Look in:"))
        self.setLabelText(QFileDialog.DialogLabel.FileType, tr("Files of &type:"))
        super().showEvent(event)


def choose_file(
    parent: QWidget, title: str, pattern: str, chosen: Callable[[str], object]
) -> QFileDialog:
    dialog = _dialog(parent, title, QFileDialog.FileMode.ExistingFile)
    dialog.setNameFilter(pattern)
    dialog.fileSelected.connect(chosen)
    dialog.open()
    return dialog


def choose_files(
    parent: QWidget, title: str, chosen: Callable[[list[str]], object], filters: list[str]
) -> None:
    dialog = _dialog(parent, title, QFileDialog.FileMode.ExistingFiles)
    dialog.setNameFilters(filters)
    dialog.filesSelected.connect(chosen)
    dialog.open()


def choose_folder(parent: QWidget, title: str, chosen: Callable[[str], object]) -> None:
    dialog = _dialog(parent, title, QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    dialog.fileSelected.connect(chosen)
    dialog.open()


def _dialog(parent: QWidget, title: str, mode: QFileDialog.FileMode) -> QFileDialog:
    dialog = FileDialog(parent, title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(mode)
    return dialog
