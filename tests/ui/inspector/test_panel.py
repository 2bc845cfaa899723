import asyncio

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest

from stepglass.inspection import timeline
from stepglass.ui.inspector import row_model
from stepglass.ui.inspector.detail import OUTPUT_TAB, RAW_REPLY_TAB, RAW_REQUEST_TAB
from stepglass.ui.inspector.text_pager import PAGE_CHARS
from support.chats import asked, configure, until
from support.endpoint import calls, refuses, says
from support.inspecting import click, selected, settled, titles
from support.widgets import button_on, pick
from support.window import shown

SUM = calls("calculate", expression="6*7")


async def test_an_empty_chat_says_what_will_appear(panel):
    assert "will appear here" in shown(panel)
    assert panel.steps is None and not panel.controls.export.isEnabled()


async def test_it_follows_the_run_until_the_person_selects_something(panel, controller, endpoint):
    endpoint.play(SUM, calls("save_note", title="a", content="42"), "Saved.")
    await controller.chat.send("Six sevens?")
    await until(lambda: selected(panel) == "2 Model")
    await click(panel, "calculate")
    await controller.chat.approve(controller.chat.history.waiting[0].id)
    await until(lambda: "3 Model" in titles(panel))
    assert selected(panel) == "calculate"
    assert "42" in shown(panel.steps.detail)
    await controller.chat.send("Thanks.")
    await until(lambda: selected(panel) == "4 Model")


async def test_selecting_here_selects_in_the_chat_and_back(panel, controller, endpoint):
    endpoint.play(SUM, "42")
    heard = []
    controller.selected.connect(lambda *place: heard.append(place))
    await controller.chat.send("Six sevens?")
    await click(panel, "1 Model")
    QTest.keyClick(panel.steps.list, Qt.Key_Down)
    assert heard[-1] == (1, next(iter(controller.chat.history.calls)))
    controller.selected.emit(2, "")
    assert selected(panel) == "2 Model"


async def test_the_tabs_show_each_attempts_own_bytes(panel, controller, endpoint):
    endpoint.play(refuses(503, "Busy."), says("<b>Hi</b>", reasoning="Greet."))
    await controller.chat.send("Hello")
    await click(panel, "1 Model")
    detail = panel.steps.detail
    detail.tabs.setCurrentIndex(OUTPUT_TAB)
    assert "Greet." in shown(detail) and "<b>Hi</b>" in shown(detail)
    detail.tabs.setCurrentIndex(RAW_REQUEST_TAB)
    messages = detail.raw.tree.topLevelItem(detail.raw.tree.topLevelItemCount() - 1)
    assert messages.child(1).text(0) == '1: {role: "user", content: "Hello"}'
    messages.child(0).setExpanded(True)
    detail.raw.tree.setCurrentItem(messages.child(0).child(1))
    assert endpoint.requests[1]["messages"][0]["content"] in shown(detail)
    detail.tabs.setCurrentIndex(RAW_REPLY_TAB)
    assert not detail.raw.value.isVisible()
    detail.tabs.setCurrentIndex(RAW_REQUEST_TAB)
    detail.raw.as_text.click()
    assert detail.raw.bytes.text.toPlainText().encode() == endpoint.bodies[1]
    detail.tabs.setCurrentIndex(RAW_REPLY_TAB)
    assert detail.raw.bytes.text.toPlainText().encode() == endpoint.sent[1]
    await click(panel, "Retried")
    assert detail.raw.bytes.text.toPlainText().encode() == endpoint.sent[0]
    button_on(detail, "Copy as curl").click()
    assert f"--url {endpoint.url}/chat/completions" in QGuiApplication.clipboard().text()


async def test_a_problem_is_marked_filtered_and_explained(panel, controller, endpoint):
    endpoint.play(SUM, calls("calculator"), "Sorry.")
    await controller.chat.send("Six sevens?")
    await until(lambda: "3 Model" in titles(panel))
    pick(panel.steps.only, "Problems")
    assert titles(panel) == ["calculator"]
    assert "Unknown tool" in panel.steps.list.rows.index(0).data(Qt.AccessibleTextRole)
    assert "Switch the tool on" in shown(panel.steps.detail)
    controller.selected.emit(1, "")
    assert selected(panel) == "1 Model"


async def test_ten_megabytes_on_one_line_are_shown_a_page_at_a_time(panel, controller, endpoint):
    endpoint.play(calls("produce", size=10_000_000, letter="x"))
    await controller.chat.send("Go on.")
    await click(panel, "produce")
    reader = panel.steps.detail.reader
    assert len(reader.text.toPlainText()) < PAGE_CHARS + 100
    reader.on.click()
    assert reader.text.toPlainText() == "Result\n" + "x" * PAGE_CHARS
    assert "2 / 834" in shown(reader)


async def test_search_finds_words_deep_in_a_result(panel, controller, endpoint):
    endpoint.play(SUM, calls("tick"))
    chat = controller.chat
    chat.configure(breakpoints=("tick",))
    await chat.send("Go on.")
    await chat.supply_result(next(iter(chat.history.open_calls)), "x" * 50_000 + " Needle")
    await until(lambda: "tick" in titles(panel))
    QTest.keyClicks(panel.steps.search, "needle")
    await until(lambda: titles(panel) == ["tick"])
    await click(panel, "tick")
    assert panel.steps.detail.reader.text.textCursor().selectedText() == "Needle"
    QTest.keyClicks(panel.steps.search, "s")
    await until(lambda: "No step matches." in shown(panel))


async def test_a_long_chat_is_read_in_slices_and_only_visible_steps_are_diagnosed(
    panel, controller, endpoint, home, monkeypatch
):
    configure(home, "[limits]\nmax_steps = 100")
    endpoint.play(*[calls("produce", size=size) for size in range(59)])
    chat, diagnosed = await asked(controller.engine), set()
    monkeypatch.setattr(timeline, "STEPS_PER_BATCH", 10)
    monkeypatch.setattr(row_model, "diagnose", lambda _, step: diagnosed.add(step.number) or [])
    controller.open(chat)
    assert len(titles(panel)) < 30
    await settled(panel)
    assert "60 steps · " in panel.steps.totals.text()
    panel.repaint()
    assert len(titles(panel)) == 120 and selected(panel) == "60 Model"
    assert 60 in diagnosed and min(diagnosed) > 50
    controller.open(controller.engine.new_chat())
    controller.open(chat, 2)
    assert selected(panel) == "2 Model"


async def test_a_hidden_panel_does_no_work_and_an_idle_one_does_not_tick(panel, controller):
    panel.hide()
    await controller.chat.send("Hello")
    await asyncio.sleep(0.1)
    assert panel.steps is None
    panel.show()
    assert selected(panel) == "1 Model"
    await settled(panel)
