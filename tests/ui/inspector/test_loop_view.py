import asyncio
import gc
import weakref

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QAbstractSlider, QScrollBar

from stepglass.inspection import timeline
from stepglass.ui.inspector import loop_view, time_strip
from stepglass.ui.inspector.fork_dialog import ForkDialog
from stepglass.ui.inspector.try_dialog import TryDialog
from support.chats import asked, configure, until
from support.endpoint import calls, refuses, says
from support.inspecting import click, selected, settled, titles
from support.probes import add_probes
from support.widgets import pick
from support.window import held, press, shown, window  # noqa: F401

SUM = says("I will multiply.", ("calculate", {"expression": "6*7"}))
NOTE = calls("save_note", title="a", content="42")


@pytest.fixture
async def loop(window, home):
    add_probes(home)
    window.toggle_loop()
    return window.loop


def painted(inspector):
    """The text that the list has laid out for what is in sight."""
    return "\n".join(drawing.words for _, drawing, _ in inspector.steps.list.in_sight())


def keys(widget, *pressed):
    for key in pressed:
        QTest.keyClick(widget, key)


async def test_a_button_and_a_shortcut_open_it_and_escape_returns(window, controller, endpoint):
    endpoint.play(SUM, "42")
    await controller.chat.send("Six sevens?")
    await click(window.inspector, "calculate")
    assert window.loop is None
    await press(window, "Open the loop")
    view = window.loop.steps.list
    await until(lambda: window.loop.width() == window.width())
    assert window.focusWidget() is view
    assert selected(window.loop) == "calculate"
    keys(view, Qt.Key_Up, Qt.Key_Escape)
    assert window.chat.isVisible() and selected(window.inspector) == "1 Model"
    window.activateWindow()
    await until(window.isActiveWindow)
    QTest.keyClick(window.focusWidget(), Qt.Key_L, Qt.ControlModifier | Qt.ShiftModifier)
    assert window.loop.isVisible()


async def test_both_views_say_what_was_thought_asked_and_found(window, controller, endpoint):
    endpoint.play(refuses(503, "Busy."), SUM, calls("calculator"), "<b>42</b>")
    await controller.chat.send("Six sevens?")
    await settled(window.inspector)
    pane = painted(window.inspector)
    window.toggle_loop()
    for words in "I will multiply.", "6*7", "42", "Asked again", "wrote no words", "<b>42</b>":
        assert words in pane and words in painted(window.loop)
    assert "Unknown tool" in painted(window.loop) and "⚠" in pane


async def test_the_pane_is_as_tall_as_its_steps(panel, controller, endpoint):
    endpoint.play(SUM, "42")
    await controller.chat.send("Six sevens?")
    await settled(panel)
    view = panel.steps.list
    assert view.height() == sum(drawing.height for _, drawing, _ in view.in_sight())
    assert view.verticalScrollBar().maximum() == 0 and "Six sevens?" in painted(panel)


async def test_a_reply_streams_into_think(loop, controller, held):
    sending = asyncio.ensure_future(controller.chat.send("Hello"))
    await until(lambda: "Half" in painted(loop))
    held.set()
    await sending
    await until(lambda: "Half and whole." in painted(loop) and "the loop ends" in painted(loop))


async def test_parallel_calls_stack_and_a_sub_agent_folds_by_keyboard(loop, controller, endpoint):
    both = says("", ("delegate", {"task": "Count."}), ("get_current_time", {}))
    endpoint.play(both, says("Ticking.", ("tick", {})), "One.", "All done.")
    await controller.chat.send("Go on.")
    await click(loop, "delegate")
    view = loop.steps.list
    assert "Ticking." in painted(loop)
    keys(view, Qt.Key_Left, Qt.Key_Down)
    assert "Ticking." not in painted(loop) and selected(loop) == "get_current_time"
    first, second = (
        view.visualRect(view.rows.index(titles(loop).index(name)))
        for name in ("delegate", "get_current_time")
    )
    assert first.left() == second.left() and first.bottom() < second.top()
    keys(view, Qt.Key_Up, Qt.Key_Right, Qt.Key_Down)
    assert selected(loop) == "2 Sub-agent"


async def test_a_call_is_approved_without_leaving_the_loop(window, loop, controller, endpoint):
    endpoint.play(NOTE, "Saved.")
    await controller.chat.send("Note it.")
    keys(await until(lambda: window.approvals.dialog), Qt.Key_Escape)
    await click(loop, "save_note")
    assert window.approvals.dialog is None and "It waits for your approval." in painted(loop)
    keys(loop.steps.list, Qt.Key_Return)
    assert window.approvals.dialog.isVisible()
    await controller.chat.approve(controller.chat.history.waiting[0].id)
    await until(lambda: "You approved" in painted(loop))


async def test_step_edit_and_fork_work_from_the_loop(loop, controller, endpoint):
    endpoint.play(SUM, "48")
    await press(loop, "Step")
    chat = controller.chat
    await chat.send("Six sevens?", step=controller.stepping)
    await until(lambda: "Paused before calculate runs." in shown(loop))
    assert loop.steps.detail.edit.isVisible()
    await chat.edit_call(next(iter(chat.history.open_calls)), {"expression": "6*8"})
    await press(loop, "Continue")
    await until(lambda: "You edited expression" in painted(loop) and "2 Model" in titles(loop))
    await until(lambda: not chat.running)
    await press(loop, "Fork here…")
    await press(await until(lambda: loop.findChild(ForkDialog)), "Fork, paused")
    await until(lambda: "Forked at step 2." in shown(loop))
    assert loop.isVisible() and controller.chat is not chat
    controller.open(controller.engine.new_chat())
    assert not loop.isVisible()


async def test_the_strip_shows_the_chat_as_it_stood(loop, controller, endpoint, monkeypatch):
    endpoint.play(NOTE, "It is saved.")
    await controller.chat.send("Note it.")
    await controller.chat.approve(controller.chat.history.waiting[0].id)
    await settled(loop)
    strip, seen = loop.steps.strip, []
    keys(strip, Qt.Key_Home)
    while strip.moment is not None:
        seen.append(painted(loop))
        keys(strip, Qt.Key_Right)
    assert "Waiting for the model" in seen[0] and "save_note" not in seen[0]
    assert any("It waits for your approval." in each for each in seen)
    assert not any("It is saved." in each for each in seen) and "It is saved." in painted(loop)
    QTest.mouseClick(strip, Qt.LeftButton, pos=QPoint(1, 5))
    assert painted(loop) == seen[0] and selected(loop) == "1 Model"
    monkeypatch.setattr(time_strip, "MIN_REPLAY_SECONDS", 0.2)
    await press(loop, "Replay")
    await until(lambda: strip.moment is None)
    assert selected(loop) == "2 Model" and loop.steps.replay.text() == "Replay"


async def test_a_failed_call_is_red_on_the_strip(loop, controller, endpoint):
    endpoint.play(SUM, calls("calculate", expression="1/0"), calls("calculator"), "Sorry.")
    await controller.chat.send("Go on.")
    await settled(loop)
    assert [bar.shade[0] for bar in loop.steps.strip.bars if bar.call] == ["good", "bad", "bad"]


async def test_only_what_is_in_sight_is_laid_out(window, controller, endpoint, home, monkeypatch):
    add_probes(home)
    configure(home, "[limits]\nmax_steps = 100")
    endpoint.play(*[calls("produce", size=size) for size in range(59)])
    controller.open(await asked(controller.engine))
    laid_out, lay_out = set(), loop_view.lay_out_loop
    monkeypatch.setattr(timeline, "STEPS_PER_BATCH", 10)
    monkeypatch.setattr(
        loop_view, "lay_out_loop", lambda b: laid_out.add(b.rows[0].step.number) or lay_out(b)
    )
    window.toggle_loop()
    await settled(window.loop)
    view = window.loop.steps.list
    assert len(titles(window.loop)) == 120 and 60 in laid_out and min(laid_out) > 45
    keys(view, Qt.Key_Home)
    assert "Go on." in painted(window.loop) and not laid_out & set(range(15, 45))
    assert window.loop.steps.strip.caption() == "Steps 1 to 30"
    view.verticalScrollBar().setValue(view.verticalScrollBar().maximum())
    await until(lambda: "the loop ends" in painted(window.loop))


async def test_tab_reaches_every_control_and_each_has_a_name(window, loop, controller, endpoint):
    endpoint.play(SUM, "42")
    await controller.chat.send("Six sevens?")
    await settled(loop)
    stops = set()
    for _ in range(40):
        window.focusNextPrevChild(True)
        stops.add(window.focusWidget())
    steps = loop.steps
    assert {steps.list, steps.strip, steps.replay, steps.detail.tabs, loop.fork} <= stops
    for each in stops:
        if isinstance(each, QAbstractButton | QAbstractItemView | QAbstractSlider):
            text = each.text() if isinstance(each, QAbstractButton) else ""
            assert each.accessibleName() or text or isinstance(each, QScrollBar)
    spoken = [steps.list.rows.index(at).data(Qt.AccessibleTextRole) for at in (1, 2)]
    assert "Think, I will multiply." in spoken[0]
    assert "expression 6*7, Observe, done" in spoken[1]


@pytest.mark.parametrize("only", ["Requests", "Tool calls", "Problems"])
async def test_a_filtered_or_narrow_view_keeps_the_content(
    window, loop, controller, endpoint, only
):
    endpoint.play(refuses(503, "Busy."), calls("calculate", expression="1/0"), "Sorry.")
    await controller.chat.send("Go on.")
    await settled(loop)
    loop.start_search()
    pick(loop.steps.only, only)
    loop.steps.list.setFixedWidth(400)
    assert ("Busy." in painted(loop)) == (only != "Tool calls")
    assert ("1/0" in painted(loop)) == (only != "Requests")
    assert ("OBSERVE" in painted(loop)) == (only != "Requests")  # stacked cards name themselves


async def test_long_text_is_cut_between_whole_characters(panel, controller, endpoint):
    endpoint.play(says("😀" * 300 + "\u202e", ("calculate", {"expression": "\n😀" * 300})), "\n")
    await controller.chat.send("Go on.")
    await settled(panel)
    step = next(drawing for band, drawing, _ in panel.steps.list.in_sight() if len(band) == 2)
    assert step.words.count("😀…") == 2 and step.height < 4 * step.line


async def test_a_chat_that_was_left_is_let_go(loop, controller, endpoint):
    endpoint.play(SUM, "42")
    await controller.chat.send("Six sevens?")
    await settled(loop)
    left = weakref.ref(controller.chat)
    controller.open(controller.engine.new_chat())
    await until(lambda: gc.collect() >= 0 and left() is None)


async def test_the_selected_step_is_tried_five_times(window, loop, controller, endpoint):
    endpoint.play(SUM, "42")
    await controller.chat.send("Six sevens?")
    await click(loop, "1 Model")
    await press(loop, "Change…")
    await press(loop, "Try 5 times")
    (dialog,) = window.findChildren(TryDialog)
    await until(lambda: dialog.go.text() != "Stop")
    assert [each["messages"] for each in endpoint.requests[2:]] == [
        endpoint.requests[0]["messages"]
    ] * 5
    assert len(controller.chat.history.steps) == 2 and not loop.steps.detail.retry.isVisible()
