"""Choose a file or folder without a nested event loop, which would strand running tasks."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget


def choose_path(
    parent: QWidget, title: str, chosen: Callable[[str], object], pattern: str = ""
) -> None:
    """A file that fits `pattern` or, with none, a folder."""
    dialog = QFileDialog(parent, title, filter=pattern)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    modes = QFileDialog.FileMode
    dialog.setFileMode(modes.ExistingFile if pattern else modes.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly, not pattern)
    dialog.fileSelected.connect(chosen)
    dialog.open()
