import asyncio
import threading

import pytest

from stepglass.log.store import Store
from stepglass.ui.shell.sidebar import Sidebar
from support.chats import until
from support.endpoint import calls
from support.searching import said


async def test_a_chat_that_comes_to_wait_is_announced_even_when_it_is_not_visible(
    controller, endpoint
):
    endpoint.play(calls("save_note", title="a", content="b"))
    waiting, hidden = [], controller.engine.new_chat()
    controller.approval_needed.connect(waiting.append)
    controller.spawn(hidden.send("note it"))
    assert await until(lambda: waiting) == [hidden]


async def test_an_expected_error_reaches_the_person(controller):
    told = []
    controller.failed.connect(told.append)
    controller.spawn(controller.chat.send(" "))
    assert "empty" in (await until(lambda: told))[0]


@pytest.fixture
def on_window_thread(monkeypatch):
    """Collects the work on whole chats that the window's thread does."""
    seen = []

    def watch(name):
        original = getattr(Store, name)

        def watched(store, *arguments, **options):
            result = original(store, *arguments, **options)
            is_long = name != "rows" or len(result) > 50
            if is_long and threading.current_thread() is threading.main_thread():
                seen.append(name)
            return result

        monkeypatch.setattr(Store, name, watched)

    for name in ("rows", "create", "delete"):
        watch(name)
    return seen


@pytest.fixture
async def sidebar(controller):
    widget = Sidebar(controller)
    yield widget
    widget.deleteLater()


def line_of(chats, id):
    chats.refresh()
    return next(line for line in chats.lines if line.chat == id)


async def test_a_click_reads_the_chat_off_the_windows_thread(controller, sidebar, on_window_thread):
    id, chats = said(controller.engine, *["Hello"] * 60), sidebar.chats
    chats.open(line_of(chats, id))
    await until(lambda: controller.chat.id == id)
    assert on_window_thread == []


async def test_a_chat_is_deleted_off_the_windows_thread(controller, on_window_thread):
    await controller.delete(said(controller.engine, *["Hello"] * 60))
    assert (controller.engine.chats(), on_window_thread) == ([], [])


async def test_an_import_is_stored_and_read_off_the_windows_thread(
    controller, sidebar, on_window_thread, tmp_path
):
    path = tmp_path / "chat.jsonl"
    path.write_bytes(b"".join(controller.engine.export_lines(said(controller.engine, *"a" * 60))))
    on_window_thread.clear()
    sidebar.import_chat(str(path))
    await until(lambda: controller.chat.history.messages)
    assert on_window_thread == []


async def test_a_double_click_makes_one_fork_off_the_windows_thread(controller, on_window_thread):
    origin = controller.engine.chat(said(controller.engine, *["Hello"] * 60))
    controller.open(origin)
    on_window_thread.clear()
    await asyncio.gather(controller.fork(origin, 1), controller.fork(origin, 1))
    assert controller.chat.history.inherited.origin == origin.id
    assert (len(controller.engine.chats()), on_window_thread) == (2, [])


@pytest.mark.parametrize("last_is_in_memory", [False, True])
async def test_quick_clicks_end_on_the_last_chat(controller, last_is_in_memory):
    ids = [said(controller.engine, *["Hello"] * count) for count in (500, 200, 1)]
    kept, shown = last_is_in_memory and controller.engine.chat(ids[-1]), []
    controller.chat_opened.connect(lambda: shown.append(controller.chat.id))
    for id in ids:
        controller.open_stored(id)
        await asyncio.sleep(0)
    await until(lambda: not controller._tasks)
    assert shown == ids[-1:]
    assert not kept or controller.chat is kept


async def test_quick_presses_of_next_chat_each_move_one_further(controller, sidebar):
    chats = sidebar.chats
    for text in "abcd":
        said(controller.engine, text)
    for _ in range(3):
        chats.open_neighbour(1)
    await until(lambda: not controller.opening)
    assert controller.chat.id == [line.chat for line in chats.lines if line.chat][2]


async def test_a_slow_fork_still_runs_but_does_not_pull_the_person_back(controller, endpoint):
    endpoint.play("Hi")
    origin = controller.engine.chat(said(controller.engine, "Hello"))
    forking = controller.spawn(controller.fork(origin, 1, run=True))
    await asyncio.sleep(0)
    controller.open(elsewhere := controller.engine.new_chat())
    await forking
    await until(lambda: len(endpoint.requests) == 1)
    assert controller.chat is elsewhere
