"""Read-only views that show a text in full, as plain text, with invisible characters revealed."""

import itertools
import math
from collections.abc import Iterator

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QFont, QTextBlockFormat, QTextCursor, QTextOption
from PySide6.QtWidgets import QPlainTextEdit, QSizePolicy, QTextEdit

from ...base.invisible import reveal_invisible
from ..widgets.theme import code_font, colour

MAX_LINE_CHARS = 2000  # Qt lays out a paragraph all at once, so a longer line is split
CONTINUATION_MARK = "↪"
_PIECES_PER_BATCH = 200
_CHARS_PER_BATCH = 20_000
_TINTS = {"+": "good", "-": "bad", "@": "accent"}


class ShortText(QTextEdit):
    """A view as tall as its text. Unlike a label, it also wraps a long address or path."""

    def __init__(self, text: str, role: str = "") -> None:
        super().__init__()
        self.setProperty("role", role)
        self.setReadOnly(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.document().setDocumentMargin(10 if role == "body" else 0)
        self.setFont(_without_ligatures(QFont()))
        self.setPlainText(reveal_invisible(text))
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def heightForWidth(self, width: int) -> int:
        return self._size(width).height()

    def sizeHint(self) -> QSize:
        return self._size(-1)

    def minimumSizeHint(self) -> QSize:
        return QSize(20, self.fontMetrics().height())

    def _size(self, width: int) -> QSize:
        self.ensurePolished()
        trial = self.document().clone()
        trial.setDefaultFont(self.font())
        trial.setTextWidth(width)
        return QSize(math.ceil(trial.size().width()) + 2, math.ceil(trial.size().height()))


class LongText(QPlainTextEdit):
    """A scrolling view that loads its text in batches, so that the window never freezes."""

    def __init__(self, text: str = "", *, diff: bool = False, code: bool = False) -> None:
        super().__init__()
        self.setProperty("role", "code")
        self.setReadOnly(True)
        self.setUndoRedoEnabled(False)
        self.setTabChangesFocus(True)
        self.setFont(_without_ligatures(code_font() if diff or code else QFont()))
        self._diff = diff
        self._fill_timer = QTimer(self)
        self._fill_timer.timeout.connect(self._fill)
        self.set_text(text)

    @property
    def whole(self) -> bool:
        return not self._fill_timer.isActive()

    @property
    def is_long(self) -> bool:
        return self._lines > 5

    def set_text(self, text: str) -> None:
        self.clear()
        self._pieces, self._begun = _pieces(text), False
        self._lines = text.count("\n") + 1 + len(text) // 200
        self._fill_timer.start()
        self._fill()
        self.moveCursor(QTextCursor.MoveOperation.Start)
        self.updateGeometry()

    def sizeHint(self) -> QSize:
        return QSize(200, min(self._lines, 12) * (self.fontMetrics().lineSpacing() + 1) + 26)

    def minimumSizeHint(self) -> QSize:
        return QSize(100, min(self.sizeHint().height(), self.fontMetrics().height() * 7))

    def _fill(self) -> None:
        cursor, room = QTextCursor(self.document()), _CHARS_PER_BATCH
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.beginEditBlock()
        taken = 0
        for sign, piece in itertools.islice(self._pieces, _PIECES_PER_BATCH):
            look = QTextBlockFormat()
            if self._diff and sign in _TINTS:
                tint = colour(_TINTS[sign])
                tint.setAlpha(36)  # so that it suits either theme
                look.setBackground(tint)
            (cursor.insertBlock if self._begun else cursor.setBlockFormat)(look)
            cursor.insertText(reveal_invisible(piece))
            self._begun, taken, room = True, taken + 1, room - len(piece)
            if room < 0:
                break
        cursor.endEditBlock()
        if room >= 0 and taken < _PIECES_PER_BATCH:
            self._fill_timer.stop()


def text_view(text: str, role: str = "") -> ShortText | LongText:
    is_short = len(text) <= MAX_LINE_CHARS and text.count("\n") < 14
    return ShortText(text, role) if is_short else LongText(text)


def _without_ligatures(font: QFont) -> QFont:
    """Some fonts draw `-->` as an arrow, and `!=` as one sign."""
    font.setFeature(QFont.Tag("calt"), 0)
    return font


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """Yield each piece with the first character of its line, which is a diff's + or - sign."""
    for line in text.replace("\r\n", "\n").split("\n"):
        yield line[:1], line[:MAX_LINE_CHARS]
        for start in range(MAX_LINE_CHARS, len(line), MAX_LINE_CHARS):
            yield line[0], CONTINUATION_MARK + line[start : start + MAX_LINE_CHARS]
