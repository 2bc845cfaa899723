"""What the sections of Settings have in common."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLayout, QScrollArea, QWidget

from ...base.errors import StepglassError
from ...base.language import tr
from ..shell.controller import Controller
from ..widgets.basic import column, row
from .fields import Changes
from .status import Status


class Section(QWidget):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.controller, self.engine = controller, controller.engine
        self.status = Status()
        controller.settings_changed.connect(self._settings_changed)

    def refresh(self) -> None:
        """Show the settings as they stand."""

    def lay_out(self, *parts: QWidget | QLayout) -> None:
        self.setLayout(column(*parts, None, spacing=12))

    def write(self, changes: Callable[[], Changes]) -> bool:
        """Save the changes and show the result. After an error, the form keeps what was typed."""
        try:
            made = changes()
            if made:
                self.controller.change_settings(made)
        except StepglassError as error:
            self.status.show_error(error)
            return False
        self.status.show_success(tr("Saved."))
        return True

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self.refresh()

    def _settings_changed(self) -> None:
        if self.isVisible():
            self.refresh()


def scrolling(content: QWidget, *, centred: bool = False) -> QScrollArea:
    """At a width that is easy to read, however wide the window."""
    content.setMaximumWidth(content.fontMetrics().height() * (36 if centred else 42))
    box = row(*([None] if centred else []), content, None, spacing=0)
    box.setStretchFactor(content, 100)
    box.setContentsMargins(24, 16, 24, 16)
    holder = QWidget()
    holder.setLayout(box)
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(holder)
    return area
