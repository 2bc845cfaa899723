"""Renders LaTeX as an image."""

import atexit
import inspect
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby, pairwise
from types import FrameType
from xml.etree.ElementTree import Element, SubElement, tostring

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter

from ...documents.markdown_rules import is_wide

MAX_LATEX_CHARS = 1500  # characters
MAX_SIDE_PIXELS = 4000  # pixels either way
MAX_LAYOUT_SECONDS = 2  # each nested bracket multiplies the time that the layout takes

_SQUARE = "\u2b1b"  # as large as a Chinese character
_MARK = "char-"  # a square's background is this, followed by the code of its character

_using_qt = threading.Lock()
atexit.register(_using_qt.acquire)  # Ending the drawing thread inside Qt would crash the exit.


class _TooSlow(BaseException):
    """Not an Exception, so that the library cannot catch it and go on."""


def draw_formula(latex: str, alone: bool, size: int, colour: str, ratio: float) -> QImage | None:
    """Return None if the formula cannot be drawn. This is slow, so call it in a thread."""
    from ziamath.config import config
    from ziamath.zmath import Latex, Math

    if len(latex) > MAX_LATEX_CHARS:
        return None
    config.svg2 = False  # Qt reads no <symbol>
    try:
        with _time_limit(MAX_LAYOUT_SECONDS):
            formula: Math = Latex(latex, size=size, color=colour, inline=not alone)
            if any(map(is_wide, latex)):
                formula = Math(_with_squares(formula.mathml), size, number=formula.eqnumber)
            drawing = formula.svgxml()
            _fill_squares(drawing, colour)
            svg = tostring(drawing, encoding="unicode")
    except (Exception, _TooSlow):  # its parsers raise many kinds
        return None
    with _using_qt:
        return _to_image(svg, ratio)


def _with_squares(mathml: Element) -> Element:
    """The formula font has no Chinese, so a square keeps each such character's place."""
    unseen = {each for phantom in mathml.iter("mphantom") for each in phantom.iter()}
    for node in [each for each in mathml.iter() if any(map(is_wide, each.text or ""))]:
        tag, text, node.tag, node.text = node.tag, node.text or "", "mrow", None
        for wide, run in groupby(text, is_wide):
            if wide:
                for char in run:
                    look = {"mathbackground": f"{_MARK}{ord(char)}", "mathvariant": "normal"}
                    SubElement(node, "mtext", {} if node in unseen else look).text = _SQUARE
            else:
                SubElement(node, tag, node.attrib).text = "".join(run)
    return mathml


def _fill_squares(svg: Element, colour: str) -> None:
    """Put each character in the place of its square, as text that Qt finds a font for."""
    for background, node in pairwise(list(svg.iter())):
        if (mark := background.get("fill", "")).startswith(_MARK):
            background.set("fill", "none")
            numbers = [float(each) for each in re.findall(r"-?[\d.]+", node.get("d", ""))]
            left, top, bottom = min(numbers[::2]), min(numbers[1::2]), max(numbers[1::2])
            side = bottom - top
            node.tag, node.text = "text", chr(int(mark.removeprefix(_MARK)))
            place = {"x": left, "y": bottom - 0.14 * side, "font-size": side}
            node.attrib = {name: f"{value:.2f}" for name, value in place.items()} | {"fill": colour}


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
