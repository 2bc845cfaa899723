"""Renders LaTeX as an image."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter

MAX_LATEX_CHARS = 1500  # characters
MAX_SIDE_PIXELS = 4000  # pixels either way


def draw_formula(latex: str, alone: bool, size: int, colour: str, ratio: float) -> QImage | None:
    """Return None if the formula cannot be drawn. This is slow, so call it in a thread."""
    from PySide6.QtSvg import QSvgRenderer
    from ziamath.config import config
    from ziamath.zmath import Latex

    if len(latex) > MAX_LATEX_CHARS or any("\u2e80" <= char <= "\uffef" for char in latex):
        return None  # the formula font has no Chinese
    config.svg2 = False  # Qt reads no <symbol>
    try:
        svg = Latex(latex, size=size, color=colour, inline=not alone).svg()
    except Exception:  # its parsers raise many kinds
        return None
    drawing = QSvgRenderer(svg.encode())
    box = drawing.viewBoxF().size()
    if box.isEmpty() or max(box.width(), box.height()) > MAX_SIDE_PIXELS:
        return None
    image = QImage((box * ratio).toSize(), QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        drawing.render(painter, QRectF(image.rect()))
    image.setDevicePixelRatio(ratio)
    return image
