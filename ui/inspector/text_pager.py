"""Shows titled text one page at a time, because Qt is slow to lay out a long text."""

from collections.abc import Iterator, Sequence

from PySide6.QtGui import QFont, QGuiApplication, QTextCharFormat, QTextCursor, QTextOption
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from ...base.invisible import reveal_invisible
from ...base.language import tr
from ...inspection import Section
from ..widgets.basic import button, column, icon_button, label, row
from ..widgets.theme import code_font, colour

PAGE_CHARS = 12_000  # characters


class TextPager(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._sections: Sequence[Section] = ()
        self._page = 0
        self.text = QPlainTextEdit(readOnly=True, undoRedoEnabled=False, tabChangesFocus=True)
        self.text.setAccessibleName(name)
        self.text.setProperty("role", "reader")
        self.text.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self._place = label(role="muted")
        self.back = icon_button("previous", tr("Previous page"), lambda: self.move_pages(-1))
        self.on = icon_button("next", tr("Next page"), lambda: self.move_pages(1))
        self._pager = QWidget()
        copy = button(tr("Copy all"), self.copy, "flat")
        self._pager.setLayout(row(self.back, self._place, self.on, None, copy, spacing=4))
        self.setLayout(column(self.text, self._pager, spacing=2))
        self._pager.hide()

    def show_sections(self, sections: Sequence[Section], *, same_subject: bool = False) -> None:
        """Show the sections. With `same_subject`, keep the page and the scroll position."""
        if same_subject and sections == self._sections:
            return
        bar = self.text.verticalScrollBar()
        place, at_end = bar.value(), 0 < bar.value() == bar.maximum()
        self._sections = sections
        self._show_page(self._page if same_subject else 0)
        if same_subject:
            bar.setValue(bar.maximum() if at_end else place)

    def find_words(self, words: str) -> None:
        """Turn to the first place that holds these words, and select them."""
        before = 0
        for section in self._sections:
            if (at := section.text.lower().find(words.lower())) >= 0:
                self._show_page((before + at) // PAGE_CHARS)
                self.text.find(words)
                return
            before += len(section.text)

    def move_pages(self, pages: int) -> None:
        self._show_page(self._page + pages)

    def copy(self) -> None:
        texts = [section.text for section in self._sections]
        QGuiApplication.clipboard().setText("\n\n".join(texts))

    def _show_page(self, page: int) -> None:
        pages = max(-(-sum(len(section.text) for section in self._sections) // PAGE_CHARS), 1)
        self._page = min(max(page, 0), pages - 1)
        self._place.setText(f"{self._page + 1:,} / {pages:,}")
        self.back.setEnabled(self._page > 0)
        self.on.setEnabled(self._page < pages - 1)
        self._pager.setVisible(pages > 1)
        heading, plain, code = QTextCharFormat(), QTextCharFormat(), QTextCharFormat()
        heading.setForeground(colour("muted"))
        heading.setFontWeight(QFont.Weight.DemiBold)
        code.setFont(code_font())
        self.text.clear()
        cursor = QTextCursor(self.text.document())
        cursor.beginEditBlock()
        for at, section in enumerate(self._on_page()):
            cursor.insertText("\n\n" * bool(at), plain)
            cursor.insertText(f"{section.title}\n" if section.title else "", heading)
            text = reveal_invisible(section.text) if section.code else section.text
            cursor.insertText(text, code if section.code else plain)
        cursor.endEditBlock()
        self.text.moveCursor(QTextCursor.MoveOperation.Start)

    def _on_page(self) -> Iterator[Section]:
        start = self._page * PAGE_CHARS
        for section in self._sections:
            if text := section.text[max(start, 0) : max(start + PAGE_CHARS, 0)]:
                yield section._replace(text=text)
            start -= len(section.text)
