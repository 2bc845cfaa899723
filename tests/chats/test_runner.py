import asyncio
import threading
import time

import pytest

from stepglass import tool
from stepglass.chats import runner
from stepglass.log import events as e
from stepglass.log.database import StorageError
from support.chats import asked, configure, statuses, told, until
from support.endpoint import calls, says
from support.smtp import MailServer

MAIL = calls("send_email", to="lin@example.com", subject="Hi", body="Seven?")
NOTE = calls("save_note", title="Plan", content="Run.")


@pytest.fixture
def mail(home):
    with MailServer() as server:
        configure(home, server.settings)
        yield server


def refuse_writes_after(kind, engine, chat):
    """SQLite itself refuses every write once an event of that kind has been stored."""
    run = engine.store.database.run
    remove = chat.listen(lambda event: isinstance(event, kind) and run("PRAGMA query_only = ON"))
    return lambda: (remove(), run("PRAGMA query_only = OFF"))


async def test_a_mail_that_could_not_be_recorded_is_named_and_recorded_later(
    mail, engine, endpoint
):
    endpoint.play(MAIL)
    chat = await asked(engine)
    make_room = refuse_writes_after(e.ToolStarted, engine, chat)
    with pytest.raises(StorageError, match="send_email was done, but could not be recorded") as why:
        await chat.approve(chat.history.waiting[0].id)
    assert "lin@example.com" in str(why.value) and "disk" in str(why.value)
    make_room()
    chat.refresh()
    assert chat.history.status == "failed" and "send_email was done." in chat.history.error
    await chat.resume()
    assert (statuses(chat), len(mail.received)) == (["ok"], 1)


async def test_a_failure_to_store_just_after_a_mail_says_that_the_mail_went(mail, engine, endpoint):
    endpoint.play(MAIL)
    chat = await asked(engine)
    refuse_writes_after(e.ToolFinished, engine, chat)
    with pytest.raises(StorageError, match=r"send_email was done\. Do not repeat it"):
        await chat.approve(chat.history.waiting[0].id)


async def test_a_mail_that_never_began_is_not_said_to_be_done(mail, engine, endpoint):
    endpoint.play(MAIL)
    chat = await asked(engine)
    refuse_writes_after(e.RunStarted, engine, chat)
    with pytest.raises(StorageError) as why:
        await chat.approve(chat.history.waiting[0].id)
    assert "send_email" not in str(why.value) and mail.received == []


async def test_an_undo_that_could_not_be_recorded_says_so(engine, endpoint):
    endpoint.play(NOTE)
    chat = await asked(engine)
    call = chat.history.waiting[0].id
    await chat.approve(call)
    engine.store.database.run("PRAGMA query_only = ON")
    with pytest.raises(StorageError, match="was undone, but"):
        await chat.undo(call)


@pytest.fixture
async def hung(engine_with, endpoint):
    begun, release = [], threading.Event()

    @tool
    def hang():
        begun.append(True)
        release.wait(8)
        return "It happened."

    engine = engine_with(hang)
    endpoint.play(says("", ("hang", {}), ("hang", {})))
    chat = await asked(engine)
    run = asyncio.ensure_future(chat.approve(chat.history.waiting[0].id))
    await until(lambda: begun)
    yield engine, chat, release
    release.set()
    await run
    assert len(begun) == 1


async def test_a_hung_write_can_be_given_up_and_never_runs_again(hung, endpoint):
    _, chat, release = hung
    await chat.stop(give_up_after=0)
    assert (chat.history.status, statuses(chat)) == ("stopped", ["unknown", "skipped"])
    release.set()
    await chat.resume()
    assert statuses(chat) == ["unknown", "skipped"] and "Skipped" in told(endpoint)
    assert b"may have happened" in endpoint.bodies[-1]


async def test_a_write_that_ends_within_the_wait_keeps_its_result(hung):
    _, chat, release = hung
    asyncio.get_running_loop().call_later(0.05, release.set)
    await chat.stop(give_up_after=20)
    assert statuses(chat) == ["ok", "skipped"]


async def test_closing_gives_up_a_hung_write(hung, monkeypatch):
    engine, chat, _ = hung
    monkeypatch.setattr(runner, "GIVE_UP_SECONDS", 0.05, raising=False)
    await engine.close()
    assert statuses(chat) == ["unknown", "skipped"]


async def test_a_jump_of_the_clock_does_not_count_as_time(engine_with, endpoint, home):
    configure(home, "[limits]\nmax_seconds = 60")
    engine = engine_with()
    append = engine.store.append

    def append_with_early_start(chat, known, events, *more):
        """As if the clock had been a day slow when the run began."""
        early = e.RunStarted(True, at=time.time() - 86_400)
        events = [early if isinstance(each, e.RunStarted) else each for each in events]
        return append(chat, known, events, *more)

    engine.store.append = append_with_early_start
    endpoint.play(NOTE, "Saved.")
    chat = engine_with().chat((await asked(engine)).id)
    await chat.approve(chat.history.waiting[0].id)
    assert (chat.history.status, chat.history.answer) == ("answered", "Saved.")
