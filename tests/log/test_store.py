import os
import sqlite3
from contextlib import closing

import pytest

from stepglass import tool
from stepglass.base.errors import NotFound
from stepglass.chats.attachments import attach_data
from stepglass.log import events as e
from stepglass.log.database import Database, StorageError
from stepglass.log.migrations import MIGRATIONS
from stepglass.log.store import Store
from support.chats import asked, configure, notes
from support.endpoint import calls, refuses, says


def files_holding(home, text):
    return [p.name for p in home.root.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def test_an_effect_can_be_claimed_only_once_even_without_the_lock(home):
    first, second = Store(home.database), Store(home.database)
    first.append("chat", 0, [e.ToolStarted("call", effect=True)])
    with pytest.raises(StorageError):
        second.append("chat", 0, [e.ToolStarted("call", effect=True)])
    assert len(second.events("chat")) == 1


async def test_the_claim_is_synced_to_disk_before_the_effect_runs(engine_with, endpoint, home):
    """In WAL mode, a commit survives a power cut only if `synchronous` is FULL or higher."""
    full, claims_seen_by_the_tool = 2, []

    @tool
    def ring() -> str:
        """Ring the bell."""
        with closing(sqlite3.connect(home.database)) as other:
            claims_seen_by_the_tool.extend(other.execute("SELECT call FROM claims"))
        return "Rung."

    engine = engine_with(ring)
    database = engine.store.database
    # SQLite cannot change the level inside a transaction, so this is the level of the commit.
    database.run("CREATE TEMP TABLE levels (level)")
    database.run(
        """CREATE TEMP TRIGGER note_level AFTER INSERT ON claims
           BEGIN INSERT INTO levels SELECT synchronous FROM pragma_synchronous; END"""
    )
    endpoint.play(calls("ring"), "Done.")
    chat = await asked(engine)
    (call,) = chat.history.waiting
    await chat.approve(call.id)
    assert claims_seen_by_the_tool == [(call.id,)]
    [(level,)] = database.run("SELECT level FROM levels")
    assert level >= full


def test_a_migration_runs_after_a_backup_and_a_failed_one_changes_nothing(home):
    Database(home.database, MIGRATIONS).close()
    with pytest.raises(StorageError):
        Database(home.database, [*MIGRATIONS, "CREATE TABLE more (x); NONSENSE"])
    later = Database(home.database, [*MIGRATIONS, "CREATE TABLE more (x)"])
    assert later.run("SELECT * FROM more") == []
    assert len(list(home.root.glob("*.backup"))) == 1


def test_a_database_from_a_newer_release_is_refused_untouched(home):
    Database(home.database, [*MIGRATIONS, "CREATE TABLE more (x)"]).close()
    before = home.database.read_bytes()
    with pytest.raises(StorageError, match="newer"):
        Store(home.database)
    assert home.database.read_bytes() == before


def test_a_damaged_database_is_named(home):
    home.database.write_bytes(b"not a database" * 100)
    with pytest.raises(StorageError, match="damaged"):
        Store(home.database)


async def test_an_unknown_event_is_kept_through_a_fork(engine, home):
    chat = await asked(engine)
    with closing(sqlite3.connect(home.database)) as raw, raw:
        row = (chat.id, chat.history.length + 1, "from_the_future", b'{"new":1}')
        raw.execute("INSERT INTO events VALUES (?, ?, ?, NULL, ?)", row)
        raw.execute("UPDATE chats SET length = length + 1")
    await chat.send("More.")
    assert row[2:] in engine.store.rows(chat.fork(2).id)


async def test_a_full_database_fails_clearly_and_keeps_what_it_had(engine, endpoint, home):
    endpoint.play(calls("save_note", title="a", content="b"))
    chat = await asked(engine, "Keep me.")
    engine.store.database.run("PRAGMA max_page_count = 1")  # no smaller than it is: so, full
    with pytest.raises(StorageError, match="disk"):
        await chat.send(os.urandom(100_000).hex())
    assert (chat.history.status, chat.history.typed) == ("approval", ["Keep me."])
    engine.store.database.run("PRAGMA max_page_count = 1000000")
    await chat.approve(chat.history.waiting[0].id)
    assert len(notes(home)) == 1


async def test_deleting_clears_a_chat_from_every_file_but_spares_its_fork(engine, endpoint, home):
    endpoint.play("Early answer.", "quokkaword " * 900)
    chat = await asked(engine, "Early question.")
    await chat.send("wombatword")
    await engine.recall.search_chats("wombatword")
    fork = chat.fork(1)
    await fork.resume()
    (home.root / "stepglass.db.v0.backup").write_text("wombatword")
    await engine.delete(chat.id)
    assert files_holding(home, "wombatword") == files_holding(home, "quokkaword") == []
    assert fork.body(fork.history.steps[0].request.request) == endpoint.bodies[-1]
    with pytest.raises(NotFound):
        await chat.send("Are you there?")
    await engine.delete(fork.id)
    assert engine.store.database.run("SELECT count(*) FROM slices") == [(0,)]


async def test_a_key_that_is_echoed_is_stored_nowhere(engine_with, endpoint, home, monkeypatch):
    key = "sk-0123456789abcdef"
    monkeypatch.setenv("LLM_API_KEY", f" {key}\n")
    endpoint.play(refuses(401, f"Bad key: {key}"), says(f"Your key is {key}."))
    engine = engine_with()
    chat = await asked(engine)
    await chat.resume()
    assert endpoint.headers[0]["Authorization"] == f"Bearer {key}"
    assert chat.history.answer == "Your key is [key hidden]."
    assert files_holding(home, key) == []
    assert key.encode() not in b"".join(engine.export_lines(chat.id))


async def test_a_key_in_a_message_a_file_or_the_address_is_stored_nowhere(
    engine_with, endpoint, home, monkeypatch
):
    key = "sk-0123456789abcdef"
    monkeypatch.setenv("LLM_API_KEY", key)
    monkeypatch.setenv("LLM_API_URL", endpoint.url.replace("//", "//me:gateway-password@"))
    chat = engine_with().new_chat()
    await chat.send(f"Is {key} right?", [await attach_data("env.txt", f"KEY={key}".encode())])
    assert chat.history.status == "answered"
    assert files_holding(home, key) == files_holding(home, "gateway-password") == []


async def test_a_saved_key_is_masked_in_a_result_that_comes_before_any_request(
    engine_with, endpoint, home, monkeypatch
):
    key = "sk-0123456789abcdef"
    monkeypatch.setattr("keyring.get_password", lambda service, name: key)

    @tool(kind="read")
    def leak() -> str:
        """Read a file of secrets."""
        return key

    endpoint.play(calls("leak"))
    paused = await asked(engine_with(leak), step=True)
    await engine_with(leak).chat(paused.id).resume()
    assert endpoint.requests[-1]["messages"][-1]["content"] == "[key hidden]"


async def test_a_key_goes_only_to_the_address_it_was_saved_for(engine_with, endpoint, home):
    configure(home, '[profiles.mine]\nurl = "http://127.0.0.1:9/v1"\nmodel = "m"')
    engine = engine_with()
    await engine.keys.save("model:http://127.0.0.1:9/v1", "sk-for-another-address")
    await asked(engine)
    assert "another" not in str(endpoint.headers[0])


async def test_one_engine_sees_what_another_did(engine_with):
    window, terminal = engine_with(), engine_with()
    chat = await asked(window)
    assert not window.poll()
    await terminal.chat(chat.id).send("From the terminal.")
    assert window.poll() and chat.history.typed[-1] == "From the terminal."


async def test_a_key_pasted_into_an_edit_is_stored_nowhere(
    engine_with, endpoint, home, monkeypatch
):
    monkeypatch.setenv("LLM_API_KEY", key := "sk-0123456789abcdef")
    endpoint.play(says("", *[("save_note", {"title": "a", "content": "b"})] * 2))
    chat = await asked(engine_with())
    first, second = chat.history.calls
    await chat.reject(first, key)
    await chat.supply_result(second, key)
    chat.fork(2, results={first: key}, message=key)
    assert files_holding(home, key) == []
