import pytest
from PySide6.QtWidgets import QWidget

from stepglass.config.agent import Agent
from stepglass.ui.inspector.reply_tree import COUNT, NOTE, REPLY
from stepglass.ui.inspector.try_dialog import TryDialog
from support.chats import statuses, until
from support.endpoint import calls, refuses
from support.widgets import show  # noqa: F401
from support.window import held, press, shown  # noqa: F401


@pytest.fixture
async def opened(controller, show):
    parent = show(QWidget())

    def open_dialog(step=1):
        dialog = TryDialog(controller, parent, controller.chat.history.steps[step - 1])
        dialog.show()
        return dialog

    return open_dialog


def lines(dialog):
    items = map(dialog.replies.topLevelItem, range(dialog.replies.topLevelItemCount()))
    return [tuple(map(each.text, (COUNT, REPLY, NOTE))) for each in items if each.text(COUNT)]


async def try_out(dialog):
    dialog.go.click()
    await until(lambda: dialog.go.text() != "Stop")


async def test_a_mended_description_changes_how_the_replies_fall(controller, endpoint, opened):
    engine, chat = controller.engine, controller.chat
    endpoint.otherwise = lambda request: (
        calls("save_note", title="A", content="a") if "Mended." in str(request) else "No."
    )
    engine.agents.save(Agent("mine", descriptions={"save_note": "Spoilt."}))
    await chat.use_agent("mine")
    await chat.send("Note this.")
    dialog, length = opened(), chat.history.length
    assert (dialog.go.text(), dialog.isModal()) == ("Try 5 times", False)
    await try_out(dialog)
    engine.agents.save(Agent("mine", descriptions={"save_note": "Mended."}))
    await try_out(dialog)
    assert lines(dialog) == [
        ("5", 'save_note(title="A", content="a")', ""),
        ("5", "Answered “No.”", "same as the original"),
    ]
    assert dialog.original.toPlainText() == "No." and "save_note" in dialog.chosen.toPlainText()
    dialog.fork.click()
    dialog.fork.click()
    await until(lambda: controller.chat is not chat)
    assert (statuses(controller.chat), len(engine.chats())) == (["queued"], 2)
    assert chat.history.length == length


async def test_replies_show_as_they_come_and_stop_keeps_them(controller, endpoint, opened, held):
    slow = endpoint.script.pop()
    await controller.chat.send("Hi")
    endpoint.play("Quick.", slow)
    dialog = opened()
    dialog.times.setCurrentText("2")
    dialog.go.click()
    await until(lambda: len(endpoint.bodies) == 3)
    assert (dialog.go.text(), lines(dialog)[0][:2]) == ("Stop", ("1", "Answered “Quick.”"))
    dialog.go.click()
    assert "Stopped. 1 of 2 tries are done." in shown(dialog) and dialog.fork.isEnabled()


async def test_a_failure_shows_its_cause(controller, endpoint, opened):
    await controller.chat.send("Hi")
    endpoint.play(refuses(401, "Wrong key."))
    await try_out(dialog := opened())
    assert "Wrong key." in shown(dialog) and not dialog.fork.isEnabled()


async def test_it_says_what_it_cannot_try(controller, opened):
    await controller.chat.call_by_hand("calculate", {"expression": "1"})
    dialog = opened()
    assert "ran a tool by hand" in shown(dialog) and not dialog.go.isEnabled()


async def test_the_detail_card_opens_it_on_the_selected_step(controller, endpoint, panel):
    endpoint.play(calls("calculate", expression="1"))
    await controller.chat.send("Hi")
    controller.selected.emit(2, "")
    await press(panel, "Try this step again…")
    assert panel.findChild(TryDialog).step.number == 2


async def test_deleting_the_chat_closes_it_and_ends_its_tries(controller, endpoint, opened, held):
    slow = endpoint.script.pop()
    await controller.chat.send("Hi")
    endpoint.play(slow)
    dialog = opened()
    dialog.go.click()
    task = dialog._task
    await until(lambda: len(endpoint.bodies) == 2)
    await controller.delete(controller.chat.id)
    await until(task.done)
    assert task.cancelled() and len(endpoint.bodies) == 2
