"""The notes folder, as it stands on disk."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QTimer
from PySide6.QtGui import QShowEvent
from shiboken6 import isValid

from ...base.errors import StepglassError
from ...base.invisible import reveal_invisible
from ...base.language import tr
from ...base.text import decode
from ...base.threads import in_thread
from ...config import Home
from ...tools import NoteEdit, note_files, read_if_present
from ..approval.form import is_editable
from ..chat.markdown import MarkdownView
from ..shell.controller import Controller
from ..widgets.basic import ElidedLabel, button, column, row
from ..widgets.desktop_open import open_file, open_folder
from .list_page import Line, ListPage
from .note_editor import NoteEditor


@dataclass(frozen=True)
class Note:
    path: Path
    changed: float


class NotesPage(ListPage[Note]):
    def __init__(self, controller: Controller) -> None:
        empty = tr(
            "No notes yet. Ask the assistant to save one, or put Markdown files in the folder."
        )
        super().__init__(tr("Notes"), empty, attrgetter("path"), _line)
        self._controller, self._home = controller, controller.engine.home
        self.head.addWidget(button(tr("Open folder"), self._open_folder))
        self.text, self._name = MarkdownView(), ElidedLabel(role="muted")
        top = row(
            self._name, button(tr("Edit"), self._edit), button(tr("Open file"), self._open_file)
        )
        top.setStretch(0, 1)
        self.show_details(column(top, self.text, None))
        self._opening_editor = False
        self._watcher = QFileSystemWatcher(self)
        self._refresh_timer = QTimer(
            self, singleShot=True, interval=100
        )  # a save is often several writes
        self._refresh_timer.timeout.connect(self._refresh)
        self._watcher.directoryChanged.connect(self._changed)
        self._watcher.fileChanged.connect(self._changed)
        self.chosen_changed.connect(self._read)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _changed(self) -> None:
        if self.isVisible():
            self._refresh_timer.start()

    def _refresh(self) -> None:
        self._watch()
        self._controller.spawn(in_thread(_notes, self._home), self.set_items)

    def _watch(self) -> None:
        """Renew the watches, because an editor that saves by renaming ends a file's watch."""
        if watched := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(watched)
        folder = self._home.notes if self._home.notes.is_dir() else self._home.root
        paths = [folder, *([self.chosen.path] if self.chosen else [])]
        self._watcher.addPaths([str(path) for path in paths if path.exists()])

    def _read(self) -> None:
        if note := self.chosen:
            self._watch()
            self._controller.spawn(in_thread(_content, note), self._show)

    def _show(self, found: tuple[Note, str, str]) -> None:
        note, text, problem = found
        if note == self.chosen:
            self._name.setText(reveal_invisible(note.path.name))
            self.status.show_warning(problem)
            self.text.set_text(text)

    def _edit(self) -> None:
        if self.chosen and not self._opening_editor:
            self._opening_editor = True  # a double click must not open two editors
            reading = in_thread(NoteEdit.begin, self.chosen.path)
            self._controller.spawn(reading, self._open_editor, self._cannot_edit)

    def _open_editor(self, edit: NoteEdit) -> None:
        if not is_editable(edit.text):
            self._cannot_edit(tr("This note is too long to edit here. Use “Open file”."))
            return
        self._opening_editor = False
        editor = NoteEditor(self._controller, self, edit)
        editor.saved.connect(self._saved)
        editor.open()

    def _cannot_edit(self, error: object) -> None:
        self._opening_editor = False
        self.status.show_error(error)

    def _saved(self, path: Path) -> None:
        def show(notes: list[Note]) -> None:
            if isValid(self):
                self.set_items(notes)
                self.choose(path)

        self._controller.spawn(in_thread(_notes, self._home), show)

    def _open_file(self) -> None:
        if self.chosen:
            open_file(self._controller, self.chosen.path)

    def _open_folder(self) -> None:
        open_folder(self._controller, self._home.notes)


def _line(note: Note) -> Line:
    return Line(note.path.stem, f"{datetime.fromtimestamp(note.changed):%Y-%m-%d %H:%M}")


def _notes(home: Home) -> list[Note]:
    found = []
    for path in note_files(home):
        with suppress(FileNotFoundError):  # removed while we looked
            found.append(Note(path, path.stat().st_mtime))
    return found


def _content(note: Note) -> tuple[Note, str, str]:
    """Return the note, its text, and an error message if it could not be read."""
    try:
        return note, decode(read_if_present(note.path) or b""), ""
    except StepglassError as error:
        return note, "", str(error)
