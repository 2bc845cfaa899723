"""A block of code: plain text that grows at its end, and is coloured a few lines at a time."""

import time
from collections.abc import Iterator
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QTextCursor, QTextLayout
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from ...base.language import tr
from ..widgets.basic import column, copy_button, label, row
from ..widgets.theme import code_font, colour
from .background import in_background
from .markdown_blocks import Fence, Piece

MAX_VISIBLE_LINES = 32  # lines; longer code scrolls
HIGHLIGHT_BATCH_SECONDS = 0.002  # the longest that highlighting may block the event loop
_COLOURS = {
    "Comment": "muted",
    "Keyword": "keyword",
    "Operator.Word": "keyword",
    "Literal.String": "good",
    "Literal.Number": "warn",
    "Name.Function": "accent",
    "Name.Class": "accent",
    "Name.Builtin": "accent",
    "Name.Tag": "accent",
    "Generic.Inserted": "good",
    "Generic.Deleted": "bad",
}


class CodeBlock(QFrame):
    def __init__(self, fence: Fence) -> None:
        super().__init__()
        self.settled = 0  # the position up to which the document will not change
        self._language = fence.language.lower()
        self._code = self._tail = ""
        self._closed = False
        self._coloured = 0  # how long the code was when colouring last began
        self._colouring: Iterator[None] | None = None
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._colour_batch)
        self.editor = QPlainTextEdit(readOnly=True, undoRedoEnabled=False, tabChangesFocus=True)
        self.editor.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.editor.setFont(code_font())
        self.editor.setTabStopDistance(self.editor.fontMetrics().horizontalAdvance("    "))
        self.editor.setAccessibleName(tr("Code"))
        name = label(fence.language[:24], "muted")
        name.setIndent(4)
        head = row(name, None, copy_button(tr("Copy code"), self.code))
        self.setLayout(column(head, self.editor, spacing=0, margin=6))

    def code(self) -> str:
        return (self._code + self._tail).removesuffix("\n")

    def draw(self, piece: Piece) -> None:
        bar = self.editor.verticalScrollBar()
        following = not piece.settled and bar.value() >= bar.maximum() - 2
        cursor = QTextCursor(self.editor.document())
        cursor.setPosition(self.settled)
        cursor.movePosition(QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor)
        # Each piece starts a line, so that an endless one is never laid out whole.
        shown = piece.text.removesuffix("\n")
        cursor.insertText(f"\n{shown}" if self._code and piece.text else shown)
        self._tail, self._closed = piece.text, piece.closes
        if piece.settled:
            self._code, self._tail = self._code + piece.text, ""
            self.settled = cursor.position()
        lines = min(self.editor.blockCount(), MAX_VISIBLE_LINES)
        self.editor.setFixedHeight(lines * (self.editor.fontMetrics().lineSpacing() + 1) + 20)
        if following and not piece.closes:
            bar.setValue(bar.maximum())
        if self._language and not self._timer.isActive():
            self._timer.start(0)

    def _colour_batch(self) -> None:
        lexer = in_background(_lexer, self._language)
        if not lexer.done():
            self._timer.start(30)
            return
        if self._colouring is None:
            # A lexer must start from the top, so long code waits until it has grown by a part.
            size = len(self._code) + len(self._tail)
            due = self._closed or size < 1500 or size > self._coloured * 1.25
            if lexer.result() is None or size == self._coloured or not due:
                return
            self._coloured, self._colouring = size, self._colour(lexer.result())
        deadline = time.perf_counter() + HIGHLIGHT_BATCH_SECONDS
        for _ in self._colouring:
            if time.perf_counter() > deadline:
                break
        else:
            self._colouring = None
            self.editor.viewport().update()
        self._timer.start(4)

    def _colour(self, lexer: Any) -> Iterator[None]:
        block, at = self.editor.document().firstBlock(), 0
        spans: list[QTextLayout.FormatRange] = []
        for _, kind, text in lexer.get_tokens_unprocessed(self.editor.toPlainText() + "\n"):
            name = _COLOURS.get(".".join(kind[:2])) or _COLOURS.get(".".join(kind[:1]))
            for index, part in enumerate(text.split("\n")):
                if index:
                    if not block.isValid():
                        return
                    block.layout().setFormats(spans)
                    block, at, spans = block.next(), 0, []
                    yield
                length = len(part.encode("utf-16-le")) // 2  # as Qt counts
                if name and length:
                    span: Any = QTextLayout.FormatRange()
                    span.start, span.length = at, length
                    span.format.setForeground(colour(name))
                    spans.append(span)
                at += length


def _lexer(language: str) -> Any:
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None
