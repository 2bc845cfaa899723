"""The pictures of approval and of the inspector, all about one invitation to a run."""

import asyncio
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from PySide6.QtWidgets import QPushButton

from stepglass.inspection.export import as_html
from stepglass.ui.inspector.compare_dialog import CompareDialog
from stepglass.ui.inspector.fork_dialog import ForkDialog
from support.endpoint import says

from .stage import reduce_colours


async def approval(stage):
    words = stage.words["run"]
    question, answer = words["earlier"]
    calculation = says("", ("calculate", {"expression": "(87+15)*4"}))
    stage.new_chat()
    await stage.ask(question, "answered", calculation, says(answer))
    stage.new_chat()
    await stage.ask(words["ask"], "approval", *_invitation(words))
    await stage.dialog()
    await stage.picture("approval")


async def loop(stage, with_pane=False):
    """Four steps: a failed call, a good one, a mail that the person edits, and the answer."""
    words, window = stage.words["run"], stage.window
    mail = _mail(words) | {"subject": words["first_subject"]}
    lookups = [("get_weather", {"city": words[key]}) for key in ("misspelt", "city")]
    *thoughts, answer = words["thoughts"]
    replies = map(says, thoughts, [*lookups, ("send_email", mail)])
    stage.new_chat()
    await stage.ask(words["ask"], "approval", *replies, says(answer))
    chat = stage.controller.chat
    await chat.edit_call(chat.history.waiting[0].id, _mail(words))
    await asyncio.sleep(1)
    await stage.run_until("answered", (await stage.dialog()).approve)
    stage.controller.selected.emit(3, "")
    if with_pane:
        if not window.inspector.isVisible():  # large text leaves room for one side pane
            window.toggle_inspector()
        await stage.picture("pane")
    window.toggle_loop()
    await stage.picture("loop")
    window.toggle_loop()


async def step_and_fork(stage):
    words, panel, controller = stage.words["run"], stage.window.inspector, stage.controller
    stage.new_chat()
    await stage.click(panel.controls.step)
    await stage.ask(words["ask"], "paused", *_invitation(words))
    await stage.run_until("paused", panel.controls.step)
    await stage.run_until("paused", panel.controls.step)
    await stage.picture("stepping")
    await stage.run_until("approval", panel.controls.go)
    stage.play(says(words["false_claim"]))
    await stage.run_until("answered", (await stage.dialog()).reject)
    await stage.picture("diagnosis")
    await asyncio.to_thread(_screenshot_page, as_html(controller.chat), stage.path("page"))

    weather = controller.chat.history.steps[0].calls[1]
    controller.selected.emit(1, weather.id)
    await stage.click(panel.steps.detail.fork)
    fork = panel.findChild(ForkDialog)
    stormy = weather.result.replace(words["fair"], words["stormy"]).replace("10%", "95%")
    fork.results[weather.id].setPlainText(stormy)
    await stage.picture("fork", fork)
    stage.play(says(words["stormy_answer"]))
    run = next(x for x in fork.findChildren(QPushButton) if x.property("role") == "primary")
    await stage.run_until("answered", run)
    panel.compare.click()
    await stage.picture("compare", compare := panel.findChild(CompareDialog))
    compare.close()


def _mail(words):
    return {"to": "lin@example.com", "subject": words["subject"], "body": words["body"]}


def _invitation(words):
    lookups = ("get_current_time", {}), ("get_weather", {"city": words["city"]})
    return says("", *lookups), says(words["answer"], ("send_email", _mail(words)))


def _screenshot_page(html, picture):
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
