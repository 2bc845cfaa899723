"""A sample of `benchmarks/crashes.py`, which tries every moment of several runs."""

import os

import pytest

from support.chats import configure
from support.commands import run_json
from support.crashes import PROCESSES, crash_and_resume, die_in_a_batch
from support.endpoint import calls
from support.smtp import MailServer


@pytest.mark.timeout(600)  # on Windows, each of its 34 processes imports everything anew
def test_a_killed_run_resumes_with_nothing_unapproved_and_nothing_twice(tmp_path, endpoint):
    with MailServer() as mail:
        unknown = [
            crash_and_resume(tmp_path / str(moment), endpoint, mail, seed=0, die_at=moment)
            for moment in [*range(2, 80, 5), "smtp"]
        ]
    assert unknown[-1] == 1 and 1 in unknown[:-1] and 0 in unknown


@pytest.mark.timeout(300)
def test_a_kill_among_changes_that_were_approved_together_repeats_none(tmp_path, endpoint):
    with MailServer() as mail:
        unknown = [
            crash_and_resume(tmp_path / str(moment), endpoint, mail, 0, moment, together=True)
            for moment in range(18, 31, 3)
        ]
    assert set(unknown) == {0, 1}


@pytest.fixture
def killed(home, endpoint, tmp_path):
    """Kill a batch of three files. Gives the names that are then left in their folder."""
    (folder := tmp_path / "work").mkdir()
    configure(home, f"[files]\nfolders = ['{folder}']")
    for name in "abc":
        (folder / name).write_text(name, "utf-8")

    def kill(tool, renames):
        moves = [{"path": name, "to": f"old/{name}"} for name in "abc"]
        arguments = {"moves": moves} if tool == "move_files" else {"paths": list("abc")}
        endpoint.play(calls(tool, **arguments))
        doomed = PROCESSES.Process(target=die_in_a_batch, args=(home.root, endpoint.url, renames))
        doomed.start()
        doomed.join()
        return lambda: "".join(sorted(path.read_text() for path in folder.glob("?")))

    return kill


@pytest.mark.parametrize(
    ("tool", "renames"), [("move_files", 0), ("move_files", 3), ("delete_files", 2)]
)
async def test_after_a_kill_in_a_batch_the_chat_says_how_far_it_got(killed, engine, tool, renames):
    left = killed(tool, renames)
    chat = engine.chat(engine.chats()[0].id)
    await chat.resume()
    [call] = chat.history.calls.values()
    assert call.needs_settling and f"{renames} of 3" in call.result and left() == "abc"[renames:]
    await chat.undo(call.id)
    assert left() == "abc" and not call.needs_settling and not call.took_effect


async def test_the_command_line_shows_and_undoes_a_killed_move(killed, engine):
    left = killed("move_files", 1)
    chat = engine.store.chats()[0].id
    [call] = run_json("show", chat)[1]["steps"][0]["calls"]
    assert call["status"] == "unknown" and left() == "bc"
    report = "a → old/a\nLeft as they were:\nb → old/b\nc → old/c"
    assert call["result"].endswith(report.replace("/", os.sep))
    assert run_json("undo", chat, call["id"]) == (0, {"result": "Files brought back: 1."})
    assert left() == "abc"
