"""Stop and Quit on Qt's event loop, which does not close abandoned async generators."""

import asyncio
import gc
import sys
import threading

import pytest

from stepglass.chats import runner
from stepglass.log import events as e
from stepglass.log.journal import Delta
from stepglass.models.http import attempt
from stepglass.ui.chat import run_status
from support.chats import statuses, until
from support.endpoint import calls
from support.window import buttons, held, press, shown, window  # noqa: F401


async def test_stop_between_two_chunks_leaves_no_generator_open(controller, held, monkeypatch):
    ignored = []
    monkeypatch.setattr(sys, "unraisablehook", lambda each: ignored.append(repr(each.exc_value)))
    monkeypatch.setattr(attempt, "YIELD_EVERY_SECONDS", -1)
    chat = controller.chat
    chat.listen(lambda update: isinstance(update, Delta) and controller.spawn(chat.stop()))
    await chat.send("Go.")
    await asyncio.sleep(0.05)
    gc.collect()
    assert (chat.history.status, ignored) == ("stopped", [])


@pytest.fixture
async def hung(controller, endpoint, home, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(threading, "release_hung_tool", release, raising=False)
    home.tools.mkdir(exist_ok=True)
    (home.tools / "hang.py").write_text(
        "import threading\nfrom stepglass import tool\n"
        "@tool\ndef hang():\n    'Hang.'\n    threading.release_hung_tool.wait(8)\n"
    )
    endpoint.play(calls("hang"))
    chat = controller.chat
    await chat.send("Go.")
    controller.spawn(chat.approve(chat.history.waiting[0].id))
    await until(lambda: statuses(chat) == ["running"])
    yield chat
    release.set()


async def test_after_a_short_wait_a_hung_write_can_be_given_up(window, hung, monkeypatch):
    await until(lambda: "Waiting for hang" in shown(window), 5)
    assert not buttons(window, "Give up")
    monkeypatch.setattr(run_status, "GIVE_UP_SECONDS", 0)
    await press(window, "Give up")
    await until(lambda: not hung.running)
    assert statuses(hung) == ["unknown"]
    await until(lambda: "may have happened" in shown(window) and not buttons(window, "Give up"))


async def test_a_run_that_could_not_be_saved_is_not_said_to_run_elsewhere(window, controller):
    run = controller.engine.store.database.run
    controller.chat.listen(lambda x: isinstance(x, e.RunStarted) and run("PRAGMA query_only = ON"))
    controller.spawn(controller.chat.send("Go."))
    await until(lambda: "This run has ended, but" in shown(window), 3)


async def test_quit_gives_up_a_hung_write(controller, hung, monkeypatch):
    monkeypatch.setattr(runner, "GIVE_UP_SECONDS", 0.05, raising=False)
    await controller.close()
    controller.engine.listeners.append(controller._on_update)  # the fixture closes it again
    assert statuses(hung) == ["unknown"]
