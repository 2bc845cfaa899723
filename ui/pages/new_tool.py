"""Asks for a name, writes a tool's file from the template, and opens it in a text editor."""

import sys
from pathlib import Path

from PySide6.QtCore import QProcess, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from ...base.errors import StepglassError
from ...base.language import tr
from ...tools import Tool, write_tool_template
from ..settings.status import Status
from ..shell.controller import Controller
from ..widgets.basic import button, column, label, row

# On these systems, to open a .py file may be to run it.
_TEXT_EDITORS = {"win32": ["notepad.exe"], "darwin": ["open", "-t"]}


class NewToolDialog(QDialog):
    created = Signal(object)  # the Path of the new file

    def __init__(self, controller: Controller, parent: QWidget) -> None:
        super().__init__(parent)
        self._controller = controller
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(tr("New tool"))
        self.name, self.status = QLineEdit("count_words"), Status()
        self.name.setAccessibleName(tr("The tool's name"))
        self.name.selectAll()
        self.save = button(tr("Create and open"), self._list_tools, "primary")
        self.save.setDefault(True)
        about = tr(
            "This writes a small example in Python and opens it in your editor. "
            "Change it, save it, and press Reload."
        )
        actions = row(None, button(tr("Cancel"), self.reject), self.save)
        parts = label(about, "muted", wrap=True), label(tr("The tool's name")), self.name
        self.setLayout(column(*parts, self.status, None, actions, margin=16))
        self.setMinimumWidth(self.fontMetrics().height() * 26)

    def _list_tools(self) -> None:
        listing = self._controller.engine.toolbox.tools(start_servers=False)
        self._controller.spawn(listing, self._create, self.status.show_error)

    def _create(self, taken: dict[str, Tool]) -> None:
        if not self.isVisible():  # it was cancelled, or Enter was pressed twice
            return
        try:
            path = write_tool_template(
                self._controller.engine.home, self.name.text().strip(), taken
            )
        except StepglassError as error:
            self.status.show_error(error)
            return
        self.created.emit(path)
        self.accept()
        if not _open_in_editor(path):
            message = tr("No program is set to open {path}. Open it by hand.", path=path)
            self._controller.failed.emit(message)


def _open_in_editor(path: Path) -> bool:
    if command := _TEXT_EDITORS.get(sys.platform):
        return QProcess.startDetached(command[0], [*command[1:], str(path)])[0]
    return QDesktopServices.openUrl(QUrl.fromLocalFile(path))
