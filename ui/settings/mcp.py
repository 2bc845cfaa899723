"""Settings for MCP servers: add one, see its status, and restart or remove it."""

from collections.abc import Awaitable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from ...base.errors import StepglassError
from ...base.invisible import reveal_invisible
from ...base.language import tr
from ...base.text import one_line
from ...tools import ServerStatus
from ..approval.text_views import LongText
from ..shell.controller import Controller
from ..widgets.basic import button, column, confirm, label, row, set_role
from ..widgets.theme import code_font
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
                self.cards[name] = ServerCard(self, name)
                self._cards.addWidget(self.cards[name])
            self.cards[name].show_status(status)
        on_cards = [status.error for status in found.values() if status.error]
        rest = [each for each in self.servers.problems() if not each.endswith(tuple(on_cards))]
        self._problems.show_warning("\n".join(rest))
        starting = any(status.state == "starting" for status in found.values())
        if self.isVisible() and (self._running_tasks or starting):
            self._refresh_timer.start()

    def run(self, work: Awaitable[object]) -> None:
        self._running_tasks += 1
        self.status.show_text()
        self._refresh_timer.start()
        self.controller.spawn(work, self._finished, self._failed)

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
        self.controller.settings_changed.emit()  # the tools on offer differ now

    def _failed(self, error: StepglassError) -> None:
        self._finished(None)
        self.status.show_error(error)


class ServerCard(QFrame):
    def __init__(self, section: McpSection, name: str) -> None:
        super().__init__()
        self._section, self._name, self._logged = section, name, ""
        self.setProperty("role", "card")
        self.state, self.error = label(), Status()
        self.log = LongText(code=True)
        self.log.setAccessibleName(tr("Log"))
        self.log.hide()
        self.show_log = button(tr("Log"), self._toggle_log)
        self.show_log.setCheckable(True)
        self.restart = button(tr("Restart"), self._restart)
        self.remove = button(tr("Remove"), self._confirm_removal)
        title = label(one_line(reveal_invisible(name), 30), "heading")
        top = row(title, self.state, None, self.show_log, self.restart, self.remove)
        self.setLayout(column(top, self.error, self.log, margin=12))

    def show_status(self, status: ServerStatus) -> None:
        text, role = {
            "ready": ("✓ " + tr("running · tools: {count}", count=len(status.tools)), "good"),
            "starting": ("… " + tr("starting"), "muted"),
            "failed": ("✕ " + tr("failed"), "bad"),
            "stopped": ("■ " + tr("not started"), "muted"),
        }[status.state]
        self.state.setText(text)
        set_role(self.state, role)
        self.restart.setText(tr("Start") if status.state == "stopped" else tr("Restart"))
        self.error.show_text(status.error, "bad")
        if (log := status.log or tr("The log is empty.")) != self._logged:
            self._logged = log
            self.log.set_text(log)

    def _toggle_log(self) -> None:
        self._section.refresh()
        self.log.setVisible(self.show_log.isChecked())

    def _restart(self) -> None:
        self._section.run(self._section.servers.restart(self._name))

    def _confirm_removal(self) -> None:
        question = tr("Remove the server “{name}”?", name=self._name)
        detail = tr("It is stopped, and its entry and secrets are deleted.")
        confirm(self._section, question, detail, tr("Remove"), self._remove)

    def _remove(self) -> None:
        self._section.run(self._section.servers.remove(self._name))
