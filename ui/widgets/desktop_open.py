"""Opens a file or folder with the desktop's default program."""

from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from ...base.language import tr
from ..shell.controller import Controller

# A model chose the name and the content, and to open a .bat or a .desktop file is to run it.
_DOCUMENTS = (".md", ".txt", ".eml", ".json", ".toml", ".yaml", ".log")
_FORMATTED = (".docx", ".xlsx", ".pdf")  # a model cannot choose the bytes of these


def open_file(controller: Controller, path: Path) -> None:
    """Open a document, note or draft. Of any other file, open the folder."""
    if not path.is_file():
        controller.failed.emit(tr("{path} is no longer there.", path=path))
    else:
        path = path.resolve()
        _open(controller, path if path.suffix.lower() in _DOCUMENTS + _FORMATTED else path.parent)


def open_folder(controller: Controller, path: Path) -> None:
    """One of the home's folders, which is made if it is missing."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        controller.failed.emit(tr("Cannot make {path}: {cause}.", path=path, cause=error.strerror))
    else:
        _open(controller, path)


def _open(controller: Controller, path: Path) -> None:
    if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
        controller.failed.emit(tr("No program is set to open {path}. Open it by hand.", path=path))
