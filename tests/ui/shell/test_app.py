"""The main job from end to end: on the real small model, and under a real X server."""

import os
import shutil
import subprocess
import time

import pytest

from stepglass.config.settings_file import VARIABLES
from support.chats import notes, until
from support.commands import run_json, start
from support.endpoint import calls
from support.inspecting import titles
from support.real_model import use_real_models
from support.shared import require
from support.wheel import installed  # noqa: F401
from support.window import buttons, press, say, shown, window  # noqa: F401

TIMEOUT_SECONDS = 400  # for a slow processor


@pytest.fixture
def no_provider(endpoint, monkeypatch):
    use_real_models(monkeypatch, "smollm2-1.7b")
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)


@pytest.mark.real_model
@pytest.mark.timeout(900)
async def test_with_no_key_the_small_model_calculates_and_saves_an_approved_note(
    no_provider, window, controller, home
):
    await press(window, "Choose a model…")
    await press(window, "Use: smollm2-1.7b")
    await until(controller.engine.profile)
    say(window, "What is (87+15)*4?")
    await until(
        lambda: controller.chat.history.answer and not controller.chat.running, TIMEOUT_SECONDS
    )
    assert "408" in controller.chat.history.answer
    await until(lambda: "calculate" in titles(window.inspector) and "408" in shown(window.chat))

    say(window, "Save a note that says: buy milk and eggs")
    dialog = await until(lambda: window.approvals.dialog, TIMEOUT_SECONDS)
    await until(lambda: [each for each in buttons(dialog, "Save note") if each.isEnabled()])
    assert notes(home) == []
    await press(dialog, "Save note")
    await until(lambda: any(notes(home)))
    assert "milk and eggs" in notes(home)[0].lower()


@pytest.fixture
def display(monkeypatch):
    require(shutil.which("Xvfb") and shutil.which("xdotool"), "Xvfb and xdotool are not installed")
    read, write = os.pipe()
    # Without -noreset, Xvfb restarts each time xdotool exits, and may drop a starting program.
    command = ["Xvfb", "-noreset", "-displayfd", str(write), "-screen", "0", "1280x800x24"]
    with subprocess.Popen(command, pass_fds=[write], stderr=subprocess.DEVNULL) as server:
        os.close(write)
        with os.fdopen(read) as number:
            monkeypatch.setenv("DISPLAY", f":{number.readline().strip()}")
        monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
        yield
        server.terminate()


def xdotool(*words):
    command = ["xdotool", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout.strip()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def focus_is(title):
    return lambda: title in xdotool("getwindowfocus", "getwindowname")


def test_the_installed_program_is_driven_by_keyboard_alone(installed, display, endpoint, home):
    endpoint.play(calls("save_note", title="Plan", content="Run."), "Saved.")
    with start(program=[installed.stepglass]) as program:
        try:
            wait_for(focus_is("Stepglass"))
            xdotool("type", "Note")
            xdotool("key", "shift+Return")
            xdotool("type", "it")
            xdotool("key", "Return")
            wait_for(focus_is("Approve"))
            time.sleep(0.7)  # until it would take Ctrl+Enter
            xdotool("key", "Return", "Escape")
            wait_for(lambda: not focus_is("Approve")())
            assert (run_json("list")[1][0]["status"], notes(home)) == ("approval", [])
        finally:
            program.terminate()
    with start(program=[installed.stepglass]) as program:
        try:
            wait_for(focus_is("Approve"))  # it still waits, and asks again
            wait_for(lambda: xdotool("key", "ctrl+Return") or time.sleep(0.7) or notes(home))
            wait_for(lambda: run_json("list")[1][0]["status"] == "answered")
        finally:
            program.terminate()
    assert endpoint.requests[0]["messages"][-1]["content"] == "Note\nit"
    assert (len(notes(home)), program.returncode) == (1, 0)
