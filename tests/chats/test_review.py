import pytest

from stepglass.base.errors import UsageError
from stepglass.chats import Decision
from stepglass.log import events as e
from support.chats import asked, notes, statuses, told
from support.endpoint import says
from support.website import site  # noqa: F401


def note(title, content="x"):
    return "save_note", {"title": title, "content": content}


@pytest.fixture
def folder(engine, tmp_path):
    (folder := tmp_path / "work").mkdir()
    engine.change_settings({("files", "folders"): [str(folder)]})
    return folder


@pytest.fixture
def listed(engine, endpoint):
    async def listed(*calls):
        endpoint.play(says("", *calls))
        chat = await asked(engine)
        return chat, *await chat.review.changes(chat.history.waiting[0])

    return listed


def approving(changes):
    return [Decision(each, each) for each in changes]


async def test_each_change_has_its_own_plan_record_and_undo(listed, home, endpoint):
    chat, changes, _ = await listed(note("a"), ("get_current_time", {}), note("b"), note("c"))
    a, b, c = changes
    assert statuses(chat) == ["waiting", "queued", "queued", "queued"] and notes(home) == []
    await chat.decide([Decision(a, a), Decision(b, None), Decision(c, c)], "Not b")
    assert statuses(chat) == ["ok", "ok", "rejected", "ok"] and len(endpoint.requests) == 2
    assert [chat.call(each.call).plan for each in changes] == [each.plan for each in changes]
    assert "Not b" in endpoint.requests[-1]["messages"][-2]["content"]
    await chat.undo(a.call)
    assert notes(home) == ["# c\n\nx\n"]


async def test_every_built_in_write_can_be_approved_ahead(listed, folder, home):
    home.notes.mkdir(exist_ok=True)
    for path in (home.notes / "Old.md", *(folder / f"{name}.csv" for name in "abcd")):
        path.write_text("region,amount\nEast,1\n")
    writes = [
        note("a"),
        ("append_note", {"title": "Old", "content": "More"}),
        ("send_email", {"to": "lin@example.com", "subject": "Hi", "body": "Hello"}),
        *(("write_file", {"path": f"new.{x}", "content": "a,b"}) for x in ("md", "docx", "xlsx")),
        ("edit_file", {"path": "a.csv", "old_text": "East", "new_text": "West"}),
        ("save_table", {"files": ["b.csv"], "sql": "SELECT * FROM b", "path": "saved.xlsx"}),
        ("move_files", {"moves": [{"path": "c.csv", "to": "old/c.csv"}]}),
        ("delete_files", {"paths": ["d.csv"]}),
    ]
    chat, changes, _ = await listed(*writes)
    await chat.decide(approving(changes))
    assert statuses(chat) == ["ok"] * len(writes)


async def test_a_long_batch_leaves_room_for_its_result(listed, engine, folder, endpoint):
    engine.change_settings({("model", "context_tokens"): 8000})
    names = [
        f"A rather long name for scan number {number} of last year.pdf" for number in range(400)
    ]
    for name in names:
        (folder / name).touch()
    chat, changes, _ = await listed(("delete_files", {"paths": names}))
    await chat.decide(approving(changes))
    assert told(endpoint).startswith("Files deleted: 400 of 400.")
    assert b"The tool got all 400 entries" in endpoint.bodies[-1]


async def test_an_approval_given_ahead_lapses_if_the_plan_differs_in_its_turn(listed, folder):
    writes = [("write_file", {"path": "a.txt", "content": text}) for text in ("one", "two")]
    chat, changes, _ = await listed(*writes, note("a"))
    await chat.decide(approving(changes))
    assert statuses(chat) == ["ok", "waiting", "queued"]
    assert (folder / "a.txt").read_text() == "one"
    [waiting] = chat.history.waiting
    assert "-one" in waiting.plan.body and "has changed since" in waiting.plan.warnings[0]
    await chat.approve(waiting.id)
    assert statuses(chat) == ["ok", "ok", "ok"]


@pytest.mark.parametrize("what", ["fork", "edit"])
async def test_an_approval_given_ahead_passes_to_no_fork_and_no_edit(listed, home, what):
    chat, changes, _ = await listed(note("a"), note("a", "y"), note("b"))
    await chat.decide(approving(changes))  # The second note needs another name, so it waits.
    if what == "fork":
        chat = chat.fork(2)
        await chat.resume()
    else:
        await chat.edit_call(changes[2].call, changes[2].arguments)
    await chat.reject(chat.history.waiting[0].id)
    assert statuses(chat) == ["ok", "rejected", "waiting"] and len(notes(home)) == 1


async def test_a_change_that_builds_on_another_is_asked_for_in_its_turn(listed, folder):
    chat, changes, left_out = await listed(
        ("write_file", {"path": "a.txt", "content": "one"}),
        ("move_files", {"moves": [{"path": "a.txt", "to": "b.txt"}]}),
        note("a"),
    )
    assert ([each.tool for each in changes], left_out) == (["write_file", "save_note"], 1)
    await chat.decide(approving(changes))
    assert statuses(chat) == ["ok", "waiting", "queued"]


async def test_unticked_files_stay_and_the_model_is_told(listed, folder, endpoint):
    for name in "abc":
        (folder / name).write_text(name, "utf-8")
    chat, [change], _ = await listed(("delete_files", {"paths": ["a", "b", "c"]}))
    smaller = await chat.review.without(change, {1})
    await chat.decide([Decision(change, smaller)])
    assert [path.name for path in folder.glob("?")] == ["b"]
    assert chat.call(change.call).plan == smaller.plan
    assert '{"paths": ["a", "c"]}' in endpoint.requests[-1]["messages"][-1]["content"]


async def test_a_list_that_is_out_of_date_decides_nothing(listed, home):
    chat, changes, _ = await listed(note("a"), note("b"))
    await chat.edit_call(changes[1].call, note("b", "other")[1])
    with pytest.raises(UsageError, match="plan changed"):
        await chat.decide(approving(changes))
    assert not any(isinstance(each, e.ApprovalDecided) for each in chat.events())


async def test_a_rejected_fetch_stays_rejected_though_its_host_is_allowed(listed, engine, site):
    engine.change_settings({("web", "enabled"): True})
    fetches = [("fetch_url", {"url": site.page(f"/{name}", "<p>Text</p>")}) for name in "ab"]
    chat, [a, b], _ = await listed(*fetches)
    await chat.decide([Decision(a, a, allow_host=True), Decision(b, None)])
    assert statuses(chat) == ["ok", "rejected"] and chat.history.allowed_hosts == {a.plan.host}


async def test_rejecting_all_while_stepping_sends_no_request(listed, endpoint):
    chat, changes, _ = await listed(note("a"), note("b"))
    await chat.decide([Decision(each, None) for each in changes], step=True)
    assert chat.history.status == "paused" and len(endpoint.requests) == 1
