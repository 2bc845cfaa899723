"""The dialog in which the user edits a note."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ...base.invisible import reveal_invisible
from ...base.language import tr
from ...base.threads import in_thread
from ...tools import NoteEdit
from ..inspector.edit_dialogs import EditDialog, Editor
from ..shell.controller import Controller
from ..widgets.basic import confirm


class NoteEditor(EditDialog):
    saved = Signal(object)  # the path of the note, or of its copy

    def __init__(self, controller: Controller, parent: QWidget, edit: NoteEdit) -> None:
        title = tr("Edit “{name}”", name=reveal_invisible(edit.saved.path.stem))
        super().__init__(controller, parent, title, edit.warning or tr("Notes are Markdown."))
        self.editor = Editor(tr("Text of the note"), edit.text)
        self.set_body(self.editor)
        self.add_save_button(tr("Save as a copy"), partial(self._save, edit.save_copy), "")
        self.add_save_button(tr("Save"), partial(self._save, edit.save))
        self.editor.setFocus()

    def reject(self) -> None:
        if self.editor.changed_text() is None:
            super().reject()
        else:
            confirm(self, tr("Discard your changes?"), "", tr("Discard"), partial(self.done, 0))

    async def _save(self, write: Callable[[str], Path]) -> None:
        # toPlainText would turn no-break spaces into spaces.
        text = self.editor.document().toRawText().replace("\u2029", "\n")
        self.saved.emit(await in_thread(write, text))
