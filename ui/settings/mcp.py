"""Settings for MCP servers: add one, and see and change each on its card."""

import asyncio
from collections.abc import Awaitable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QPlainTextEdit
from shiboken6 import isValid

from ...base.language import tr
from ..shell.controller import Controller
from ..widgets.basic import button, column, label, row
from ..widgets.theme import code_font
from .mcp_card import ServerCard
from .section import Section
from .status import Status

_EXAMPLE = '{"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}'


class McpSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.servers = self.engine.toolbox.mcp
        self.cards: dict[str, ServerCard] = {}
        self._cards = column()
        self._running_tasks = 0
        self._refresh_timer = QTimer(self, singleShot=True, interval=300)
        self._refresh_timer.timeout.connect(self.refresh)
        self._problems = Status()
        self.pasted = QPlainTextEdit(placeholderText=_EXAMPLE, tabChangesFocus=True)
        self.pasted.setAccessibleName(tr("Add a server"))
        self.pasted.setFont(code_font())
        self.pasted.setFixedHeight(self.fontMetrics().height() * 8)
        self.add = button(tr("Add and start"), self._add, "primary")
        about = tr(
            "An MCP server adds tools. Each asks for your approval, unless you mark it as a read "
            "under Tools."
        )
        advice = tr(
            "Paste the JSON from the server's instructions. Its command runs on this computer with "
            "your rights, so add only what you trust. Its secrets go to the keyring."
        )
        self.lay_out(
            label(about, "muted", wrap=True),
            self._problems,
            self._cards,
            label(tr("Add a server"), "section"),
            label(advice, "muted", wrap=True),
            self.pasted,
            row(None, self.add),
            self.status,
        )

    def refresh(self) -> None:
        found = {status.name: status for status in self.servers.statuses()}
        for name in self.cards.keys() - found.keys():
            self.cards.pop(name).deleteLater()
        for name, status in found.items():
            if name not in self.cards:
                self.cards[name] = ServerCard(self, name, self.run)
                self._cards.addWidget(self.cards[name])
            self.cards[name].show_status(status)
        on_cards = [status.error for status in found.values() if status.error]
        rest = [each for each in self.servers.problems() if not each.endswith(tuple(on_cards))]
        self._problems.show_warning("\n".join(rest))
        starting = any(status.state == "starting" for status in found.values())
        if self.isVisible() and (self._running_tasks or starting):
            self._refresh_timer.start()

    def run(self, work: Awaitable[object], status: Status | None = None) -> asyncio.Future[object]:
        """Do something that changes the servers. A failure is shown in `status`."""
        self._running_tasks += 1
        (status := status or self.status).show_text()
        self._refresh_timer.start()
        task = self.controller.spawn(work, failed=status.show_error)
        task.add_done_callback(self._finished)
        return task

    def _add(self) -> None:
        self.controller.spawn(
            self.servers.add(self.pasted.toPlainText()), self._added, self.status.show_error
        )

    def _added(self, names: list[str]) -> None:
        self.pasted.clear()  # it may hold secrets
        self.run(self.servers.tools())
        self.status.show_success(tr("Added: {names}", names=", ".join(names)))
        self.refresh()

    def _finished(self, _: object) -> None:
        self._running_tasks -= 1
        if isValid(self):
            self.controller.settings_changed.emit()  # the tools on offer differ now
