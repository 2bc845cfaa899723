"""Shows the text and the pictures that a model got of an attached file."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QScrollArea, QTabWidget, QWidget

from ...base.language import tr
from ...base.records import Image
from ...chats import AttachmentView
from ...inspection import Section
from ..inspector.text_pager import TextPager
from ..shell.controller import Controller
from ..widgets.basic import ElidedLabel, button, column, label, row
from .thumbnails import Thumbnail

MAX_SHOWN_WARNINGS = 6  # the text below them holds every note


class AttachmentDialog(QDialog):
    def __init__(
        self, parent: QWidget, controller: Controller, view: AttachmentView, is_draft: bool
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(view.file.name)
        self.resize(QSize(42, 33) * self.fontMetrics().height())
        self._controller, self._name = controller, view.file.name
        self.pager = TextPager(tr("Text"))
        self.pager.show_sections([Section("", view.text)])
        body: QWidget = self.pager
        if pictures := view.pictures:
            body = tabs = QTabWidget()
            tabs.addTab(self.pager, tr("Text"))
            tabs.addTab(self._gallery(pictures), f"{tr('Pictures')} ({len(pictures)})")
            tabs.setCurrentIndex(view.file.is_picture)
        warnings = view.warnings[:MAX_SHOWN_WARNINGS]
        layout = column(
            ElidedLabel(view.file.name, "heading"),
            label(_caption(view, is_draft), "muted", wrap=True),
            *(label(f"⚠ {each}", "left-out", wrap=True) for each in warnings),
            margin=16,
        )
        layout.addWidget(body, 1)
        layout.addLayout(row(None, button(tr("Close"), self.reject)))
        self.setLayout(layout)

    def _gallery(self, pictures: tuple[Image, ...]) -> QScrollArea:
        size = QSize(36, 50) * self.fontMetrics().height()
        lines = column(margin=8)
        for picture in pictures:
            thumbnail = Thumbnail(self._controller, self._name, picture, size)
            lines.addWidget(thumbnail, 0, Qt.AlignmentFlag.AlignHCenter)
        content, area = QWidget(), QScrollArea(widgetResizable=True)
        content.setLayout(lines)
        area.setWidget(content)
        return area


def _caption(view: AttachmentView, is_draft: bool) -> str:
    if is_draft:
        return tr("This is what the model will get. Where a long file is cut is an estimate.")
    if view.step:
        return tr("This is exactly what the model got in step {step}.", step=view.step)
    return tr("This is all that was read from the file. The inspector shows what each step sent.")
