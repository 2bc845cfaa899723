"""The left pane holds the chat list, its search field and a button for each page."""

import asyncio
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QPushButton

from ...base.language import tr
from ..chat.chat_list import ChatList
from ..widgets.basic import ElidedLabel, button, column, icon_button, row
from ..widgets.file_dialogs import choose_file
from ..widgets.theme import icon
from .controller import Controller
from .file_indexing import indexing_state

if TYPE_CHECKING:
    from ...search.searcher import Hit

SEARCH_DELAY_SECONDS = 0.12  # seconds before a search begins


class Sidebar(QFrame):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._searching: asyncio.Future[list[Hit]] | None = None
        self.setProperty("role", "panel")
        new = _with_icon(button(tr("New chat"), self.new_chat, "example"), "new")
        top = row(new, icon_button("import", tr("Import a chat…"), self.choose_import), spacing=4)
        top.setStretch(0, 1)
        self.search = QLineEdit(placeholderText=tr("Search chats"), clearButtonEnabled=True)
        self.search.setAccessibleName(tr("Search chats"))
        self.search.addAction(icon("sidebar-search"), QLineEdit.ActionPosition.LeadingPosition)
        self.search.textChanged.connect(self._search)
        self.chats = ChatList(controller)
        self.search.returnPressed.connect(self._open_next_hit)
        names = {
            "agents": tr("Agents"),
            "notes": tr("Notes"),
            "actions": tr("Actions"),
            "tools": tr("Tools"),
            "checks": tr("Checks"),
            "settings": tr("Settings"),
        }
        self.pages = {
            x: button(name, partial(self._request_page, x), "page") for x, name in names.items()
        }
        for page, each in self.pages.items():
            _with_icon(each, page).setCheckable(True)
        *upper, settings = self.pages.values()
        last = row(settings, icon_button("sidebar-help", tr("Help"), self.show_help), spacing=4)
        last.setStretch(0, 1)
        links = column(*upper, last, spacing=2)
        self.indexing = ElidedLabel("", "muted")
        self.indexing.hide()
        controller.indexing_changed.connect(self._show_indexing)
        self.setLayout(column(top, self.search, self.chats, self.indexing, links, margin=12))

    def new_chat(self) -> None:
        chat = self._controller.chat
        self.search.clear()
        self._controller.open(self._controller.engine.new_chat() if chat.history.messages else chat)

    def mark_page(self, page: str) -> None:
        for name, each in self.pages.items():
            each.setChecked(name == page)

    def show_help(self) -> None:
        from .help import HelpDialog

        window = self.window()
        dialog = window.findChild(HelpDialog) or HelpDialog(self._controller, window)
        dialog.open()
        dialog.activateWindow()

    def choose_import(self) -> None:
        choose_file(self, tr("Import a chat"), "JSONL (*.jsonl);;* (*)", self.import_chat)

    def import_chat(self, path: str) -> None:
        self._controller.spawn(self._controller.import_chat(Path(path)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.search.text():
            self.search.clear()
        elif event.key() == Qt.Key.Key_Down and self.search.hasFocus():
            self.chats.setFocus()
        else:
            super().keyPressEvent(event)

    def _show_indexing(self) -> None:
        text, _, _ = indexing_state(self._controller)
        self.indexing.setText(text)
        self.indexing.setVisible(bool(text))

    def _request_page(self, page: str) -> None:
        self._controller.page_requested.emit(page if self.pages[page].isChecked() else "chat")

    def _open_next_hit(self) -> None:
        if self.chats.hits and self._searching and self._searching.done():
            self.chats.open_neighbour(1)

    def _search(self, query: str) -> None:
        if self._searching:
            self._searching.cancel()
        if query.strip():
            self._searching = self._controller.spawn(self._hits(query), self.chats.show_hits)
        else:
            self.chats.show_hits(None)

    async def _hits(self, query: str) -> list["Hit"]:
        await asyncio.sleep(SEARCH_DELAY_SECONDS)
        return await self._controller.engine.recall.search_chats(query)


def _with_icon(made: QPushButton, name: str) -> QPushButton:
    """The pictures are wider than they are high, which leaves a gap before the text."""
    height = made.fontMetrics().height()
    made.setIcon(icon(f"sidebar-{name}"))
    made.setIconSize(QSize(height * 5 // 4, height))
    return made
