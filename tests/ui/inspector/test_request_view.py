import pytest

from stepglass.inspection import view_request
from stepglass.ui.inspector.raw_body import RawBody
from stepglass.ui.inspector.request_view import MAX_LINES, RequestViewTab
from support.chats import configure, until
from support.endpoint import DONE, event


def first_request(chat, show):
    tab, step = show(RequestViewTab()), chat.history.steps[0]
    tab.resize(380, 600)
    view = view_request(chat.history, step, step.attempts[-1], chat.body)
    tab.show_request(chat.history, step, view)
    return [tab.messages.topLevelItem(at) for at in range(tab.messages.topLevelItemCount())], tab


@pytest.mark.parametrize("protocol", ["json", "guided"])
async def test_a_protocols_examples_are_labelled_and_folded(controller, home, show, protocol):
    configure(home, f'[model]\nprotocol = "{protocol}"')
    await controller.chat.send("Hello")
    (*_, examples, mine), _tab = first_request(controller.chat, show)
    assert (examples.text(0), examples.isExpanded()) == ("▸ examples", False)
    assert mine.text(0) == "user" and "Hello" in mine.text(1)
    examples.setExpanded(True)
    assert {examples.child(at).text(0) for at in range(examples.childCount())} == {"example"}


async def test_a_long_message_wraps_even_with_no_spaces(controller, show):
    await controller.chat.send("x😀" * 300)
    lines, tab = first_request(controller.chat, show)
    assert len(lines[-1].text(1).split("\n")) == MAX_LINES
    assert "\ufffd" not in lines[-1].text(1)
    tab.resize(300, 600)
    await until(lambda: tab.messages.width() == 300)
    widths = map(tab.messages.fontMetrics().horizontalAdvance, lines[-1].text(1).split("\n"))
    assert max(widths) < tab.messages.columnWidth(1)


async def test_a_streamed_reply_is_shown_merged_or_as_its_chunks(controller, show):
    raw, body = show(RawBody("Raw")), event({"content": "He"}) + event({"content": "llo"}) + DONE
    raw.show_body(body if isinstance(body, bytes) else body.encode())
    assert 'content: "Hello"' in raw.tree.topLevelItem(0).text(0)
    raw.chunks.click()
    assert raw.tree.topLevelItemCount() == 3
    raw.show_body(b'{"messages": []}')
    assert raw.merged.isHidden()
