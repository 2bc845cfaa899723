from PySide6.QtCore import Qt

from stepglass.checks import case_from, own_file, read_cases
from stepglass.config.agent import Agent
from stepglass.ui.inspector.detail import AGENT_TAB, Detail
from stepglass.ui.inspector.fork_dialog import ForkDialog
from stepglass.ui.pages.check_form import CaseForm
from support.chats import until, write_agent
from support.window import press, shown, window  # noqa: F401


async def test_an_agent_is_made_on_the_page_and_picked_in_the_header(window, controller):
    window.show_page("agents")
    page = window.pages["agents"]
    assert len(page.shown) == 3
    await press(page, "New agent")
    form = page.forms[""]
    await until(form.tools.count)
    form.name.setText("mine")
    form.instructions.setPlainText("Be terse.")
    form.tools.item(1).setCheckState(Qt.CheckState.Checked)
    form.numbers["keep_turns"].setText("0")
    page.choose("proofreader")
    page.choose("")
    assert "Not saved" in shown(page)
    await press(form, "Save")
    await until(lambda: "at least 1" in shown(page))
    form.numbers["keep_turns"].setText("2")
    await press(form, "Save")
    await until(lambda: page.chosen == "mine")
    assert "Not saved" not in shown(page)
    window.chat.agent.choose("mine")
    await until(lambda: "mine" in window.chat.agent.text())
    agent = Agent("mine", "Be terse.", ("calculate",), keep_turns=2)
    assert controller.chat.history.options.agent == agent


async def test_the_page_says_what_is_wrong_with_a_file(window, home):
    write_agent(home, "bad", "tool = 1")
    window.show_page("agents")
    assert "no key “tool”" in shown(window.pages["agents"])


async def test_a_description_is_mended_in_the_tab_and_a_fork_takes_another_agent(
    window, controller, endpoint
):
    chat = controller.chat
    await chat.use_agent("math-tutor")
    await chat.send("Hi")
    detail = await until(lambda: window.findChild(Detail))
    await until(lambda: detail._row)
    detail.tabs.setCurrentIndex(AGENT_TAB)
    detail.agent.form.description.setPlainText("Mended.")
    await press(detail.agent, "Save")
    await until(lambda: "Then, descriptions was" in shown(detail))
    await chat.send("Again")
    assert endpoint.requests[1]["tools"][0]["function"]["description"] == "Mended."
    dialog = ForkDialog(controller, detail, detail._row)
    dialog.open()
    dialog.agent.setCurrentIndex(dialog.agent.findData("proofreader"))
    await press(dialog, "Fork and run")
    await until(lambda: controller.chat is not chat and controller.chat.history.answer)
    assert "proofreader" in endpoint.requests[2]["messages"][0]["content"]


async def test_a_check_saved_from_a_fork_keeps_its_agent_and_instructions(controller, home):
    await controller.chat.send("Hi")
    fork = await controller.engine.fork(controller.chat, 1, agent="math-tutor", instructions="Sing")
    CaseForm(None, home, case_from(fork.history)).save()
    (case,) = read_cases(own_file(home))
    assert (case.agent, case.instructions) == ("math-tutor", "Sing")
