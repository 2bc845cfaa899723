"""The field in which a message is written."""

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QPlainTextEdit

MAX_PASTE_CHARS = 20_000  # a longer paste would slow typing, so it becomes an attachment
MAX_VISIBLE_LINES = 10  # lines


class MessageBox(QPlainTextEdit):
    submitted = Signal()
    attachable_pasted = Signal(QMimeData)

    def __init__(self, name: str, *, attaches: bool = False) -> None:
        super().__init__()
        self._attaches = attaches
        self.setAccessibleName(name)
        self.setTabChangesFocus(True)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    def set_text(self, text: str) -> None:
        if text != self.toPlainText():
            self.setPlainText(text)
            self.moveCursor(self.textCursor().MoveOperation.End)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown):
            event.ignore()  # these scroll the chat
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self.textCursor().block().layout().preeditAreaText():
            pass  # this Enter belongs to an input method
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
            self.ensureCursorVisible()
        else:
            self.submitted.emit()

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasText() or (self._attaches and is_attachable(source))

    def insertFromMimeData(self, source: QMimeData) -> None:
        if self._attaches and is_attachable(source):
            self.attachable_pasted.emit(source)
        else:
            super().insertFromMimeData(source)

    def _fit(self) -> None:
        lines = min(max(round(self.document().size().height()), 1), MAX_VISIBLE_LINES)
        self.setFixedHeight(round(lines * self.fontMetrics().lineSpacing() * 1.1) + 14)


def is_attachable(data: QMimeData) -> bool:
    """Prefer text to a picture, because a spreadsheet puts both on the clipboard."""
    if any(url.isLocalFile() for url in data.urls()):
        return True
    if data.hasImage() and (data.hasUrls() or not data.text()):
        return True
    return len(data.text()) > MAX_PASTE_CHARS
