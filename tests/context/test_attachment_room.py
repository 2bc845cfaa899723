import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from stepglass import tool
from stepglass.api.report import as_json, report_of
from stepglass.base.records import Image
from stepglass.chats import preview_attachments, unseen_pictures, view_attachment
from stepglass.context.rendering import TokenLimits, tokens_of, user_message
from stepglass.inspection import (
    as_conversation,
    as_html,
    as_markdown,
)
from stepglass.log.entries import UserTurn
from stepglass.log.events import Attachment
from stepglass.tools.plan import Outcome
from support.chats import asked, configure, told
from support.endpoint import calls, refuses
from support.narrow import Narrow, count

PAGES = tuple(Image("image/png", bytes([number])) for number in range(12))
TEXT_ONLY = refuses(400, "This model does not support image input.")


def file(name, lines):
    return Attachment(name, f"{name}.txt", "".join(f"{name} says {n}\n" for n in range(lines)))


def views(chat):
    return [view_attachment(chat.history, each) for each in chat.history.attachments]


def pictures_in(endpoint):
    return endpoint.bodies[-1].count(b"data:image/png")


@tool(kind="read")
def scan() -> Outcome:
    """Read a scan."""
    return Outcome("A scan.", images=PAGES)


async def test_a_large_model_gets_long_files_whole_and_the_prefix_stays(engine, endpoint, home):
    configure(home, "[model]\ncontext_tokens = 1000000")
    files = [file("a", 60_000), file("b", 9000)]
    chat = await asked(engine, attachments=files)
    assert all(each.text in told(endpoint) for each in files)
    await chat.send("And then?")
    first, second = endpoint.requests
    assert second["messages"][:2] == first["messages"]
    assert [(view.label, view.step) for view in views(chat)] == [("", 1), ("", 1)]
    assert chat.history.steps[1].request.portions == ()


async def test_large_files_share_the_room_that_a_small_one_leaves(engine, endpoint, home):
    configure(home, "[model]\ncontext_tokens = 100000")
    files = [file("a", 50_000), file("b", 80_000), file("c", 100)]
    chat = engine.new_chat()
    expected = preview_attachments(chat.history, chat.profile, "Go", files)
    await chat.send("Go", files)
    a, b, c = views(chat)
    sizing = chat.history.steps[0].request.sizing
    assert 0.75 * sizing.budget < sizing.estimate <= sizing.budget
    assert a.portion.characters == pytest.approx(b.portion.characters, rel=0.03)
    assert a.portion.characters == pytest.approx(expected[0].portion.characters, rel=0.03)
    assert told(endpoint) == "\n\n".join(["Go", a.text, b.text, c.text])
    assert a.label.startswith("Only 1") and c.label == ""
    for export in (as_conversation, as_markdown, as_html):
        assert f"Only the first {a.portion.characters:,} of" in export(chat)


async def test_what_was_sent_is_that_of_the_request_that_was_answered(engine, endpoint):
    endpoint.otherwise = Narrow(8000, lambda _: ("Done.",))
    chat = await asked(engine, attachments=[file("a", 5000)])
    [view] = views(chat)
    assert count(endpoint.requests[0]) > 8000 and view.step == len(chat.history.steps) > 1
    assert told(endpoint).endswith(view.text) and view.label.startswith("Only")
    assert views(chat.fork(view.step + 1)) == [view]


async def test_a_file_that_later_gives_way_to_another_says_so(engine, endpoint, home):
    configure(home, "[model]\ncontext_tokens = 50000")
    chat = await asked(engine, attachments=[file("a", 5000)])
    await chat.send("Now this.", [file("b", 5000)])
    a, b = views(chat)
    assert (a.label, a.shortened_at, b.label) == ("Shortened since", 2, "")
    assert b"a says 4999" not in endpoint.bodies[-1] and b"b says 4999" in endpoint.bodies[-1]


@settings(max_examples=60)
@given(
    st.integers(2500, 40_000),
    st.lists(
        st.tuples(
            st.sampled_from(["word ", "字", "1,"]),
            st.sampled_from([0, 10, 3000, 40_000]),
            st.sampled_from([0, 1, 12]),
            st.sampled_from([0, 1, 300]),
        ),
        max_size=20,
    ),
)
def test_a_message_with_any_files_stays_within_its_limit(limit, kinds):
    files = tuple(
        Attachment(f"{at:09}", f"{at}.pdf", unit * size, None, ("A note.",) * notes, PAGES[:pages])
        for at, (unit, size, pages, notes) in enumerate(kinds)
    )
    message, _ = user_message(UserTurn(1, 0, "m", "Go", files), TokenLimits(0, limit, limit))
    assert tokens_of(message) <= limit + 30  # its markers, and the gaps between the files


@pytest.mark.parametrize(("context", "sent"), [(64_000, 12), (12_000, 6)])
async def test_pictures_and_notes_go_to_the_model(engine, endpoint, home, context, sent):
    configure(home, f"[model]\ncontext_tokens = {context}")
    scanned = Attachment("s", "s.pdf", "[Page 1]", notes=("Page 2 is a scan.",), pictures=PAGES)
    [view] = views(await asked(engine, attachments=[scanned]))
    assert pictures_in(endpoint) == len(view.pictures) == sent
    assert b"[Note on this file: Page 2 is a scan.]" in endpoint.bodies[-1]
    assert view.label == ("Page 2 is a scan." if sent == 12 else "6 of 12 pictures")
    assert (b"Only 6 of these 12 pictures" in endpoint.bodies[-1]) == (sent < 12)


async def test_each_chat_is_told_that_its_model_takes_no_images(engine, endpoint):
    endpoint.play(TEXT_ONLY)
    for _ in range(2):  # the second time it is known, and nothing is refused
        chat = await asked(engine, attachments=[Attachment("s", "s.png", pictures=PAGES[:1])])
        [reported] = json.loads(json.dumps(as_json(report_of("", chat.history))))["attachments"]
        assert "did not take the pictures" in reported["warnings"][0]
        assert views(chat)[0].pictures == () and not pictures_in(endpoint)


@pytest.mark.parametrize(("context", "sent"), [(64_000, 12), (24_000, 4)])
async def test_a_result_keeps_the_pictures_that_fit(engine_with, endpoint, home, context, sent):
    configure(home, f"[model]\ncontext_tokens = {context}")
    endpoint.play(calls("scan"))
    chat = await asked(engine_with(scan))
    assert pictures_in(endpoint) == sent
    assert not unseen_pictures(chat.history, chat.history.steps[-1])


async def test_the_step_that_could_not_see_a_results_pictures_says_so(engine_with, endpoint):
    endpoint.play(calls("scan"), TEXT_ONLY)
    chat = await asked(engine_with(scan))
    await chat.send("Thanks.")
    warned = [bool(unseen_pictures(chat.history, step)) for step in chat.history.steps]
    assert warned == [False, True, False]


@pytest.mark.parametrize(("lines", "is_long"), [(100, False), (9000, True)])
async def test_a_long_table_goes_as_its_overview_whatever_the_room(
    engine, endpoint, home, lines, is_long
):
    configure(home, "[model]\ncontext_tokens = 1000000")
    table = replace(file("a", lines), overview="The columns.")
    [view] = views(await asked(engine, attachments=[table]))
    assert told(endpoint).endswith("The columns." if is_long else table.text)
    assert not view.label and bool(view.warnings) == is_long
