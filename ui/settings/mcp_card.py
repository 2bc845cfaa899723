"""One MCP server in Settings: its state, its sign-in, the values that it lacks, and its entry."""

import asyncio
from collections.abc import Awaitable, Callable

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QFrame, QLineEdit, QPlainTextEdit, QWidget

from ...base.errors import StepglassError
from ...base.invisible import reveal_invisible
from ...base.language import tr
from ...base.text import one_line
from ...tools import ServerStatus
from ..approval.text_views import LongText
from ..widgets.basic import button, clear, column, confirm, label, row, set_role
from ..widgets.theme import code_font
from .section import Section
from .status import Status

Run = Callable[[Awaitable[object], Status | None], asyncio.Future[object]]


class ServerCard(QFrame):
    def __init__(self, section: Section, name: str, run: Run) -> None:
        super().__init__()
        self._section, self._name, self._logged = section, name, ""
        self._servers, self._run_in_section = section.engine.toolbox.mcp, run
        self._signing_in: asyncio.Future[object] | None = None
        self._is_switching = False
        self.setProperty("role", "card")
        self.state, self.error, self.status = label(), Status(), Status()
        self.switch = QCheckBox(tr("Its tools are on"))
        self.switch.clicked.connect(self._switch)
        self.log = LongText(code=True)
        self.log.setAccessibleName(tr("Log"))
        self.log.hide()
        self.show_log = button(tr("Log"), self._toggle_log)
        self.show_log.setCheckable(True)
        self.sign_in = button(tr("Sign in…"), self._sign_in, "primary")
        self.sign_out = button(tr("Sign out"), self._sign_out)
        self.edit = button(tr("Edit"), self._open_editor)
        self.restart = button(tr("Restart"), self._restart)
        self.remove = button(tr("Remove"), self._confirm_removal)
        self.values = ValuesForm(self._give_values)
        self.editor = EntryEditor(self._save_entry, self._close_editor)
        title = label(one_line(reveal_invisible(name), 30), "heading")
        actions = (self.sign_in, self.sign_out, None, self.show_log, self.edit, self.restart)
        self.setLayout(
            column(
                *(row(title, self.state, None, self.switch), self.error, self.values),
                *(row(*actions, self.remove), self.editor, self.status, self.log),
                margin=12,
            )
        )

    def show_status(self, status: ServerStatus) -> None:
        text, role = _state_text(status)
        self.state.setText(text)
        set_role(self.state, role)
        if not self._is_switching:
            self.switch.setChecked(not status.disabled)
        self.restart.setText(tr("Start") if status.state == "stopped" else tr("Restart"))
        self.restart.setEnabled(not status.disabled)
        is_waiting = bool(self._signing_in and not self._signing_in.done())
        self.sign_in.setText(tr("Stop waiting") if is_waiting else tr("Sign in…"))
        self.sign_in.setVisible(status.needs_sign_in)
        self.sign_out.setVisible(status.is_signed_in and not status.needs_sign_in)
        self.values.ask_for(status.missing)
        role = "muted" if status.needs_sign_in else "bad"
        self.error.show_text("" if status.missing else status.error, role)
        if (log := status.log or tr("The log is empty.")) != self._logged:
            self._logged = log
            self.log.set_text(log)

    def _run(self, work: Awaitable[object]) -> asyncio.Future[object]:
        return self._run_in_section(work, self.status)

    def _toggle_log(self) -> None:
        self._section.refresh()
        self.log.setVisible(self.show_log.isChecked())

    def _switch(self, on: bool) -> None:
        async def switch() -> None:
            try:
                await self._servers.set_enabled(self._name, on)
            finally:
                self._is_switching = False

        self._is_switching = True
        self._stop_waiting()
        self._run(switch())

    def _restart(self) -> None:
        self._stop_waiting()
        self._run(self._servers.restart(self._name))

    def _give_values(self, values: dict[str, str]) -> None:
        self._run(self._servers.give_values(self._name, values))

    def _sign_in(self) -> None:
        if not self._stop_waiting():
            self._signing_in = self._run(self._wait_for_sign_in())

    async def _wait_for_sign_in(self) -> None:
        await self._servers.sign_in(self._name, self._open_browser)
        self.status.show_text()

    async def _open_browser(self, url: str) -> None:
        if QDesktopServices.openUrl(QUrl(url)):
            self.status.show_text(tr("Finish the sign-in in your browser."))
        else:
            self.status.show_warning(
                tr("No browser opened. Open this address in one: {url}", url=url)
            )

    def _stop_waiting(self) -> bool:
        self.status.show_text()
        return bool(self._signing_in and self._signing_in.cancel())

    def _sign_out(self) -> None:
        self._run(self._servers.sign_out(self._name))

    def _open_editor(self) -> None:
        try:
            self.editor.open(self._servers.entry_text(self._name))
        except StepglassError as error:
            self.status.show_error(error)
        else:
            self.edit.setEnabled(False)

    def _close_editor(self) -> None:
        self.editor.hide()
        self.editor.text.clear()  # it may hold secrets
        self.status.show_text()
        self.edit.setEnabled(True)

    def _save_entry(self, text: str) -> None:
        self._stop_waiting()
        work = self._servers.edit(self._name, text)
        self._section.controller.spawn(work, self._saved, self.status.show_error)

    def _saved(self, _: object) -> None:
        self._close_editor()
        self._run_in_section(self._servers.tools(), None)

    def _confirm_removal(self) -> None:
        question = tr("Remove the server “{name}”?", name=self._name)
        detail = tr("It is stopped, and its entry and secrets are deleted.")
        confirm(self._section, question, detail, tr("Remove"), self._remove)

    def _remove(self) -> None:
        self._stop_waiting()
        self._run(self._servers.remove(self._name))


class ValuesForm(QWidget):
    """Asks for the value of each placeholder in a server's entry."""

    def __init__(self, save: Callable[[dict[str, str]], None]) -> None:
        super().__init__()
        self.fields: dict[str, QLineEdit] = {}
        self._rows, self._on_save = column(), save
        self._reveal = QCheckBox(tr("Show the values"))
        self._reveal.toggled.connect(self._set_echo)
        self.save = button(tr("Save and start"), self._save, "primary")
        about = label(tr("It starts once these have values. They go to the keyring."), wrap=True)
        self.setLayout(column(about, self._rows, row(self._reveal, None, self.save)))
        self.hide()

    def ask_for(self, placeholders: tuple[str, ...]) -> None:
        self.setVisible(bool(placeholders))
        if placeholders == tuple(self.fields):
            return  # keep what was typed
        clear(self._rows)
        self.fields = {name: QLineEdit() for name in placeholders}
        for name, field in self.fields.items():
            field.setAccessibleName(name)
            field.returnPressed.connect(self._save)
            self._rows.addWidget(label(one_line(reveal_invisible(name), 60), "muted"))
            self._rows.addWidget(field)
        self._set_echo()

    def _set_echo(self) -> None:
        modes = QLineEdit.EchoMode
        for field in self.fields.values():
            field.setEchoMode(modes.Normal if self._reveal.isChecked() else modes.Password)

    def _save(self) -> None:
        self._on_save({name: field.text() for name, field in self.fields.items()})


class EntryEditor(QWidget):
    def __init__(self, save: Callable[[str], None], cancel: Callable[[], None]) -> None:
        super().__init__()
        self.text = QPlainTextEdit(tabChangesFocus=True)
        self.text.setAccessibleName(tr("The server's entry"))
        self.text.setFont(code_font())
        self.text.setFixedHeight(self.fontMetrics().height() * 13)
        self.save = button(tr("Save and start"), lambda: save(self.text.toPlainText()), "primary")
        hint = tr("A secret that you leave as {placeholder} is kept.", placeholder="${keyring}")
        buttons = row(None, button(tr("Cancel"), cancel), self.save)
        self.setLayout(column(self.text, label(hint, "muted", wrap=True), buttons))
        self.hide()

    def open(self, entry: str) -> None:
        self.text.setPlainText(entry)
        self.show()
        self.text.setFocus()


def _state_text(status: ServerStatus) -> tuple[str, str]:
    if status.disabled:
        return "○ " + tr("switched off"), "muted"
    if status.state == "failed" and (status.missing or status.needs_sign_in):
        return "⚠ " + (tr("needs values") if status.missing else tr("needs a sign-in")), "warn"
    return {
        "ready": ("✓ " + tr("running · tools: {count}", count=len(status.tools)), "good"),
        "starting": ("… " + tr("starting"), "muted"),
        "failed": ("✕ " + tr("failed"), "bad"),
        "stopped": ("■ " + tr("not started"), "muted"),
    }[status.state]
