"""The middle of the window: a chat's header, its transcript and the composer."""

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QScrollArea, QStackedWidget, QWidget

from ...base.language import tr
from ...log import Update
from ...log import events as e
from ..shell.controller import Controller
from ..widgets.basic import ElidedLabel, column, icon_button, row, side_margin
from .chat_menu import chat_menu
from .composer import Composer
from .empty import EmptyChat
from .menus import AgentButton, ModelButton
from .message_box import is_attachable


class ChatPane(QWidget):
    covered = Signal(QRect)  # by the approval dialog, on the screen

    def __init__(self, controller: Controller, left: QWidget, right: QWidget) -> None:
        """`left` and `right` stand at the ends of its header."""
        super().__init__()
        self._controller = controller
        self._bodies: dict[str, QWidget] = {}
        self._had_model = controller.engine.profile() is not None
        self.title = ElidedLabel("", "heading")
        self.agent = AgentButton(controller)
        self.model = ModelButton(controller)
        self._more = icon_button("more", tr("More for this chat"), self._open_menu)
        self.stack = QStackedWidget()
        self.composer = Composer(controller)
        header = row(left, self.title, self._more, self.agent, self.model, right, spacing=6)
        header.setStretch(1, 1)
        header.setContentsMargins(12, 10, 12, 6)
        self._footer = row(self.composer)
        layout = column(header, self.stack, self._footer, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setAcceptDrops(True)
        self.setFocusProxy(self.composer)
        self._show_header()

    def fill(self) -> None:
        """Show the chat. The window paints, and takes typing, without waiting for this."""
        self._controller.chat_opened.connect(self._show)
        self._controller.settings_changed.connect(self._settings_changed)
        self._controller.updated.connect(self._updated)
        self._show()

    def prepare(self) -> None:
        """Build the transcript ahead of the first chat that has a message."""
        self._body_named("transcript")

    @property
    def body(self) -> QWidget | None:
        return self.stack.currentWidget()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._footer.setContentsMargins(side_margin(self), 4, side_margin(self), 16)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        paging = event.key() in (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
        if paging and isinstance(self.body, QScrollArea):
            self.body.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(is_attachable(event.mimeData()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.composer.attach(event.mimeData())

    def _updated(self, update: Update) -> None:
        if isinstance(update, e.UserMessage | e.Configured):
            self._show()

    def _settings_changed(self) -> None:
        self._show()
        has_model = self._has_model()
        if has_model and not self._had_model:
            self._controller.warm()
            if self.isVisible():
                self.composer.setFocus()
        self._had_model = has_model

    def _has_model(self) -> bool:
        """A model downloaded on the first screen counts only after it has been prepared."""
        preparing = "welcome" in self._bodies and self._controller.preparing_model
        return self._controller.engine.profile() is not None and not preparing

    def _show_header(self) -> None:
        history = self._controller.chat.history
        self.title.setText(history.title or tr("New chat"))
        self._more.setVisible(bool(history.messages))

    def _show(self) -> None:
        self._show_header()
        history = self._controller.chat.history
        name = "transcript" if history.messages else "empty" if self._has_model() else "welcome"
        self.stack.setCurrentWidget(self._body_named(name))

    def _body_named(self, name: str) -> QWidget:
        if name not in self._bodies:
            self._bodies[name] = self._new_body(name)
            self.stack.addWidget(self._bodies[name])
        return self._bodies[name]

    def _new_body(self, name: str) -> QWidget:
        if name == "transcript":
            from .transcript import Transcript

            transcript = Transcript(self._controller)
            self.covered.connect(transcript.avoid_area)
            return transcript
        if name == "welcome":
            from ..settings.welcome import Welcome

            return Welcome(self._controller)
        empty = EmptyChat()
        empty.example_chosen.connect(self._insert_example)
        return empty

    def _insert_example(self, example: str) -> None:
        self.composer.box.insertPlainText(example if self.composer.is_empty() else f"\n{example}")
        self.composer.setFocus()

    def _open_menu(self) -> None:
        menu = chat_menu(self, self._controller, self._controller.chat)
        menu.popup(self._more.mapToGlobal(self._more.rect().bottomLeft()))
