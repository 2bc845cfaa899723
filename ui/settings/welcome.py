"""The first screen: from nothing to a model that answers."""

from msgspec.structs import replace
from PySide6.QtWidgets import QFrame, QWidget

from ...base.errors import StepglassError
from ...base.language import tr
from ..shell.controller import Controller
from ..widgets.basic import button, column, label, row
from .builtin import BuiltinModels
from .connection import ConnectionForm
from .fields import differences
from .section import scrolling
from .status import Status


class Welcome(QWidget):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self.builtin = BuiltinModels(controller, "chat")
        self.connection = ConnectionForm(controller, narrow=True)
        self.start = button(tr("Start chatting"), self._start, "primary")
        self.status = Status()
        provider = QFrame()
        provider.setProperty("role", "card")
        provider.setLayout(column(self.connection, self.status, row(None, self.start), margin=12))
        promise = tr("You see every step, and approve each email, note or change to a file first.")
        title = label(tr("Welcome to Stepglass"), "heading")
        font = title.font()
        font.setPointSizeF(font.pointSizeF() * 1.6)
        title.setFont(font)
        content = QWidget()
        content.setLayout(
            column(
                None,
                title,
                label(promise, "muted", wrap=True),
                label(tr("No key needed: run a model on this computer"), "section"),
                self.builtin,
                label(tr("Or connect to a provider"), "section"),
                provider,
                None,
            )
        )
        self.setLayout(column(scrolling(content, centred=True)))

    def _start(self) -> None:
        defaults, preset = self._controller.engine.settings.defaults, self.connection.preset
        try:
            profile = self.connection.read_complete()
            if preset:
                profile = replace(profile, context_tokens=preset.context_tokens)
            name = self.connection.suggested_name(profile)
            changes = differences(("profiles", name), defaults, profile, defaults)
            self._controller.engine.change_settings({**changes, ("model", "profile"): name})
        except StepglassError as error:
            self.status.show_error(error)
        else:
            self.status.show_text()
            self.connection.save_key(profile)
            self._controller.settings_changed.emit()
