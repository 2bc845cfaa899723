"""Draws Markdown in small batches, so that a long text never freezes the window."""

import time

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtWidgets import QPushButton, QWidget

from ...base.language import tr
from ..widgets.basic import button, column, flush_layouts
from ..widgets.theme import colour
from .code import CodeBlock
from .markdown_blocks import Fence, Piece, Table, next_piece, next_plain_piece
from .rich_text import RichText

DRAW_BATCH_SECONDS = 0.002  # the longest that drawing may block the event loop
PAGE_CHARS = 100_000  # characters drawn before the user must ask for more
WIDGET_COST_CHARS = 500  # in a text with many blocks, each block uses this much of the page


class MarkdownView(QWidget):
    """It is as tall as its text, so put it in a scroll area. It can also show plain text."""

    def __init__(self, *, markdown: bool = True, first_page: int = PAGE_CHARS) -> None:
        super().__init__()
        self.blocks: list[RichText | CodeBlock] = []
        self._markdown, self._limit = markdown, first_page
        self._text = ""
        self._settled = 0  # how much of the text is drawn for good
        self._within: Fence | Table | None = None
        self._last_block: RichText | CodeBlock | None = None
        self._more: QPushButton | None = None
        self._text_colour = colour("text")
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._draw_batch)
        self._timer.timeout.connect(flush_layouts)
        self._column = column(spacing=8)
        self._column.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setLayout(self._column)

    @property
    def drawing(self) -> bool:
        return self._timer.isActive() or any(
            isinstance(block, RichText) and block.pending for block in self.blocks
        )

    def set_text(self, text: str) -> None:
        """Show `text`. This is fast if the text has only grown at its end."""
        text = text.replace("\r\n", "\n")
        text = text.lstrip() if self._markdown else text
        if text == self._text:
            return
        if not text or not text.startswith(self._text[: self._settled + 1]):
            self._clear()
        self._text = text
        if not self._timer.isActive():
            self._draw_batch()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self._text_colour != colour("text"):
            self._text_colour = colour("text")
            self._clear()
            self._timer.start(0)

    def _clear(self) -> None:
        while self.blocks:
            self._drop_last()
        self._settled, self._within, self._last_block = 0, None, None

    def _drop_last(self) -> None:
        block = self.blocks.pop()
        block.hide()
        self._column.removeWidget(block)
        block.deleteLater()

    def _draw_batch(self) -> None:
        self._timer.stop()
        deadline = time.perf_counter() + DRAW_BATCH_SECONDS
        while self._settled < min(len(self._text), self._limit):
            if time.perf_counter() > deadline:
                self._timer.start(3)
                return
            text, start = self._text, self._settled
            piece = (
                next_piece(text, start, self._within)
                if self._markdown
                else next_plain_piece(text, start)
            )
            self._draw(piece)
            if not piece.settled:
                break
            self._settled, self._within = piece.end, None if piece.closes else piece.within
            if piece.kind == "code" and piece.closes:
                self._last_block = None
        self._offer_more()

    def _draw(self, piece: Piece) -> None:
        block, fence = self._last_block, piece.within if isinstance(piece.within, Fence) else None
        if not isinstance(block, CodeBlock if fence else RichText):
            if block and not block.settled:
                self._drop_last()
            elif block:
                # Its last lines turned out to be code.
                block.draw(Piece("prose", "", piece.end, True))
            if not fence and not piece.text.strip():
                self._last_block = None
                return
            block = self._last_block = CodeBlock(fence) if fence else RichText(self._markdown)
            block.resize(self.width(), 0)
            self._column.insertWidget(len(self.blocks), block)
            self.blocks.append(block)
            self._limit -= WIDGET_COST_CHARS * (len(self.blocks) > 20)
        block.draw(piece)

    def _offer_more(self) -> None:
        left = len(self._text) - self._settled if self._settled >= self._limit else 0
        if left and not self._more:
            self._more = button("", self._show_more, "link")
            self._column.addWidget(self._more, 0, Qt.AlignmentFlag.AlignLeft)
        if self._more:
            self._more.setText(tr("Show more ({count:,} characters left)", count=left))
            self._more.setVisible(left > 0)

    def _show_more(self) -> None:
        self._limit = self._settled + PAGE_CHARS
        self._draw_batch()
