import pytest
from PySide6.QtWidgets import QDialog, QFileDialog, QMenu, QPlainTextEdit

from stepglass.base.errors import StepglassError
from stepglass.ui.inspector.export import save
from stepglass.ui.inspector.panel import InspectorPanel
from support.chats import configure, notes, statuses, told, until
from support.endpoint import calls
from support.inspecting import click, selected, settled
from support.widgets import button_on, pick
from support.window import shown

SUM = calls("calculate", expression="6*7")


async def press(widget, text):
    if isinstance(widget, InspectorPanel):
        await settled(widget)
    (
        await until(lambda: (found := button_on(widget, text)) and found.isEnabled() and found)
    ).click()


async def opened(panel, kind=QDialog):
    return await until(lambda: next((x for x in panel.findChildren(kind) if x.isVisible()), None))


async def choose(panel, button, *path):
    await settled(panel)
    button.click()
    top = menu = await opened(panel, QMenu)
    for text in path:
        action = next(each for each in menu.actions() if each.text() == text)
        menu = action.menu()
    assert action.isEnabled()
    action.trigger()
    top.hide()


async def fill_in(panel, text):
    dialog = await opened(panel)
    dialog.findChild(QPlainTextEdit).setPlainText(text)
    await press(dialog, "Save")
    return dialog


async def test_step_pauses_after_each_reply_and_before_each_request(panel, controller, endpoint):
    endpoint.play(SUM, calls("tick"), "42")
    chat = controller.chat
    await press(panel, "Step")
    await chat.send("Six sevens?", step=controller.stepping)
    await until(lambda: "Paused before calculate runs." in shown(panel))
    assert selected(panel) == "calculate"
    await press(panel, "Step")
    await until(lambda: "Paused before the next request." in shown(panel))
    assert (statuses(chat), len(endpoint.bodies)) == (["ok"], 1)
    await press(panel, "Continue")
    await until(lambda: chat.history.answer == "42")
    assert not panel.controls.step.isChecked()


@pytest.mark.parametrize("name", ["go", "step"])
async def test_pause_and_step_end_a_run_at_the_next_boundary(panel, controller, endpoint, name):
    endpoint.play(calls("dawdle", seconds=0.5))
    controller.spawn(controller.chat.send("Rest."))
    await until(lambda: statuses(controller.chat) == ["running"])
    getattr(panel.controls, name).click()
    await until(lambda: button_on(panel, "Continue"))
    assert (statuses(controller.chat), len(endpoint.bodies)) == (["ok"], 1)


async def test_at_a_breakpoint_the_arguments_can_be_edited(panel, controller, endpoint):
    endpoint.play(calls("tick"), SUM)
    await choose(panel, panel.controls.more, "Pause before a call to", "calculate")
    await controller.chat.send("Six sevens?")
    await press(panel, "Edit arguments…")
    await fill_in(panel, "6*8")
    await until(lambda: "as you edited them" in shown(panel))
    await press(panel, "Continue")
    await until(lambda: controller.chat.history.answer)
    assert told(endpoint).startswith("48")


async def test_a_bad_edit_is_explained_and_the_text_kept(panel, controller, endpoint):
    endpoint.play(calls("send_email", to="lin@example.com", subject="a", body="b"))
    await controller.chat.send("Mail it.")
    await click(panel, "send_email")
    await press(panel, "Edit arguments…")
    dialog = await fill_in(panel, "nobody")
    await until(dialog.error.isVisible)
    assert dialog.isEnabled() and dialog.findChild(QPlainTextEdit).toPlainText() == "nobody"
    assert statuses(controller.chat) == ["waiting"]


async def test_a_supplied_result_stands_in_for_a_write(panel, controller, endpoint, home):
    endpoint.play(calls("save_note", title="a", content="b"))
    await controller.chat.send("Note it.", step=True)
    await press(panel, "Supply result…")
    await fill_in(panel, "The disk is full.")
    await until(lambda: statuses(controller.chat) == ["ok"])
    await press(panel, "Continue")
    await until(lambda: controller.chat.history.answer)
    assert told(endpoint).startswith("The disk is full.") and notes(home) == []


async def test_a_fork_with_an_edited_result_is_run_and_compared(panel, controller, endpoint):
    endpoint.play(SUM, "It is 42.", "It is 43.")
    original = controller.chat
    await original.send("Six sevens?")
    await click(panel, "calculate")
    await press(panel, "Fork from here…")
    dialog = await opened(panel)
    (result,) = dialog.results.values()
    result.setPlainText("43")
    await press(dialog, "Fork and run")
    await until(lambda: controller.chat.history.answer == "It is 43.")
    assert told(endpoint).startswith("43") and original.history.answer == "It is 42."
    await press(panel, "Compare…")
    dialog = await opened(panel)
    await until(lambda: "first differ at step 1" in shown(dialog) and "≠ Text" in shown(dialog))
    text = shown(dialog)
    assert "≠ Result\n42\n≠ Result, as you wrote it\n43" in text
    assert "≠ Text\nIt is 42.\n≠ Text\nIt is 43." in text


async def test_a_fork_can_change_the_model_the_instructions_and_the_message(
    panel, controller, endpoint, home
):
    configure(home, f'[profiles.big]\nurl = "{endpoint.url}"\nmodel = "large"')
    await controller.chat.send("Hello")
    await press(panel, "Fork from here…")
    dialog = await opened(panel)
    pick(dialog.profile, "big · large")
    dialog.instructions.setPlainText("Be terse.")
    dialog.message.setPlainText("Goodbye")
    await press(dialog, "Fork, paused")
    await press(panel, "Continue")
    await until(lambda: len(endpoint.bodies) == 2)
    request = endpoint.requests[1]
    assert request["model"] == "large" and told(endpoint) == "Goodbye"
    assert request["messages"][0]["content"].endswith("Be terse.")


@pytest.mark.parametrize(("size", "letter"), [(2, "a\r\n\u00a0"), (1_000_000, "x")])
async def test_a_result_left_alone_is_forked_unchanged(panel, controller, endpoint, size, letter):
    endpoint.play(calls("produce", size=size, letter=letter))
    original = controller.chat
    await original.send("Go\u00a0on.")
    await press(panel, "Fork from here…")
    await press(await opened(panel), "Fork, paused")
    history = (await until(lambda: controller.chat is not original and controller.chat)).history
    assert [(c.result, c.supplied) for c in history.calls.values()] == [(letter * size, False)]
    assert not history.main.goal.edited


async def test_a_summary_can_be_asked_for_read_and_corrected(panel, controller, endpoint):
    endpoint.play("Noted.", "They have a dog.")
    await controller.chat.send("I have a cat.")
    await choose(panel, panel.controls.more, "Summarise the chat now")
    await until(lambda: "They have a dog." in shown(panel))
    await press(panel, "Correct the summary…")
    await fill_in(panel, "They have a cat.")
    await until(lambda: controller.chat.history.main.compaction.edited)
    await controller.chat.send("What have I?")
    assert "They have a cat." in endpoint.bodies[-1].decode()
    await until(lambda: "Your corrected summary replaces" in shown(panel))
    messages = panel.steps.detail.request_view.messages
    messages.setCurrentItem(messages.topLevelItem(0))
    assert "› I have a cat." in shown(panel)


async def test_an_export_is_saved_where_the_person_says(panel, controller, tmp_path):
    await controller.chat.send("Hello")
    await until(panel.controls.export.isEnabled)
    await choose(panel, panel.controls.export, "JSONL, complete and importable…")
    dialog = await opened(panel, QFileDialog)
    dialog.setDirectory(str(tmp_path))
    dialog.accept()
    await until((tmp_path / "Hello.jsonl").exists)
    assert (await controller.engine.import_chat(tmp_path / "Hello.jsonl")).history.answer == "Done."
    with pytest.raises(StepglassError, match="Choose another folder"):
        await save(controller.engine, controller.chat, tmp_path / "Hello.jsonl" / "a.md", "md")
