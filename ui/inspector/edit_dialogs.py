"""Change a paused chat: a call's arguments, its result, or the summary."""

from collections.abc import Awaitable, Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QFrame, QPlainTextEdit, QScrollArea, QWidget

from ...base.errors import StepglassError
from ...base.language import tr
from ...base.text import one_line
from ...log import Call
from ...tools import Tool
from ..approval.form import SchemaForm, is_editable
from ..shell.controller import Controller
from ..widgets.basic import button, column, flush_layouts, label, row
from ..widgets.tab_order import move_focus
from ..widgets.theme import code_font


class Editor(QPlainTextEdit):
    """Text that the user may change. One too long for Qt to edit can only be replaced."""

    def __init__(self, name: str, text: str, *, code: bool = False) -> None:
        super().__init__(tabChangesFocus=True)
        self.setAccessibleName(name)
        if code:
            self.setFont(code_font())
        if not is_editable(text):
            self.setPlaceholderText(
                tr("Too long to edit. Leave this empty to keep it, or type what replaces it.")
            )
        else:
            self.setPlainText(text)
        self.mark_unchanged()

    def mark_unchanged(self) -> None:
        self._shown = self.toPlainText()  # Qt changes line ends and no-break spaces

    def changed_text(self) -> str | None:
        return None if self.toPlainText() == self._shown else self.toPlainText()


class EditDialog(QDialog):
    """The dialog stays open, and keeps what was typed, until `save` succeeds."""

    def __init__(self, controller: Controller, parent: QWidget, title: str, about: str) -> None:
        super().__init__(parent)
        self._controller = controller
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.error = label(role="bad", wrap=True)
        self.error.hide()
        self._buttons = row(None, button(tr("Cancel"), self.reject))
        heading = label(title, "heading"), label(about, "muted", wrap=True)
        self._box = column(*heading, self.error, self._buttons, spacing=10, margin=18)
        self.setLayout(self._box)
        self._resize_on_screen(QSize(40, 28) * self.fontMetrics().height())

    def fit_to(self, area: QScrollArea) -> None:
        """Take the height that shows all of the area's content, as far as the screen allows."""
        flush_layouts()
        if content := area.widget():
            needed = max(content.heightForWidth(area.width()), content.minimumSizeHint().height())
            self._resize_on_screen(self.size() + QSize(0, needed - area.height() + 8))
            screen = self.screen().availableGeometry()
            lowest = screen.bottom() - self.frameGeometry().height()
            self.move(self.x(), max(min(self.y(), lowest), screen.top()))

    def set_body(self, body: QWidget) -> None:
        self._box.insertWidget(2, body, 1)

    def add_save_button(
        self, verb: str, save: Callable[[], Awaitable[object]], role: str = "primary"
    ) -> None:
        def go() -> None:
            if self.isEnabled():
                self.setEnabled(False)  # a second click must not make a second fork
                self._controller.spawn(save(), self._saved, self._save_failed)

        self._buttons.addWidget(button(verb, go, role))
        if role == "primary":
            QShortcut(QKeySequence("Ctrl+Return"), self, go)

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self, forward)

    def _resize_on_screen(self, size: QSize) -> None:
        self.resize(size.boundedTo(self.screen().availableSize() * 0.9))

    def _saved(self, _: object) -> None:
        self.accept()

    def _save_failed(self, error: StepglassError) -> None:
        self.setEnabled(True)
        self.error.setText(str(error))
        self.error.show()


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


def edit_arguments(controller: Controller, parent: QWidget, call: Call) -> None:
    chat = controller.chat

    def ask(tools: dict[str, Tool]) -> None:
        schema = tools[call.name].spec.parameters if call.name in tools else {}
        form = SchemaForm(schema, call.effective_arguments or {})

        async def save() -> None:
            await chat.edit_call(call.id, form.values())

        title = tr("Edit the arguments of {tool}", tool=one_line(call.name, 60))
        about = tr("The model is told of your edit. A write still needs your approval.")
        dialog = EditDialog(controller, parent, title, about)
        area = scrolling(form)
        dialog.set_body(area)
        dialog.add_save_button(tr("Save"), save)
        dialog.open()
        dialog.fit_to(area)
        form.setFocus()

    controller.spawn(chat.tools(), ask)


def supply_result(controller: Controller, parent: QWidget, call: Call) -> None:
    chat, editor = controller.chat, Editor(tr("Result"), "", code=True)
    title = tr("Supply the result of {tool}", tool=one_line(call.name, 60))
    about = tr("The tool will not run. The model reads this instead, marked as yours.")
    dialog = EditDialog(controller, parent, title, about)
    dialog.set_body(editor)
    dialog.add_save_button(tr("Save"), lambda: chat.supply_result(call.id, editor.toPlainText()))
    dialog.open()
    editor.setFocus()


def correct_summary(controller: Controller, parent: QWidget) -> None:
    chat = controller.chat
    editor = Editor(tr("Summary"), chat.history.main.compaction.summary)

    async def save() -> None:
        if (text := editor.changed_text()) is not None:
            await chat.correct_summary(text)

    about = tr("From the next step on, the model reads this in place of the earlier chat.")
    dialog = EditDialog(controller, parent, tr("Correct the summary"), about)
    dialog.set_body(editor)
    dialog.add_save_button(tr("Save"), save)
    dialog.open()
    editor.setFocus()
