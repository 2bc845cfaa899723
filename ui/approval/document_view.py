"""The text of a Word file, with its headings, lists and tables drawn as they will be written."""

from functools import cache
from string import Template

from PySide6.QtCore import QSize, Qt

from ... import resources
from ..widgets.theme import code_font, colour
from .text_views import ShortText


class DocumentView(ShortText):
    def __init__(self, html: str) -> None:
        super().__init__("", "document")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # so that keys can scroll it
        self.setTabChangesFocus(True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        colours = {name: colour(name).name() for name in ("panel", "border", "muted", "accent")}
        sheet = Template(resources.read("themes/prose.css"))
        document = self.document()
        document.setDefaultStyleSheet(sheet.substitute(colours, mono=code_font().family()))
        document.setIndentWidth(self.fontMetrics().height() * 1.4)
        # Qt draws no border around a cell that has a style of its own.
        html = html.replace(' style="text-align:', ' align="')
        self.setHtml(html.replace("<table>", '<table cellspacing="0">'))
        document.setDocumentMargin(10)
        self._size_at = cache(super()._size)  # a layout asks again and again

    def _size(self, width: int) -> QSize:
        return self._size_at(width)
