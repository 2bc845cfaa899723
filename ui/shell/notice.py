"""The banner for errors. It goes when its cause is mended, or when the user moves on."""

from PySide6.QtWidgets import QStackedWidget

from ...base.language import tr
from ...log import Update
from ...log import events as e
from ..widgets.banner import Banner
from ..widgets.basic import icon_button
from .controller import Controller


class Notice(Banner):
    def __init__(self, controller: Controller, pages: QStackedWidget) -> None:
        close = icon_button("close", tr("Dismiss"), lambda: None)
        super().__init__(close)
        self._controller = controller
        self._settings_error = controller.engine.settings_error
        close.clicked.connect(self.dismiss)
        controller.failed.connect(self.show_message)
        controller.chat_opened.connect(self.dismiss)
        controller.updated.connect(self._updated)
        controller.settings_changed.connect(self._settings_changed)
        pages.currentChanged.connect(self.dismiss)

    def dismiss(self) -> None:
        self.show_message("")

    def _updated(self, update: Update) -> None:
        if isinstance(update, e.RunStarted | e.Undone | e.Settled):
            self.dismiss()

    def _settings_changed(self) -> None:
        """Other notices stay: saving a key, for one, can fail as its settings change."""
        engine, message = self._controller.engine, self.message.text()
        mended = self._settings_error if self._settings_error != engine.settings_error else ""
        self._settings_error = engine.settings_error
        wanted_model = message == tr("Choose a model first. Your message is kept.")
        if (mended and mended in message) or (wanted_model and engine.profile()):
            self.dismiss()
