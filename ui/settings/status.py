"""A status line under a form. It marks the result with a symbol as well as a colour."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from ...base.invisible import reveal_invisible
from ...base.language import tr
from ..widgets.basic import set_role

MAX_STATUS_CHARS = 2000  # a server's error message can be very long


class Status(QLabel):
    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(True)
        self.setMinimumWidth(1)  # a long address must not widen the page
        self.hide()

    def show_text(self, text: str = "", role: str = "muted") -> None:
        set_role(self, role)
        self.setText(
            reveal_invisible(
                text if len(text) <= MAX_STATUS_CHARS else f"{text[:MAX_STATUS_CHARS]}…"
            )
        )
        self.setVisible(bool(text))

    def show_success(self, text: str) -> None:
        self.show_text(f"✓ {text}", "good")

    def show_warning(self, text: str) -> None:
        self.show_text(text and f"⚠ {text}", "warn")

    def show_unsaved(self, unsaved: bool) -> None:
        self.show_warning(tr("Not saved. This applies only after you save.") if unsaved else "")

    def show_error(self, error: object) -> None:
        self.show_text(f"✕ {error}", "bad")
