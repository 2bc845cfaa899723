"""Records the window as a GIF. A wait is shortened, and a caption gives its true length."""

import asyncio
import os
import time

import numpy as np
from PIL import Image, ImageQt
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter, QPen, QPixmap

from stepglass.ui.widgets.theme import colour

CAPTION_PIXELS = 34
TYPING_FRAMES, TYPING_SECONDS = 12, 1.2
WAIT_FRAMES, WAIT_SECONDS = 12, 2.4
SAMPLE_SECONDS = 0.5


class Recorder:
    def __init__(self, stage, model):
        self._stage, self._words = stage, stage.words["animation"]
        self._caption = self._words["caption"].format(model=model, cores=os.cpu_count())
        self._frames = []  # each with the seconds for which it is shown

    async def hold(self, seconds, pressing=None):
        """`pressing` is a button to ring, since no pointer is drawn."""
        await asyncio.sleep(0.5)
        self._frames.append((self._frame(pressing=pressing), seconds))

    async def type(self, text):
        box = self._stage.window.chat.composer.box
        for count in range(1, TYPING_FRAMES + 1):
            box.insertPlainText(text[len(box.toPlainText()) : len(text) * count // TYPING_FRAMES])
            await asyncio.sleep(TYPING_SECONDS / TYPING_FRAMES)
            self._frames.append((self._frame(), TYPING_SECONDS / TYPING_FRAMES))

    async def wait(self, work):
        """Show all of `work` in at most WAIT_SECONDS."""
        task, started, frames = asyncio.ensure_future(work), time.monotonic(), []
        while not task.done():
            await asyncio.wait([task], timeout=SAMPLE_SECONDS)
            waited = time.monotonic() - started
            frames.append(self._frame(self._words["wait"].format(seconds=round(waited))))
        await task
        count = min(len(frames), WAIT_FRAMES)
        for at in range(1, count + 1):
            frame = frames[len(frames) * at // count - 1]
            self._frames.append((frame, min(waited, WAIT_SECONDS) / count))

    def save(self, path):
        first, *rest = _with_one_palette([ImageQt.fromqpixmap(each) for each, _ in self._frames])
        durations = [round(seconds * 1000) for _, seconds in self._frames]
        first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)

    def _frame(self, note="", pressing=None):
        window = self._stage.window
        frame = QPixmap(window.width(), window.height() + CAPTION_PIXELS)
        frame.fill(colour("text"))
        strip = QRect(14, window.height(), window.width() - 28, CAPTION_PIXELS)
        with QPainter(frame) as painter:
            painter.drawPixmap(0, 0, self._stage.grab())
            painter.setFont(window.font())
            painter.setPen(colour("page"))
            painter.drawText(strip, Qt.AlignmentFlag.AlignVCenter, self._caption)
            painter.setPen(colour("amber"))
            painter.drawText(
                strip, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, note
            )
            if pressing:
                corner = window.mapFromGlobal(pressing.mapToGlobal(pressing.rect().topLeft()))
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(colour("amber"), 3))
                painter.drawRoundedRect(QRect(corner, pressing.size()).adjusted(-3, -3, 3, 3), 9, 9)
        return frame


def _with_one_palette(images):
    """So that a frame stores only what changes. Pillow's own mapping would turn white to grey."""
    pixels = np.stack([np.asarray(each.convert("RGBX")).view("<u4")[..., 0] for each in images])
    pixels &= 0xFFFFFF
    counts = np.bincount(pixels.ravel())
    used = np.flatnonzero(counts)
    colours = np.stack([used & 255, used >> 8 & 255, used >> 16], axis=1)
    nearest, errors, palette = np.zeros(len(used), np.uint8), np.full(len(used), 10**6), []
    for index in range(255):  # each is the colour that those before it serve worst
        palette.append(colours[np.argmax(errors * counts[used])])
        distances = ((colours - palette[-1]) ** 2).sum(axis=1)
        nearest[distances < errors], errors = index, np.minimum(errors, distances)
    lookup = np.zeros(len(counts), np.uint8)
    lookup[used] = nearest
    for each in pixels:
        image = Image.fromarray(lookup[each])
        image.putpalette(np.array(palette, np.uint8).tobytes())
        yield image
