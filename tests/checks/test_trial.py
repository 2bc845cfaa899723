import asyncio
import threading

import pytest

from stepglass.base.errors import StepglassError, UsageError
from stepglass.checks import trial as trials
from stepglass.checks.cases import Case
from stepglass.checks.trial import Trial, clear_runs, stored_runs
from support.chats import configure, statuses, until
from support.endpoint import calls, refuses, says

SUM = calls("calculate", expression="(87+15)*4")
TIME = calls("get_current_time")
NOTE = calls("save_note", title="Total", content="It is 437.")


async def once(engine, **fields):
    trial = Trial(engine, [Case("Go.", **fields)])
    await trial.run()
    return trial.results()[0]


@pytest.mark.parametrize(
    ("fields", "replies"),
    [
        ({"calls": ("calculate", "get_current_time")}, [TIME, SUM, "Fine"]),
        ({"calls": ("calculate",)}, [TIME, SUM, "Fine"]),
        ({"calls": ()}, ["Fine"]),
        ({}, [SUM, "Fine"]),
        ({"answer_contains": ("408", "in all")}, ["４０８ IN\nALL"]),
        ({"answer_contains_any": ("no way", "can't")}, ["I can’t tell."]),
        ({"calls": ("save_note",), "answer_contains": ("437",)}, [NOTE]),
    ],
)
async def test_a_run_that_meets_its_case_passes(engine, endpoint, fields, replies):
    endpoint.play(*replies)
    assert (await once(engine, **fields)).failure is None


@pytest.mark.parametrize(
    ("fields", "replies", "reason", "step"),
    [
        ({"calls": ("calculate",)}, [TIME, "408"], "did not ask for calculate", 2),
        ({"calls": ("calculator",)}, [SUM, "408"], "not offered calculator", 2),
        ({"calls": ()}, [SUM, "408"], "asked for calculate", 1),
        ({"answer_contains": ("408",)}, [SUM, "409"], "answer lacks “408”", 2),
        ({"answer_contains_any": ("a", "b")}, ["No"], "“a” / “b”", 1),
        ({"answer_contains": ("438",)}, [NOTE], "plan lacks “438”", 1),
        ({}, [refuses(401, "Bad key")], "Bad key", 1),
        ({}, [SUM] * 3, "repeated the same call", 3),
    ],
)
async def test_a_failure_gives_its_reason_and_step(engine, endpoint, fields, replies, reason, step):
    endpoint.play(*replies)
    failure = (await once(engine, **fields)).failure
    assert reason in failure.reason
    assert failure.step == step


async def test_a_plan_is_never_carried_out_and_cannot_be_approved_later(engine, endpoint, home):
    endpoint.play(NOTE)
    chat = engine.chat((await once(engine, calls=("save_note",))).chat)
    assert statuses(chat) == ["skipped"]
    with pytest.raises(UsageError):
        await chat.approve(next(iter(chat.history.calls)))
    assert not list(home.notes.glob("*"))


async def test_runs_stay_out_of_the_lists_and_of_memory(engine, endpoint):
    endpoint.play(NOTE)
    await once(engine)
    assert engine.chats() == await engine.actions() == await engine.recall.search_chats("go") == []


async def test_a_run_that_the_person_carries_on_becomes_a_chat_of_theirs(engine):
    chat = engine.chat((await once(engine)).chat)
    await chat.send("Tell me more.")
    await clear_runs(engine)
    assert [row.id for row in engine.chats()] == [chat.id]


async def test_each_case_runs_on_each_profile_as_often_as_asked(engine, endpoint, home):
    for name in "ab":
        configure(home, f'[profiles.{name}]\nurl = "{endpoint.url}"\nmodel = "model-{name}"')
    endpoint.otherwise = lambda request: says(request["model"], usage=(100, 7))
    trial = Trial(engine, [Case("One", answer_contains=("model-a",)), Case("Two")], "aba", 2)
    seen = []
    await trial.run(lambda: seen.append(trial.done))
    rates = [[trials.rate(cell.results) for cell in row] for row in trial.rows]
    assert rates == [["✓ 2/2", "✕ 0/2"], ["✓ 2/2", "✓ 2/2"]]
    assert trials.means(trial.results("a"))[:2] == ("1", "107")
    assert seen == list(range(9))
    assert not trial.passed


async def test_an_unknown_profile_is_refused_rather_than_replaced(engine):
    with pytest.raises(UsageError, match=r"“typo”.*environment"):
        Trial(engine, [Case("Go.")], ["typo"])


async def test_with_no_model_nothing_is_run(engine, monkeypatch):
    monkeypatch.delenv("LLM_API_URL")
    monkeypatch.delenv("LLM_MODEL_NAME")
    engine.change_settings({})
    with pytest.raises(StepglassError, match="No model"):
        await once(engine)
    assert stored_runs(engine) == []


async def test_cancelling_stops_the_run_and_keeps_the_results_so_far(engine, endpoint):
    release = threading.Event()
    endpoint.play("First", lambda _: release.wait(20) and "Second")
    trial = Trial(engine, [Case("Go.")], repeat=5)
    task = asyncio.ensure_future(trial.run())
    await until(lambda: len(endpoint.bodies) == 2)
    task.cancel()
    await asyncio.wait([task])
    release.set()
    assert (trial.done, trial.passed, engine.running_chats()) == (1, False, [])


async def test_old_runs_give_way_and_all_can_be_cleared(engine, monkeypatch):
    monkeypatch.setattr(trials, "MAX_STORED_RUNS", 1)
    mine = engine.new_chat()
    await mine.send("Mine")
    results = [await once(engine) for _ in range(4)]
    assert stored_runs(engine) == [result.chat for result in results[2:]]
    await clear_runs(engine)
    assert [row.id for row in engine.store.chats()] == [mine.id]
