from stepglass.inspection.compare import differing_excerpts, first_difference, side_by_side
from support.chats import asked
from support.endpoint import calls

RUN = calls("calculate", expression="1+1"), calls("calculate", expression="2*3"), "Six."


async def test_two_runs_that_said_and_did_the_same_do_not_differ(engine, endpoint):
    endpoint.play(*RUN, *RUN)
    one, other = await asked(engine), await asked(engine)
    assert first_difference(one.history, other.history) is None
    await other.send("And more.")
    assert first_difference(one.history, other.history) == 4


async def test_a_fork_first_differs_at_the_result_that_was_edited(engine, endpoint):
    endpoint.play(*RUN, "Seven.")
    chat = await asked(engine)
    fork = chat.fork(3, results={chat.history.steps[1].calls[0].id: "7"})
    await fork.resume()
    assert first_difference(chat.history, fork.history) == 2
    pairs = side_by_side(chat.history, fork.history, 2)
    assert [(a.text, b.text, b.title) for a, b in pairs if a != b] == [
        ("6", "7", "Result, as you wrote it")
    ]


def test_of_long_texts_the_place_where_they_part_is_shown():
    same = "x" * 1_000_000
    left, right = differing_excerpts(f"{same}rain{same}", f"{same}shine{same}")
    assert "rain" in left and "shine" in right
    assert len(left) < 3000
