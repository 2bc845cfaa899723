import json
import sys

import pytest
from PySide6.QtWidgets import QPlainTextEdit

from stepglass.ui.pages import new_tool
from stepglass.ui.pages.tools import ToolsPage
from support.chats import statuses, until
from support.shared import REPOSITORY
from support.widgets import show  # noqa: F401
from support.window import shown


@pytest.fixture
async def sheet(controller, show):
    page = show(ToolsPage(controller))

    async def sheet(name, **typed):
        await until(lambda: name in [tool.name for tool in page.shown], 90)
        page.choose(name)
        for box in page.sheet.form.findChildren(QPlainTextEdit):
            box.setPlainText(typed.get(box.accessibleName(), ""))
        return page.sheet

    return sheet


async def test_a_read_runs_in_place(sheet, engine):
    chosen = await sheet("calculate", expression="(87+15)*4")
    assert chosen.tool.spec.description in shown(chosen) and '"expression"' in shown(chosen)
    chosen.run.click()
    await until(lambda: "408" in shown(chosen))
    assert engine.chats() == []


async def test_a_write_waits_for_approval_in_a_chat(sheet, controller, home):
    (await sheet("save_note", title="Milk", content="Buy milk")).run.click()
    await until(lambda: statuses(controller.chat) == ["waiting"])
    assert not list(home.notes.glob("*"))


async def test_a_switch_holds_for_every_chat(sheet, engine):
    chosen = await sheet("get_weather")
    chosen.switch.click()
    assert "get_weather" not in await engine.new_chat().tools()
    chosen.switch.click()
    assert engine.settings.tools.off == engine.settings.tools.on == ()


async def test_reload_finds_a_new_tool_and_names_a_broken_file(sheet, home):
    page = (await sheet("calculate")).window()
    home.tools.mkdir(exist_ok=True)
    (home.tools / "broken.py").write_text("\n1 / 0\n")
    (home.tools / "mine.py").write_text(
        'from stepglass import tool\n@tool\ndef ring() -> str:\n    """Ring."""\n    return ""\n'
    )
    page.reload.click()
    assert "yours · asks first" in shown(await sheet("ring"))
    assert "broken.py:2" in shown(page)


async def test_an_mcp_tool_marked_as_a_read_runs_unasked(home, sheet):
    server = {
        "command": sys.executable,
        "args": ["-P", f"{REPOSITORY}/tests/support/mcp_server.py"],
    }
    home.mcp.write_text(json.dumps({"mcpServers": {"test": server}}))
    (await sheet("calculate")).window().reload.click()
    chosen = await sheet("test__echo", text="hello")
    assert "does not say that it only reads" in shown(chosen)
    chosen.is_read.click()
    await until(lambda: chosen.run.text() == "Run")
    chosen.run.click()
    await until(lambda: chosen.result.toPlainText() == "hello")


async def test_spare_height_stays_below_the_form(sheet):
    chosen = await sheet("save_note")
    chosen.window().resize(900, 1400)
    await until(lambda: chosen.height() > 1000)
    assert chosen.form.height() == chosen.form.sizeHint().height()


async def test_new_tool_writes_a_template_opens_it_and_shows_it(sheet, home, monkeypatch):
    opened = []
    monkeypatch.setattr(new_tool, "_open_in_editor", lambda path: opened.append(path) or True)
    page = (await sheet("calculate")).window()
    page.new.click()
    dialog = page.findChild(new_tool.NewToolDialog)
    dialog.name.setText("calculate")
    dialog.save.click()
    await until(lambda: "already a tool named calculate" in shown(dialog))
    dialog.name.setText("tally")
    dialog.save.click()
    await until(lambda: page.sheet.tool.name == "tally")
    assert opened == [home.tools / "tally.py"]
