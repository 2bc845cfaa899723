import pytest

from stepglass.ui.pages.actions import ActionsPage
from support.chats import configure, until
from support.smtp import MailServer
from support.widgets import agree, button_on, opened, show  # noqa: F401
from support.window import shown

MAIL = {"to": "lin@example.com", "subject": "Run", "body": "At seven?"}
NOTE = {"title": "Milk", "content": "Buy milk"}


@pytest.fixture
def asked(engine):
    async def asked(tool, arguments, approve=True):
        chat = engine.new_chat()
        await chat.call_by_hand(tool, arguments)
        call = chat.history.waiting[0]
        if approve:
            await chat.approve(call.id)
        return chat, call

    return asked


async def test_each_effect_shows_its_plan_decision_and_outcome(controller, show, asked, opened):
    page = show(ActionsPage(controller))
    chat, call = await asked("save_note", NOTE, approve=False)
    await chat.reject(call.id, "We have milk")
    _, draft = await asked("send_email", MAIL)
    await until(lambda: len(page.shown) == 2 and not any(x.call.open for x in page.shown))
    page.filter.setText("lin@")
    assert all(part in shown(page) for part in ("At seven?", "Approved", "saved as a draft"))
    button_on(page, "Open draft").click()
    assert opened == [draft.outcome.file.replace("\\", "/")]
    page.filter.setText("rejected")
    assert "We have milk" in shown(page) and button_on(page, "Undo") is None


async def test_undo_refuses_a_changed_file_and_takes_back_another(controller, show, asked, home):
    await asked("save_note", NOTE)
    page, note = show(ActionsPage(controller)), home.notes / "Milk.md"
    await until(lambda: button_on(page, "Undo"))
    before = note.read_bytes()
    note.write_text("mine")
    button_on(page, "Undo").click()
    agree(page, "Undo")
    await until(lambda: "✕" in page.status.text())
    assert note.read_text() == "mine"
    note.write_bytes(before)
    button_on(page, "Undo").click()
    agree(page, "Undo")
    await until(lambda: "undone" in shown(page))
    assert not note.exists() and button_on(page, "Undo") is None


async def test_an_unknown_outcome_can_be_settled(controller, show, asked, home):
    with MailServer() as server:
        server.after_data = "drop"
        configure(home, server.settings)
        _, call = await asked("send_email", MAIL)
    page = show(ActionsPage(controller))
    await until(lambda: "may have happened" in shown(page))
    button_on(page, "It happened").click()
    await until(lambda: button_on(page, "It happened") is None)
    assert call.settled.happened


async def test_a_waiting_call_leads_to_its_review(controller, show, asked):
    chat, call = await asked("save_note", NOTE, approve=False)
    reviewed = []
    controller.review_requested.connect(reviewed.append)
    page = show(ActionsPage(controller))
    (await until(lambda: button_on(page, "Review"))).click()
    assert controller.chat is chat and reviewed == [call.id]


async def test_a_damaged_chat_offers_nothing_that_it_cannot_record(
    controller, show, engine_with, home
):
    other = engine_with()
    chat = other.new_chat()
    with MailServer() as server:
        server.after_data = "drop"
        configure(home, server.settings)
        await chat.call_by_hand("send_email", MAIL)
        await chat.approve(chat.history.waiting[0].id)
    other.store.database.run("UPDATE events SET body = x'00' WHERE seq = ?", chat.history.length)
    page = show(ActionsPage(controller))
    await until(lambda: "is damaged" in shown(page))
    assert "may have happened" in shown(page) and button_on(page, "It happened") is None


async def test_undo_says_when_it_breaks_a_hard_link(asked, home, tmp_path):
    await asked("save_note", NOTE)
    chat, call = await asked("append_note", NOTE)
    (tmp_path / "other.md").hardlink_to(home.notes / "Milk.md")
    assert "hard links" in await chat.undo(call.id)
