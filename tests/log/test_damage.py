"""Damage stays within its chat, is explained, and can be deleted."""

import sqlite3
from contextlib import closing

import pytest

from stepglass.base.errors import StepglassError
from stepglass.inspection.export import as_html, as_markdown
from support.chats import asked, notes, statuses
from support.endpoint import calls


def replacing(old, new):
    return f"UPDATE events SET body = CAST(replace(CAST(body AS TEXT), {old}, {new}) AS BLOB)"


DAMAGE = {
    "bad JSON": ("UPDATE events SET body = substr(body, 2)", "approval_requested"),
    "not even a blob": ("UPDATE events SET body = 7", "tool_finished"),
    "bad UTF-8": (replacing("'wombat'", "CAST(x'ff' AS TEXT)"), "user_message"),
    "bad UTF-8 in the type": ("UPDATE events SET type = CAST(x'ff' AS TEXT)", "tool_finished"),
    "does not fold": (replacing("'\"step\":'", "'\"step\":9'"), "model_replied"),
    "impossible time": (replacing("'\"at\":'", "'\"at\":99999'"), "approval_requested"),
    "missing event": ("DELETE FROM events", "tool_started"),
    "missing last event": ("DELETE FROM events", "run_ended"),
    "newer value": (replacing("'\"native\"'", "'\"telepathy\"'"), "model_requested"),
}


def change(home, sql, *values):
    with closing(sqlite3.connect(home.database)) as raw, raw:
        assert raw.execute(sql, values).rowcount


async def with_note(engine, endpoint, word):
    endpoint.play(calls("save_note", title="a", content="b"), "Saved.")
    chat = await asked(engine, word)
    await chat.approve(chat.history.waiting[0].id)
    return chat.id


@pytest.mark.parametrize("kind", DAMAGE)
async def test_a_damaged_event_stays_within_its_chat(kind, engine_with, endpoint, home):
    writer = engine_with()
    bad, good = [await with_note(writer, endpoint, word) for word in ("wombat", "quokka")]
    sql, type = DAMAGE[kind]
    last = "SELECT max(rowid) FROM events WHERE chat = ? AND type = ?"
    change(home, f"{sql} WHERE rowid = ({last})", bad, type)
    engine = engine_with()

    assert [hit.chat for hit in await engine.recall.search_chats("quokka")] == [good]
    assert [x.call.status for x in await engine.actions() if x.chat == good] == ["ok"]
    endpoint.play(calls("save_note", title="a", content="b"))
    assert "repeats" in (await asked(engine)).history.waiting[0].plan.warnings[0]

    chat = engine.chat(bad)
    cause = "newer Stepglass" if kind == "newer value" else "damaged"
    assert chat.history.status == "failed" and cause in chat.history.error
    assert cause in as_markdown(chat) and cause in as_html(chat)
    assert not chat.history.open_calls
    assert [row.status for row in engine.chats()] == ["failed", "answered", "approval"]
    for refused in (chat.resume, lambda: chat.send("More."), lambda: chat.undo("any")):
        with pytest.raises(StepglassError, match=cause):
            await refused()
    with pytest.raises(StepglassError, match=cause):
        list(engine.export_lines(bad))
    with pytest.raises(StepglassError, match=cause):
        await engine.fork(chat, 1)
    assert len(notes(home)) == 2

    await engine.delete(bad)
    assert not engine.exists(bad) and engine.chat(good).history.answer == "Saved."


async def test_an_action_whose_result_is_damaged_may_have_happened(engine_with, endpoint, home):
    id = await with_note(engine_with(), endpoint, "wombat")
    change(home, "UPDATE events SET body = x'00' WHERE type = 'tool_finished'")
    engine = engine_with()
    assert statuses(engine.chat(id)) == ["unknown"] and engine.chat(id).history.typed == ["wombat"]
    assert [each.call.status for each in await engine.actions()] == ["unknown"]


async def test_damage_in_what_another_process_added_is_explained(engine_with, home):
    window = engine_with()
    chat = await asked(window)
    known = chat.history.length
    await engine_with().chat(chat.id).send("More.")
    change(home, "UPDATE events SET body = x'00' WHERE seq = ?", known + 2)
    assert window.poll() and "damaged" in chat.history.error
    assert chat.history.typed == ["Go on.", "More."]


@pytest.mark.parametrize(
    "value", ["title = CAST(x'41ff' AS TEXT)", "status = 'archived'", "updated = 'x'"]
)
async def test_a_bad_value_in_the_chat_list_spoils_no_listing(value, engine, home):
    bad, good = await asked(engine), await asked(engine)
    change(home, f"UPDATE chats SET {value} WHERE id = ?", bad.id)
    rows = sorted(engine.chats(), key=lambda row: -row.updated)
    assert [row.id for row in rows] == [good.id, bad.id]
    assert rows[1].status in ("answered", "failed")
    await engine.delete(bad.id)


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE slices SET data = substr(data, 2)",
        "DELETE FROM slices",
        "DELETE FROM links",
        "UPDATE links SET parent = id",
    ],
)
async def test_a_damaged_body_is_explained_and_no_new_chat_shares_it(sql, engine, endpoint, home):
    bad = await asked(engine)
    change(home, sql)
    with pytest.raises(StepglassError, match="damaged"):
        bad.body(bad.history.steps[0].request.request)
    with pytest.raises(StepglassError, match="damaged"):
        list(engine.export_lines(bad.id))
    good = await asked(engine)
    assert good.body(good.history.steps[0].request.request) == endpoint.bodies[-1]
    await engine.delete(bad.id)
