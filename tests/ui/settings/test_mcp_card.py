import json

import pytest
from PySide6.QtGui import QDesktopServices

from stepglass.ui.pages.tools import ToolsPage
from stepglass.ui.settings.mcp import McpSection
from support.chats import until
from support.mcp_over_http import browse, http_server  # noqa: F401
from support.scripted_mcp import entry
from support.widgets import show  # noqa: F401
from support.window import press, shown


@pytest.fixture
def add(controller, show):
    async def add(server, state):
        section = show(McpSection(controller))
        section.pasted.setPlainText(json.dumps({"a": server}))
        section.add.click()
        await until(lambda: state in shown(section), 90)
        return section.cards["a"]

    return add


async def test_a_person_signs_in_through_the_browser_and_out_again(add, http_server, monkeypatch):
    card = await add({"url": http_server("/mcp", oauth=True).url}, "needs a sign-in")
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: False)
    await press(card, "Sign in…")
    await until(lambda: "Open this address in one: http://127.0.0.1:" in shown(card))
    await press(card, "Stop waiting")
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: browse(url.toString()))
    await press(card, "Sign in…")
    await until(lambda: "✓ running" in shown(card), 90)
    await press(card, "Sign out")
    await until(lambda: "needs a sign-in" in shown(card), 90)


async def test_a_placeholder_is_asked_for_and_then_the_server_starts(add):
    card = await add(entry([{"name": "${input:name}"}]), "needs values")
    card.values.fields["${input:name}"].setText("tea")
    await press(card, "Save and start")
    await until(lambda: "✓ running" in shown(card), 90)
    assert not card.values.isVisible()


async def test_a_server_is_edited_and_switched_on_its_card(add, engine):
    card = await add({**entry([{"name": "old"}]), "env": {"KEY": "hunter22"}}, "✓ running")
    await press(card, "Edit")
    text = card.editor.text.toPlainText()
    card.editor.text.setPlainText(text[:-1] + "]")
    await press(card, "Save and start")
    await until(lambda: "✕ That is not" in shown(card))
    card.editor.text.setPlainText(text.replace("old", "new"))
    await press(card, "Save and start")
    servers = engine.toolbox.mcp
    await until(lambda: [tool.name for tool in servers.known_tools()] == ["a__new"], 90)
    card.switch.click()
    await until(lambda: "switched off" in shown(card))
    assert await servers.tools() == []
    card.switch.click()
    await until(lambda: "✓ running" in shown(card), 90)


async def test_a_servers_tools_are_switched_as_a_group(controller, engine, home, show):
    home.mcp.write_text(json.dumps({"a": entry([{"name": "x"}, {"name": "y"}]), "b": entry()}))
    page = show(ToolsPage(controller))
    await until(lambda: len([tool for tool in page.shown if "__" in tool.name]) == 3, 90)
    page.choose("a__x")
    await press(page, "Switch all off")
    assert [name for name in await engine.new_chat().tools() if "__" in name] == ["b__lookup"]
    await press(page, "Switch all on")
    assert engine.settings.tools.off == ()
