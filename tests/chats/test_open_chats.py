import asyncio
import threading

import pytest

from stepglass.base.errors import NotFound
from stepglass.log import events as e
from stepglass.log.store import Store
from support.searching import said


async def test_two_loads_of_one_chat_give_one_open_chat(engine):
    id = said(engine, "Hello")
    one, other = await asyncio.gather(engine.load_chat(id), engine.load_chat(id))
    assert one is other is engine.chat(id)
    one.configure(title="It writes through the engine's connection")
    assert engine.chats()[0].title == one.history.title


@pytest.fixture
async def loading(engine, monkeypatch):
    """A load that has read its chat, and goes on when the test awaits it."""
    id, has_read, may_end = said(engine, "Hello"), threading.Event(), threading.Event()
    close = Store.close

    def close_later(store):
        if not has_read.is_set():
            has_read.set()
            may_end.wait(10)
        close(store)

    async def finish():
        may_end.set()
        return await task

    monkeypatch.setattr(Store, "close", close_later)
    task = asyncio.ensure_future(engine.load_chat(id))
    await asyncio.to_thread(has_read.wait, 10)
    return id, finish


async def test_a_load_includes_what_was_stored_meanwhile(engine, loading):
    id, finish = loading
    engine.store.append(id, 2, [e.UserMessage("later", "More")])
    assert "later" in (await finish()).history.messages


async def test_a_chat_that_was_opened_during_its_load_is_not_opened_twice(engine, loading):
    id, finish = loading
    assert engine.chat(id) is await finish()


async def test_a_chat_that_is_deleted_during_its_load_stays_deleted(engine, loading):
    id, finish = loading
    await engine.delete(id)
    with pytest.raises(NotFound):
        await finish()
