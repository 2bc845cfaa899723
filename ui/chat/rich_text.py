"""Rich text that is as tall as its content, and grows at its end."""

from concurrent.futures import Future
from html import escape
from itertools import count
from math import ceil
from string import Template

from PySide6.QtCore import QMimeData, QSize, QSizeF, Qt, QTimer, QUrl
from PySide6.QtGui import (
    QCursor,
    QDesktopServices,
    QFontInfo,
    QImage,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextImageFormat,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame, QSizePolicy, QTextBrowser, QToolTip

from ... import resources
from ...documents.markdown import is_safe_link
from ..widgets.basic import tooltip
from ..widgets.theme import code_font, colour
from .background import in_background
from .formulas import draw_formula
from .markdown_blocks import Piece
from .markdown_html import plain_html, to_html

_END, _KEEP = QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor


class RichText(QTextBrowser):
    def __init__(self, markdown: bool) -> None:
        super().__init__()
        self._markdown = markdown
        self.settled = 0  # the position up to which the document will not change
        # A formula is shown as text until it is drawn. That text's tooltip is its key here.
        self.pending: dict[str, Future[QImage | None]] = {}
        self._numbers = count()
        self._formula_timer = QTimer(self, singleShot=True, interval=60)
        self._formula_timer.timeout.connect(self._place_formulas)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setOpenLinks(False)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        document = self.document()
        document.setDocumentMargin(0)
        document.setIndentWidth(self.fontMetrics().height() * 1.6)
        colours = {name: colour(name).name() for name in ("panel", "border", "muted", "accent")}
        sheet = Template(resources.read("themes/prose.css"))
        document.setDefaultStyleSheet(sheet.substitute(colours, mono=code_font().family()))
        document.documentLayout().documentSizeChanged.connect(self._fit)
        self.anchorClicked.connect(self._open_link)
        self.highlighted.connect(self._show_address)

    def draw(self, piece: Piece) -> None:
        """Replace the unfinished end with `piece`."""
        html = to_html(piece, self._formula) if self._markdown else plain_html(piece.text)
        if "<a " in html:
            self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # Tab then goes from link to link
        document = self.document()
        if self.settled:
            cursor = QTextCursor(document)
            cursor.beginEditBlock()
            cursor.setPosition(self.settled)
            cursor.movePosition(_END, _KEEP)
            cursor.removeSelectedText()
            if html:
                # Qt merges the first block that is inserted into the last, so give it a spare one.
                cursor.insertHtml(f"<p>x</p>{html}")
                cursor.setPosition(self.settled)
                cursor.deleteChar()
            cursor.endEditBlock()
        else:
            document.setHtml(html)
        if piece.settled:
            self.settled = document.characterCount() - 1
        self._fit(document.size())

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def createMimeDataFromSelection(self) -> QMimeData:
        data = QMimeData()  # without the theme's colours
        data.setText(self.textCursor().selection().toPlainText())
        return data

    def _formula(self, latex: str, alone: bool) -> str:
        size, text_colour = round(QFontInfo(self.font()).pixelSize() * 1.12), colour("text").name()
        drawing = in_background(
            draw_formula, latex, alone, size, text_colour, self.devicePixelRatioF()
        )
        if not drawing.done():
            key = f"formula {next(self._numbers)}"
            self.pending[key] = drawing
            if not self._formula_timer.isActive():
                self._formula_timer.start()
            return f"<code title='{key}'>{escape(latex)}</code>"
        if name := self._add_image(drawing):
            return f"<img src='{name}' style='vertical-align: middle'>"
        return f"<code>{escape(latex)}</code>"

    def _add_image(self, drawing: Future[QImage | None]) -> str:
        """Return the image's name in the document, or "" if the formula could not be drawn."""
        if drawing.exception() or (image := drawing.result()) is None:
            return ""
        name = f"formula:{image.cacheKey()}"
        self.document().addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), image)
        return name

    def _place_formulas(self) -> None:
        """Put each formula that has been drawn in the place of its text."""
        ready = {key: self.pending.pop(key) for key, x in list(self.pending.items()) if x.done()}
        if self.pending:
            self._formula_timer.start()
        if not ready:
            return
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        for start, end, look in reversed(self._fragments()):
            if drawing := ready.get(look.toolTip()):
                cursor.setPosition(start)
                cursor.setPosition(end, _KEEP)
                if name := self._add_image(drawing):
                    image = QTextImageFormat()
                    image.setName(name)
                    image.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignMiddle)
                    cursor.insertImage(image)
                    self.settled -= end - start - 1 if start < self.settled else 0
                else:
                    look.setToolTip("")
                    cursor.setCharFormat(look)
        cursor.endEditBlock()
        self._fit(self.document().size())

    def _fragments(self) -> list[tuple[int, int, QTextCharFormat]]:
        """The start, end and format of each run of text."""
        found, block = [], self.document().firstBlock()
        while block.isValid():
            for run in block.textFormats():
                start = block.position() + run.start
                found.append((start, start + run.length, QTextCharFormat(run.format)))
            block = block.next()
        return found

    def _fit(self, size: QSizeF) -> None:
        self.setFixedHeight(ceil(size.height()))

    def _open_link(self, url: QUrl) -> None:
        if is_safe_link(url.toString()):
            QDesktopServices.openUrl(url)

    def _show_address(self, url: QUrl) -> None:
        """The model wrote the link's text, so show the address that it really opens."""
        address = bytes(url.toEncoded().data()).decode()
        QToolTip.showText(QCursor.pos(), tooltip(address) if address else "", self)
