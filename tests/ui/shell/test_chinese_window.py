"""Walk the window in Chinese. A text with English words and no Chinese was left untranslated."""

import re

import pytest
from PySide6.QtWidgets import QAbstractButton, QComboBox, QDialog, QLabel, QTabBar, QWidget

from stepglass.ui.chat import chat_menu
from stepglass.ui.shell.desktop import Desktop
from support.chats import until

# Products, models, tools, files, keys and the values of a provider's API keep their names.
NAMES = re.compile(
    r"\S*[/_@.+\d-]\w\S*|Stepglass|English|Python|Linux|Windows|Darwin|DeepSeek|Kimi|OpenAI|Gemini"
    r"|OpenRouter|Groq|Mistral|Ollama|LM Studio|Chat Completions|Responses|Gmail|Tavily|minilm"
    r"|Anthropic|scripted|auto|Ctrl|Esc|Del|PgUp|PgDown|^\{.*"
)


@pytest.fixture
async def window(qapp, engine):
    qapp.setQuitOnLastWindowClosed(False)
    engine.change_settings({("language",): "zh"})
    font, desktop = qapp.font(), Desktop(qapp, engine)
    await until(lambda: desktop.window.inspector)
    yield desktop.window
    await desktop.close()
    qapp.setFont(font)


def texts(root):
    for each in [root, *root.findChildren(QWidget)]:
        yield from (each.toolTip(), each.accessibleName(), each.windowTitle())
        yield from (action.text() for action in each.actions())
        if isinstance(each, QLabel | QAbstractButton):
            yield each.text()
        if isinstance(each, QComboBox) and each.objectName() != "lookInCombo":  # folders' names
            yield from map(each.itemText, range(each.count()))
        if isinstance(each, QTabBar):
            yield from map(each.tabText, range(each.count()))
        if hasattr(each, "placeholderText"):
            yield each.placeholderText()


def english(root):
    latin = (text for text in texts(root) if not re.search("[\u4e00-\u9fff]", text))
    return {text for text in latin if re.search("[a-z]{3}", NAMES.sub("", text))}


async def test_no_page_is_left_in_english(window):
    for page in window.sidebar.pages:
        window.show_page(page)
    tabs = window.pages["settings"].tabs
    for index in range(tabs.count()):
        tabs.setCurrentIndex(index)
    assert english(window) == set()


async def test_no_dialog_or_menu_is_left_in_english(window):
    chat = window.sidebar.chats.controller.chat
    await chat.call_by_hand("send_email", {"to": "a@example.com", "subject": "好", "body": "好"})
    approval = await until(lambda: window.approvals.dialog)
    await until(lambda: window.approvals._tools)
    approval.edit.click()
    window.sidebar.show_help()
    window.sidebar.choose_import()
    chat_menu.rename(window, chat)
    menus = [
        window.chat.composer.box.createStandardContextMenu(),
        window.sidebar.search.createStandardContextMenu(),
        chat_menu.chat_menu(window, window.sidebar.chats.controller, chat),
    ]
    dialogs = window.findChildren(QDialog)
    assert len(dialogs) == 3
    assert set().union(*map(english, [approval, *dialogs, *menus])) == set()
