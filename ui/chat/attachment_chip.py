"""An attached file in one line, which says what was left out. A click shows what the model got."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QPushButton, QWidget

from ...base.language import tr
from ...chats import AttachmentView
from ..shell.controller import Controller
from ..widgets.basic import ElidedLabel, label, row, tooltip
from ..widgets.theme import icon
from .thumbnails import Thumbnail


class AttachmentChip(QPushButton):
    def __init__(
        self, controller: Controller, view: AttachmentView, remove: QWidget | None = None
    ) -> None:
        """`remove` is the button of a file that is not sent yet."""
        super().__init__()
        self._controller, self._view, self._is_draft = controller, view, remove is not None
        file, height = view.file, self.fontMetrics().height()
        if file.is_picture and remove:
            kind = Thumbnail(controller, file.name, file.images[0], QSize(3, 2) * height)
            self._line = row(kind, spacing=6)
        else:
            self._line = row(sign := label(), spacing=6)
            sign.setPixmap(icon("table" if file.tables else "file").pixmap(height))
        self._line.addWidget(ElidedLabel(file.name))
        if file.tables:
            rows = sum(table.rows for table in file.tables)
            size = tr("1 row") if rows == 1 else tr("{count:,} rows", count=rows)
            self._line.addWidget(label(size, "muted"))
        self._line.addStretch()
        if view.label:
            self._line.addWidget(warning := ElidedLabel(f"⚠ {view.label}", "left-out"))
            # A long name gives way first.
            warning.setMinimumWidth(min(warning.sizeHint().width(), 10 * height))
        if remove:
            self._line.addWidget(remove)
        self._line.setContentsMargins(8, *((2, 4, 2) if remove else (4, 10, 4)))
        self.setLayout(self._line)
        self.setProperty("role", "attachment")
        self.setAutoDefault(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName(file.name)
        self.setAccessibleDescription(" ".join(view.warnings))
        self.setToolTip(tooltip("\n".join([*view.warnings, tr("Click to see the text.")])))
        self.clicked.connect(self._open)

    def sizeHint(self) -> QSize:
        return self._line.sizeHint()

    def minimumSizeHint(self) -> QSize:
        return self._line.minimumSize()

    def _open(self) -> None:
        from .attachment_dialog import AttachmentDialog

        AttachmentDialog(self.window(), self._controller, self._view, self._is_draft).open()
