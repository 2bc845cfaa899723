"""Make the pictures in docs/images/: python scripts/screenshots.py [FOLDER] [--looks]

The window and the tools are the real ones. The model is a script and the forecast is made up;
both are served on loopback, and the home is a temporary one. The picture of the exported page
needs `chromium` on the path. With --looks it makes only the loop view and the side pane, in each
language and theme, at 1366×768, with text at 100% and at 200%.
"""

import argparse
import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import asynccontextmanager
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
for name in ("LLM_API_URL", "LLM_MODEL_NAME", "LLM_API_KEY"):
    os.environ.pop(name, None)

import qasync  # noqa: E402
from PIL import Image  # noqa: E402
from PySide6.QtCore import QPoint  # noqa: E402
from PySide6.QtGui import QPainter  # noqa: E402
from PySide6.QtWidgets import QPushButton  # noqa: E402

from stepglass.chats.engine import Engine  # noqa: E402
from stepglass.config.home import Home  # noqa: E402
from stepglass.inspection.export import as_html  # noqa: E402
from stepglass.ui.inspector.compare_dialog import CompareDialog  # noqa: E402
from stepglass.ui.inspector.fork_dialog import ForkDialog  # noqa: E402
from stepglass.ui.shell.app import Application  # noqa: E402
from stepglass.ui.shell.desktop import Desktop  # noqa: E402
from support.chats import until  # noqa: E402
from support.endpoint import Endpoint, Raw, says  # noqa: E402
from support.smtp import MailServer  # noqa: E402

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
WORDS = {
    "en": {
        "earlier": ["What is (87+15)*4?", "It is 408."],
        "ask": "Is tomorrow good for a run in Hangzhou? If so, invite lin@example.com.",
        "city": "Hangzhou",
        "answer": "**Yes.** Tomorrow is partly cloudy, 16–24 °C, with a 10% chance of rain. "
        "Here is an invitation for you to check.",
        "misspelt": "Hangzou",
        "thoughts": [
            "I need tomorrow's forecast first.",
            "I misspelt the city. Once more.",
            "Dry and mild, so it is a good day. I'll invite Lin.",
            "**Yes.** Tomorrow is partly cloudy, 16–24 °C, with little chance of rain. "
            "I've invited Lin.",
        ],
        "first_subject": "Run",
        "subject": "A run tomorrow morning?",
        "body": "Tomorrow looks dry and mild, 16–24 °C.\nShall we meet by the lake at seven?",
    },
    "zh": {
        "earlier": ["(87+15)*4 等于多少？", "等于 408。"],
        "ask": "杭州明天适合跑步吗？适合的话发邮件约一下 lin@example.com",
        "city": "杭州",
        "answer": "**适合。**明天多云，16–24 °C，降水概率 10%。邀请邮件写好了，请你过目。",
        "misspelt": "航州",
        "thoughts": [
            "我得先查明天的天气。",
            "城市名写错了，再查一次。",
            "不下雨也不热，适合跑步。我来约 Lin。",
            "**适合。**明天多云，16–24 °C，基本不会下雨。我已经约了 Lin。",
        ],
        "first_subject": "跑步",
        "subject": "明早一起跑步？",
        "body": "明天不下雨，16–24 °C。\n七点湖边见，怎么样？",
    },
}


class Weather(BaseHTTPRequestHandler):
    def do_GET(self):
        name = "杭州" if "language=zh" in self.path else "Hangzhou"
        daily = {
            "time": [str(date.today() + timedelta(days)) for days in range(2)],
            "weather_code": [0, 2],
            "temperature_2m_min": [15, 16],
            "temperature_2m_max": [23, 24],
            "precipitation_probability_max": [0, 10],
        }
        units = dict.fromkeys(daily, "°C") | {"precipitation_probability_max": "%"}
        places = [{"name": name, "latitude": 30.3, "longitude": 120.2}]
        if any(words["misspelt"] in unquote(self.path) for words in WORDS.values()):
            places = []
        time.sleep(0.1)
        self.send_response(200)
        self.end_headers()
        reply = {"results": places, "daily": daily, "daily_units": units}
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


def slowly(reply):
    """So that the time strip has something to show."""

    def chunks():
        time.sleep(0.3)
        for line in reply.body.splitlines(keepends=True):
            time.sleep(0.06)
            yield line

    return Raw(chunks())


def reduce_colours(path):
    with Image.open(path) as image:
        fewer = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
    fewer.save(path, optimize=True)


class Scenes:
    def __init__(self, desktop, endpoint, words, folder):
        self.window, self.controller = desktop.window, desktop.controller
        self.endpoint, self.words, self.folder = endpoint, words, folder

    async def picture(self, name, dialog=None, *, alone=False):
        await asyncio.sleep(0.8)
        picture = (dialog if alone else self.window).grab()
        if dialog and not alone:
            corner = self.window.mapFromGlobal(dialog.mapToGlobal(QPoint()))
            with QPainter(picture) as painter:
                painter.drawPixmap(corner, dialog.grab())
        picture.save(str(self.folder / name))
        reduce_colours(self.folder / name)

    async def run_until(self, status, action):
        ended = asyncio.Event()
        self.controller.run_ended.connect(ended.set)
        action()
        await asyncio.wait_for(ended.wait(), 30)
        await asyncio.sleep(0.3)
        history = self.controller.chat.history
        assert history.status == status, (history.status, history.error)

    async def ask(self, text, status, *replies, step=False):
        self.controller.open(self.controller.engine.new_chat())
        self.endpoint.play(*map(slowly, replies))
        if step:
            self.window.inspector.controls.step.click()
        composer = self.window.chat.composer
        composer.focusProxy().setPlainText(text)
        await self.run_until(status, composer.send)

    def plan_a_run(self):
        words = self.words
        mail = {"to": "lin@example.com", "subject": words["subject"], "body": words["body"]}
        lookups = ("get_current_time", {}), ("get_weather", {"city": words["city"]})
        return says("", *lookups), says(words["answer"], ("send_email", mail))

    async def approval(self, name):
        question, answer = self.words["earlier"]
        calculation = says("", ("calculate", {"expression": "(87+15)*4"}))
        await self.ask(question, "answered", calculation, says(answer))
        await self.ask(self.words["ask"], "approval", *self.plan_a_run())
        await self.picture(name, await until(lambda: self.window.approvals.dialog))

    async def loop(self, name, pane_name=""):
        """Four steps: a failed call, a good one, a mail that the person edits, and the answer."""
        words, controller = self.words, self.controller
        mail = {"to": "lin@example.com", "subject": words["first_subject"], "body": words["body"]}
        lookups = [("get_weather", {"city": words[key]}) for key in ("misspelt", "city")]
        *thoughts, answer = words["thoughts"]
        replies = map(says, thoughts, [*lookups, ("send_email", mail)])
        await self.ask(words["ask"], "approval", *replies, says(answer))
        chat = controller.chat
        id = chat.history.waiting[0].id
        await chat.edit_call(id, mail | {"subject": words["subject"]})
        await asyncio.sleep(1)
        await self.run_until("answered", lambda: controller.spawn(chat.approve(id)))
        controller.selected.emit(3, "")
        if pane_name:
            if not self.window.inspector.isVisible():  # large text leaves room for one side pane
                self.window.toggle_inspector()
            await self.picture(pane_name)
        self.window.toggle_loop()
        await self.picture(name)
        self.window.toggle_loop()

    async def debugging(self):
        panel, controller = self.window.inspector, self.controller
        await self.ask(self.words["ask"], "paused", *self.plan_a_run(), step=True)
        await self.run_until("paused", panel.controls.step.click)
        await self.run_until("paused", panel.controls.step.click)
        await self.picture("stepping.png")
        await self.run_until("approval", panel.controls.go.click)
        self.endpoint.play(slowly(says("I have sent the invitation to lin@example.com.")))
        mail = controller.chat.history.waiting[0]
        await self.run_until("answered", lambda: controller.spawn(controller.chat.reject(mail.id)))
        await self.picture("diagnosis.png")
        await asyncio.to_thread(screenshot_page, as_html(controller.chat), self.folder / "page.png")

        weather = controller.chat.history.steps[0].calls[1]
        controller.selected.emit(1, weather.id)
        panel.steps.detail.fork.click()
        fork = panel.findChild(ForkDialog)
        stormy = weather.result.replace("partly cloudy", "thunderstorm").replace("10%", "95%")
        fork.results[weather.id].setPlainText(stormy)
        await self.picture("fork.png", fork, alone=True)
        self.endpoint.play(slowly(says("No: expect a thunderstorm. I have not invited anyone.")))
        run = next(b for b in fork.findChildren(QPushButton) if b.property("role") == "primary")
        await self.run_until("answered", run.click)
        panel.compare.click()
        await self.picture("compare.png", panel.findChild(CompareDialog), alone=True)


def screenshot_page(html, picture):
    if not (browser := shutil.which("chromium")):
        print(f"There is no chromium on the path, so {picture.name} was not made.")
        return
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync "
    flags += "--disable-background-networking --disable-component-update --window-size=940,660"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"  # it does not start as root without
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "chat.html")
        file.write_text(html, encoding="utf-8")
        places = [f"--user-data-dir={folder}/data", f"--screenshot={picture}", file.as_uri()]
        subprocess.run([browser, *flags.split(), *places], check=True, capture_output=True)
    reduce_colours(picture)


@asynccontextmanager
async def new_window(app, folder, language, theme, size=(1440, 860), text_size=100):
    weather, endpoint = ThreadingHTTPServer(("127.0.0.1", 0), Weather), Endpoint()
    threading.Thread(target=weather.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as root, MailServer() as mail:
        os.environ.update(STEPGLASS_HOME=root, STEPGLASS_MODELS=f"{root}/models")
        home = Home.find()
        look = {"language": language, "theme": theme, "text_size": text_size}
        addresses = {"model": endpoint.url, "weather": f"http://127.0.0.1:{weather.server_port}"}
        home.settings.write_text(SETTINGS.format(mail=mail.port, **look, **addresses), "utf-8")
        engine = Engine(home)
        desktop = Desktop(app, engine)
        try:
            desktop.window.setGeometry(0, 0, *size)
            await until(lambda: desktop.window.inspector)
            yield Scenes(desktop, endpoint, WORDS[language], folder)
        finally:
            await desktop.close()
            await engine.close()
            weather.shutdown()


async def manual(app, folder):
    for language, theme, suffix in ("en", "light", ""), ("zh", "dark", "-zh"):
        async with new_window(app, folder, language, theme) as scenes:
            await scenes.approval(f"window{suffix}.png")
            if language == "en":
                await scenes.debugging()
            await scenes.loop(f"loop{suffix}.png")


async def looks(app, folder):
    for language, theme, text_size in product(WORDS, ("light", "dark"), (100, 200)):
        async with new_window(app, folder, language, theme, (1366, 768), text_size) as scenes:
            name = f"{language}-{theme}-{text_size}.png"
            await scenes.loop(f"loop-{name}", f"pane-{name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "docs" / "images")
    parser.add_argument("--looks", action="store_true")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    application = Application()
    with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(application)) as runner:
        runner.run((looks if options.looks else manual)(application, options.folder.resolve()))
