"""Under an answer: the images that the model generated, and the sources that it names."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QBoxLayout, QFileDialog, QPushButton, QWidget

from ...base.atomic import save_as
from ...base.language import tr
from ...base.records import Image
from ...base.threads import in_thread
from ...inspection import IMAGE_SUFFIXES, CitedSource, cited_sources, generated_images
from ...log import Step
from ..shell.controller import Controller
from ..widgets.basic import ElidedLabel, button, column, label, row, tooltip
from ..widgets.file_dialogs import FileDialog
from .thumbnails import Thumbnail

FIRST_SOURCES = 5  # the rest are shown on a click
MAX_HOST_CHARS = 30


class ReplyExtras(QWidget):
    def __init__(self, controller: Controller, step: Step) -> None:
        super().__init__()
        self._controller, self._sources = controller, cited_sources(step.reply)
        self._column = column(spacing=2)
        self.setLayout(self._column)
        size = QSize(20, 16) * self.fontMetrics().height()
        for image in generated_images(step.reply):
            picture = Thumbnail(controller, tr("Generated image"), image, size)
            self._column.addWidget(picture, 0, Qt.AlignmentFlag.AlignLeft)
            save = button(tr("Save image…"), partial(self._choose_file, image), "link")
            self._column.addLayout(row(save, None))
        if self._sources:
            self._column.addWidget(label(tr("Sources that the model names"), "muted"))
        for source in self._sources[:FIRST_SOURCES]:
            self._column.addLayout(_source_line(source))
        if (more := len(self._sources) - FIRST_SOURCES) > 0:
            self._more = button(tr("Show {count} more", count=more), self._show_rest, "link")
            self._column.addLayout(row(self._more, None))

    def _show_rest(self) -> None:
        self._more.hide()
        for source in self._sources[FIRST_SOURCES:]:
            self._column.addLayout(_source_line(source))

    def _choose_file(self, image: Image) -> None:
        suffix = IMAGE_SUFFIXES[image.media_type]
        dialog = FileDialog(self.window(), tr("Save image…"))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix[1:])
        dialog.selectFile(f"{tr('Generated image')}{suffix}")
        spawn = self._controller.spawn
        dialog.fileSelected.connect(lambda path: spawn(in_thread(save_as, Path(path), image.data)))
        dialog.open()


class _Link(QPushButton):
    """Its title gives way where the pane is narrow."""

    def __init__(self, source: CitedSource) -> None:
        super().__init__()
        self._line = row(ElidedLabel(source.title, "source"), spacing=8)
        if source.title != source.url:
            host = source.host  # its end says whose site it is, so that is the part to keep
            short = host if len(host) <= MAX_HOST_CHARS else f"…{host[-MAX_HOST_CHARS:]}"
            self._line.addWidget(label(short, "muted"))
        self._line.setContentsMargins(5, 2, 5, 2)
        self.setLayout(self._line)
        self.setProperty("role", "link")
        self.setAccessibleName(source.title)
        self.setToolTip(tooltip(source.url))
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.clicked.connect(lambda: QDesktopServices.openUrl(QUrl(source.url)))

    def sizeHint(self) -> QSize:
        return self._line.sizeHint()

    def minimumSizeHint(self) -> QSize:
        return self._line.minimumSize()


def _source_line(source: CitedSource) -> QBoxLayout:
    title = _Link(source) if source.url else ElidedLabel(f" {source.title}")
    return row(label(f"[{source.number}]", "muted"), title, None, spacing=2)
