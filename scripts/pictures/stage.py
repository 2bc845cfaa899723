"""The real window on a temporary home, what a person does in it, and a picture of it."""

import asyncio
import os
import shutil
import tempfile
import time
import tomllib
from contextlib import asynccontextmanager, closing
from pathlib import Path

import qasync
from PIL import Image
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from stepglass.chats.engine import Engine
from stepglass.config.home import Home
from stepglass.ui.shell.app import Application
from stepglass.ui.shell.desktop import Desktop
from support.chats import until
from support.endpoint import Endpoint, Raw
from support.smtp import MailServer

from .weather import serving_weather

WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
SETTINGS = """
language = "{language}"
theme = "{theme}"
text_size = {text_size}
model.profile = "scripted"
profiles.scripted = {{ url = "{model}", model = "scripted" }}
weather = {{ geocoding_url = "{weather}/search", forecast_url = "{weather}/forecast" }}
web.search_url = "{weather}/unused"
email = {{ host = "127.0.0.1", port = {mail}, security = "none", sender = "me@example.com" }}
"""
PATIENCE_SECONDS = 600  # a built-in model on a busy computer
SHADOW_PIXELS = 14


def run(work):
    """Run a coroutine on Qt's event loop, with no key and no model but those that it sets up."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    for name in ("LLM_API_URL", "LLM_MODEL_NAME", "LLM_API_KEY"):
        os.environ.pop(name, None)
    application = Application()
    with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(application)) as runner:
        runner.run(work)


@asynccontextmanager
async def new_stage(
    folder, language, theme="light", size=(1440, 880), text_size=100, suffix=None, models=None
):
    """Pictures go to `folder`, with `suffix` after their names. `models` holds built-in ones."""
    root = Path(tempfile.gettempdir(), "demo")  # plans show paths, so this one is plain
    root.mkdir()
    try:
        os.environ.update(STEPGLASS_HOME=f"{root}/stepglass", STEPGLASS_MODELS=str(models or root))
        home = Home.find()
        home.root.mkdir()
        with serving_weather() as weather, closing(Endpoint()) as endpoint, MailServer() as mail:
            look = {"language": language, "theme": theme, "text_size": text_size}
            addresses = {"model": endpoint.url, "weather": weather, "mail": mail.port}
            home.settings.write_text(SETTINGS.format(**look, **addresses), "utf-8")
            engine = Engine(home)
            desktop = Desktop(QApplication.instance(), engine)
            try:
                desktop.window.setGeometry(0, 0, *size)
                await (await until(lambda: desktop.loading, PATIENCE_SECONDS))
                suffix = suffix or ("" if language == "en" else f"-{language}")
                yield Stage(desktop, endpoint, language, root, folder, suffix)
            finally:
                await desktop.close()
                await engine.close()
    finally:
        shutil.rmtree(root)


class Stage:
    def __init__(self, desktop, endpoint, language, root, folder, suffix):
        self.window, self.controller = desktop.window, desktop.controller
        self.language, self.words, self.root = language, WORDS[language], root
        self._endpoint, self._folder, self._suffix = endpoint, folder, suffix

    def play(self, *replies):
        self._endpoint.play(*map(_slowly, replies))

    def new_chat(self):
        self.controller.open(self.controller.engine.new_chat())

    async def ask(self, text, status, *replies, attach=None):
        composer = self.window.chat.composer
        self.play(*replies)
        composer.box.setPlainText(text)
        if attach:
            composer.attach_files([str(attach)])
        await self.run_until(status, composer.send_button)

    async def run_until(self, status, button):
        await self.run(button)
        history = self.controller.chat.history
        assert history.status == status, (history.status, history.error)

    async def run(self, button):
        """Click a button, and wait for the end of the run that it starts."""
        ended = asyncio.Event()
        self.controller.run_ended.connect(ended.set)
        await self.click(button)
        await asyncio.wait_for(ended.wait(), PATIENCE_SECONDS)
        await asyncio.sleep(0.3)

    async def click(self, button):
        await until(button.isEnabled, PATIENCE_SECONDS)
        QTest.mouseClick(button, Qt.MouseButton.LeftButton)

    async def dialog(self):
        """The approval dialog, once it can be decided."""
        approvals = self.window.approvals
        await until(lambda: approvals.dialog and approvals.dialog.approve.isEnabled())
        return approvals.dialog

    def path(self, name, ending="png"):
        return self._folder / f"{name}{self._suffix}.{ending}"

    async def picture(self, name, part=None):
        """Of the window with its dialogs, or of one part or dialog."""
        await asyncio.sleep(0.8)
        if part and part.isWindow():
            picture = part.grab()
        else:
            area = QRect(part.mapTo(self.window, QPoint()), part.size()) if part else QRect()
            picture = self.grab().copy(area)
        picture.save(str(self.path(name)))
        reduce_colours(self.path(name))

    def grab(self):
        """A dialog is a window of its own. It gets the shadow that a desktop would give it."""
        picture = self.window.grab()
        with QPainter(picture) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(0, 0, 0, 3))
            for each in QApplication.topLevelWidgets():
                if each.isVisible() and each.windowType() == Qt.WindowType.Dialog:
                    box = QRect(self.window.mapFromGlobal(each.mapToGlobal(QPoint())), each.size())
                    for by in range(2, SHADOW_PIXELS, 2):
                        painter.drawRoundedRect(box.adjusted(-by, 3 - by, by, 3 + by), by, by)
                    painter.drawPixmap(box.topLeft(), each.grab())
        return picture


def reduce_colours(path):
    with Image.open(path) as image:
        fewer = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
    fewer.save(path, optimize=True)


def _slowly(reply):
    """So that the time strip has something to show."""

    def chunks():
        time.sleep(0.3)
        for line in reply.body.splitlines(keepends=True):
            time.sleep(0.06)
            yield line

    return Raw(chunks())
