"""Renders LaTeX as an image."""

import atexit
import inspect
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter

MAX_LATEX_CHARS = 1500  # characters
MAX_SIDE_PIXELS = 4000  # pixels either way
MAX_LAYOUT_SECONDS = 2  # each nested bracket multiplies the time that the layout takes

_using_qt = threading.Lock()
atexit.register(_using_qt.acquire)  # Ending the drawing thread inside Qt would crash the exit.


class _TooSlow(BaseException):
    """Not an Exception, so that the library cannot catch it and go on."""


def draw_formula(latex: str, alone: bool, size: int, colour: str, ratio: float) -> QImage | None:
    """Return None if the formula cannot be drawn. This is slow, so call it in a thread."""
    from ziamath.config import config
    from ziamath.zmath import Latex

    if len(latex) > MAX_LATEX_CHARS or any("\u2e80" <= char <= "\uffef" for char in latex):
        return None  # the formula font has no Chinese
    config.svg2 = False  # Qt reads no <symbol>
    try:
        with _time_limit(MAX_LAYOUT_SECONDS):
            svg = Latex(latex, size=size, color=colour, inline=not alone).svg()
    except (Exception, _TooSlow):  # its parsers raise many kinds
        return None
    with _using_qt:
        return _to_image(svg, ratio)


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """A thread cannot be stopped from outside, so each function call checks the time."""
    earliest, deadline = time.monotonic() + seconds, time.thread_time() + seconds

    def check(frame: FrameType, _event: str, _argument: object) -> None:
        is_late = time.monotonic() > earliest and time.thread_time() > deadline  # cheap one first
        # Python ignores an error in a generator that is being closed.
        if is_late and not frame.f_code.co_flags & inspect.CO_GENERATOR:
            raise _TooSlow

    previous = sys.gettrace()
    sys.settrace(check)
    try:
        yield
    finally:
        sys.settrace(previous)


def _to_image(svg: str, ratio: float) -> QImage | None:
    from PySide6.QtSvg import QSvgRenderer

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
