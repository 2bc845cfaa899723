"""Make a backup, restore one, and switch on the tools and servers that it brought."""

from collections.abc import Awaitable, Callable
from datetime import date
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from ...backup.contents import Summary
from ...base.errors import StepglassError
from ...base.language import tr
from ...base.text import one_line
from ..shell.controller import Controller
from ..widgets.basic import button, clear, column, label, row
from ..widgets.file_dialogs import FileDialog, choose_file
from .section import Section
from .status import Status


class BackupSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.save = button(tr("Back up…"), self._choose_target, "primary")
        self.load = button(tr("Restore…"), self._choose_source)
        self.notices, self._off = Status(), column()
        about = tr(
            "A backup is one zip file with your chats, notes, settings and tools, but without your "
            "keys. You can restore it on any computer where Stepglass has no chats yet."
        )
        buttons = row(self.save, self.load, None)
        self.lay_out(
            label(about, "muted", wrap=True), buttons, self.status, self.notices, self._off
        )

    def refresh(self) -> None:
        clear(self._off)
        if names := self.engine.toolbox.switched_off.names():
            advice = tr(
                "These tools and MCP servers run code on this computer with your rights. "
                "Switch on only what you trust."
            )
            self._off.addWidget(label(tr("Switched off since the restore"), "section"))
            self._off.addWidget(label(advice, "muted", wrap=True))
        for name in names:
            switch = button(tr("Switch on"), partial(self._switch_on, name))
            switch.setAccessibleDescription(name)
            self._off.addLayout(row(switch, label(one_line(name, 60)), None))

    def back_up(self, path: str) -> None:
        self._target = path
        self._start(self.engine.back_up(Path(path)), self._backed_up)

    def restore(self, path: str) -> None:
        self._start(self.engine.restore(Path(path)), self._restored)

    def _choose_target(self) -> None:
        dialog = FileDialog(self, tr("Backup"), str(Path.home()), "*.zip")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix("zip")
        dialog.selectFile(f"stepglass-{date.today()}.zip")
        dialog.fileSelected.connect(self.back_up)
        dialog.open()

    def _choose_source(self) -> None:
        choose_file(self, tr("Backup"), "*.zip", self.restore)

    def _start(self, work: Awaitable[Summary], done: Callable[[Summary], None]) -> None:
        self._set_busy(True)
        self.status.show_text(tr("Running…"))
        self.notices.show_text()
        self.controller.spawn(work, done, self._failed)

    def _backed_up(self, summary: Summary) -> None:
        count = summary.chats
        self._finished(
            summary,
            tr("Saved the backup as {path}. Chats: {count}.", path=self._target, count=count),
        )

    def _restored(self, summary: Summary) -> None:
        self._finished(summary, tr("Restored the backup. Chats: {count}.", count=summary.chats))
        self.refresh()
        self.controller.poll()

    def _finished(self, summary: Summary, text: str) -> None:
        self._set_busy(False)
        self.status.show_success(text)
        self.notices.show_warning("\n".join(summary.notices))

    def _failed(self, error: StepglassError) -> None:
        self._set_busy(False)
        self.status.show_error(error)

    def _set_busy(self, busy: bool) -> None:
        self.save.setEnabled(not busy)
        self.load.setEnabled(not busy)

    def _switch_on(self, name: str) -> None:
        try:
            self.engine.toolbox.switched_off.discard([name])
        except StepglassError as error:
            self.status.show_error(error)
        self.controller.settings_changed.emit()  # the tools on offer differ now
