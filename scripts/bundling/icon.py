"""Draw the program's icon as a PNG: `icon.py FILE`. PyInstaller makes .ico and .icns of that."""

import sys

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from stepglass.cli.menu_entry import ICON

if __name__ == "__main__":
    image = QImage(1024, 1024, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(ICON)).render(painter)
    sys.exit(not image.save(sys.argv[1]))
