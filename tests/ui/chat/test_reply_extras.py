import base64
import io

import pytest
from markdown_it import MarkdownIt
from PIL import Image as Pillow
from PySide6.QtGui import QColor, QDesktopServices
from PySide6.QtWidgets import QFileDialog

from stepglass.base.records import Image
from stepglass.inspection import as_conversation, as_html, as_markdown, cited_sources
from stepglass.inspection.export import extras_markdown
from stepglass.models.messages import Citation, Reply
from stepglass.ui.chat.thumbnails import Thumbnail
from support.chats import asked, until
from support.endpoint import DONE, Raw, event
from support.window import buttons, press, shown, window  # noqa: F401

TITLE = "<b>A</b> ![x](y)"
URL = "https://example.com/a_(b)?c=1&copy;=2"
SAFE_URL = "https://example.com/a_%28b%29?c=1&copy;=2"


def red_png():
    Pillow.new("RGB", (40, 30), "red").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def reply(text, finish="stop"):
    sources = [{"url": URL, "title": TITLE}]
    sources += [{"url": f"https://example.com/{n}", "title": f"Page {n}"} for n in range(2, 8)]
    address = f"data:image/png;base64,{base64.b64encode(red_png()).decode()}"
    delta = {
        "content": text,
        "annotations": [{"url_citation": each} for each in sources],
        "images": [{"type": "image_url", "image_url": {"url": address}}],
    }
    return Raw([event(delta) + event(finish=finish) + DONE]), address


async def test_a_source_is_text_and_opens_only_on_a_click(
    window, controller, endpoint, monkeypatch
):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toString()))
    endpoint.play(reply("So [1]", "length")[0])
    await controller.chat.send("Well?")
    await until(lambda: TITLE in shown(window.chat.body))
    assert "cut off at the token limit" in shown(window.chat.body)
    assert not opened and not buttons(window.chat.body, "Page 7")
    await press(window.chat.body, "Show 2 more")
    await press(window.chat.body, "Page 7")
    assert opened == ["https://example.com/7"]


async def test_an_image_with_no_words_is_shown_and_saved(window, controller, endpoint, tmp_path):
    endpoint.play(reply("")[0])
    await controller.chat.send("Draw.")
    picture = await until(lambda: window.chat.body.findChild(Thumbnail))
    await until(lambda: picture.pixmap().toImage().pixelColor(5, 5) == QColor("red"))
    await press(window.chat.body, "Save image…")
    dialog = window.findChild(QFileDialog)
    dialog.fileSelected.emit(str(tmp_path / "red.png"))
    dialog.reject()
    await until((tmp_path / "red.png").exists)
    assert (tmp_path / "red.png").read_bytes() == red_png()


@pytest.mark.parametrize("export", [as_conversation, as_markdown, as_html])
async def test_each_export_holds_the_sources_the_image_and_the_cut(engine, endpoint, export):
    raw, address = reply("So [1]", "length")
    endpoint.play(raw)
    text = export(await asked(engine))
    html = text if export is as_html else MarkdownIt("commonmark").render(text)
    assert f'<a href="{SAFE_URL.replace("&", "&amp;")}"' in html
    assert "&lt;b&gt;A&lt;/b&gt; ![x](y)</a>" in html
    assert html.count("<img") == 1 and f'src="{address}"' in html
    assert "cut off" in html


@pytest.mark.parametrize(
    "url",
    ["javascript:a()", "file:///a", "mailto:a@example.com", "http://", "http://[", " http://a"],
)
def test_an_imported_reply_can_make_no_other_link_and_no_other_image(url):
    imported = Reply(citations=(Citation(url, "A"),), images=(Image("image/svg+xml", b"<svg/>"),))
    assert [each.url for each in cited_sources(imported)] == [""]
    assert extras_markdown(imported)[1:] == ["1. A"]
