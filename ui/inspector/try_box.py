"""The loop view's offer to try the selected step again."""

from PySide6.QtWidgets import QFrame

from ...base.language import tr
from ...chats import why_not_try
from ...log import Step
from ..shell.controller import Controller
from ..widgets.basic import button, column, label, row
from .try_dialog import DEFAULT_TRIES, TryDialog


class TryBox(QFrame):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._step: Step | None = None
        self.setProperty("role", "loop-try")
        self._heading = label(role="heading")
        about = tr(
            "Change the system prompt, a tool's description, the model or its temperature. "
            "No tool runs."
        )
        self.change = button(tr("Change…"), self._open)
        self.go = button(tr("Try {times} times", times=DEFAULT_TRIES), self._start, "primary")
        head = row(self._heading, None, self.change, self.go, spacing=6)
        self.setLayout(column(head, label(about, "muted", wrap=True), spacing=4, margin=10))

    def offer(self, step: Step | None) -> None:
        self._step = step if step and not why_not_try(step) else None
        self.setVisible(self._step is not None)
        if step:
            self._heading.setText(tr("Try step {step} again", step=step.number))

    def _open(self) -> TryDialog:
        """A dialog that is open for this step is used again, so that its tries can be compared."""
        assert self._step
        dialogs = self.window().findChildren(TryDialog)
        dialog = next((x for x in dialogs if x.step is self._step and x.isVisible()), None)
        dialog = dialog or TryDialog(self._controller, self, self._step)
        dialog.show()
        dialog.activateWindow()
        return dialog

    def _start(self) -> None:
        dialog = self._open()
        if dialog.times.isEnabled():  # else it is trying already, and its button says "Stop"
            dialog.times.setCurrentIndex(dialog.times.findData(DEFAULT_TRIES))
            dialog.go.click()
