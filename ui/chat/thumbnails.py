"""A small copy of an attached picture. It is decoded in a thread, so the window never waits."""

from PySide6.QtCore import QBuffer, QByteArray, QSize, Qt
from PySide6.QtGui import QImage, QImageReader, QPixmap
from PySide6.QtWidgets import QLabel
from shiboken6 import isValid

from ...base.records import Image
from ...base.threads import in_thread
from ..shell.controller import Controller
from ..widgets.basic import tooltip
from ..widgets.theme import icon

# An imported chat may hold any bytes, and Qt would follow the file names in an SVG.
_FORMATS = ("png", "jpeg", "gif", "webp")


class Thumbnail(QLabel):
    """Shows the icon of a file until the picture is ready, or if it cannot be read."""

    def __init__(self, controller: Controller, name: str, image: Image, size: QSize) -> None:
        super().__init__()
        self.setFixedSize(size)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setAccessibleName(name)
        self.setToolTip(tooltip(name))
        self.setPixmap(icon("file").pixmap(self.fontMetrics().height()))
        self._ratio = self.devicePixelRatioF()
        controller.spawn(self._load(image, size * self._ratio))

    async def _load(self, image: Image, size: QSize) -> None:
        small = await in_thread(_decode, image, size)
        if isValid(self) and not small.isNull():
            small.setDevicePixelRatio(self._ratio)
            self.setPixmap(QPixmap.fromImage(small))
            self.setFixedSize(small.deviceIndependentSize().toSize())


def _decode(image: Image, size: QSize) -> QImage:
    kind = image.media_type.removeprefix("image/")
    if kind not in _FORMATS:
        return QImage()
    buffer = QBuffer()
    buffer.setData(QByteArray(image.data))
    reader = QImageReader(buffer, kind.encode())
    reader.setAutoDetectImageFormat(False)
    reader.setAutoTransform(True)
    whole = reader.read()
    if whole.width() <= size.width() and whole.height() <= size.height():
        return whole
    return whole.scaled(
        size, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    )
