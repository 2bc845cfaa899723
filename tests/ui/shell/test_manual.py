"""The manual in the window. `tests/test_manual.py` checks its pages as files."""

from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QTextDocument

from stepglass.base.language import set_language, tr
from stepglass.ui.shell.help import HelpDialog
from stepglass.ui.shell.manual import ManualWindow
from stepglass.ui.shell.manual_pages import ROOT
from support.chats import until
from support.shared import REPOSITORY
from support.window import press, window  # noqa: F401


async def open_manual(window):
    window.sidebar.show_help()
    await press(window.findChild(HelpDialog), tr("Open the manual"))
    await until(lambda: not window.findChild(HelpDialog))
    return window.findChild(ManualWindow)


def found(pages, tag, attribute):
    elements = BeautifulSoup(pages.toHtml(), "lxml").select(f"{tag}[{attribute}]")
    return [each[attribute] for each in elements]


def title(pages):
    return pages.toPlainText().split("\n")[0]


@pytest.mark.parametrize(
    ("language", "expected"), [("en", "The Stepglass manual"), ("zh", "Stepglass 手册")]
)
async def test_help_opens_the_manual_in_the_windows_language(window, language, expected):
    set_language(language)
    manual = await open_manual(window)
    assert (title(manual.pages), manual.isVisible(), manual.isModal()) == (expected, True, False)
    assert await open_manual(window) is manual


async def test_a_link_leads_to_its_heading_and_back(window):
    manual = await open_manual(window)
    pages = manual.pages
    pages.anchorClicked.emit(QUrl("zh/using.md#快捷键"))
    assert title(pages) == "使用窗口"
    assert pages.cursorForPosition(pages.rect().topLeft()).block().text() == "快捷键"
    pages.anchorClicked.emit(QUrl("../approval.md"))
    assert title(pages) == "Approval"
    await press(manual, "Back")
    assert title(pages) == "使用窗口"
    await press(manual, "Contents")
    assert title(pages) == "The Stepglass manual"


async def test_every_page_is_reached_with_its_pictures_and_no_dead_link(window):
    pages = (await open_manual(window)).pages
    waiting, anchors, wanted = [ROOT / "README.md"], {}, set()
    while waiting:
        if (page := waiting.pop()) in anchors:
            continue
        pages.anchorClicked.emit(QUrl.fromLocalFile(page))
        anchors[page] = found(pages, "a", "name")
        for source in found(pages, "img", "src"):
            picture = pages.document().resource(QTextDocument.ResourceType.ImageResource, source)
            assert 0 < picture.deviceIndependentSize().width() < pages.viewport().width(), source
        for link in found(pages, "a", "href"):
            if (url := pages.source().resolved(QUrl(link))).isLocalFile():
                waiting.append(Path(url.toLocalFile()))
                wanted.add((waiting[-1], url.fragment()))
    docs = REPOSITORY / "docs"
    assert {x.relative_to(ROOT) for x in anchors} == {
        x.relative_to(docs) for x in docs.rglob("*.md")
    }
    assert [(page, name) for page, name in wanted if name and name not in anchors[page]] == []


async def test_a_web_link_goes_to_the_browser(window, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    pages = (await open_manual(window)).pages
    pages.anchorClicked.emit(QUrl("http://127.0.0.1/page"))
    assert (opened, title(pages)) == ([QUrl("http://127.0.0.1/page")], "The Stepglass manual")
