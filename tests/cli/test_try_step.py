import pytest

from support.chats import configure
from support.endpoint import calls, refuses


def test_json_lists_each_reply_and_the_chat_stays_as_it_is(stepglass, endpoint, home):
    before = stepglass("ask", "6*7?", "--json").json
    (home.root / "agents").mkdir()
    (home.root / "agents" / "terse.toml").write_text('instructions = "Be terse."')
    endpoint.play("42", calls("calculate", expression="6*7"))
    ran = stepglass("try", before["chat"], 1, "--times", 2, "--agent", "terse", "--json")
    call = {"name": "calculate", "arguments": {"expression": "6*7"}}
    assert (ran.code, ran.json) == (0, [{"text": "42", "calls": []}, {"text": "", "calls": [call]}])
    assert endpoint.requests[-1]["messages"][0]["content"] == "Be terse."
    assert stepglass("show", before["chat"], "--json").json == before


def test_text_groups_the_replies_beside_the_original(stepglass, endpoint):
    chat = stepglass("ask", "Hi", "--json").json["chat"]
    endpoint.play("Yes.", "Yes.", "No.")
    assert stepglass("try", chat, 1, "--times", 3).out.decode().splitlines() == [
        "The original: Answered “Done.”",
        "  3 × Answered, in different words",
        "      2 × “Yes.”",
        "      1 × “No.”",
    ]


def test_a_guided_plan_gives_its_tools_as_calls(stepglass, endpoint, home):
    configure(home, '[model]\nprotocol = "guided"')
    chat = stepglass("ask", "Hi", "--json").json["chat"]
    endpoint.play('{"tools": ["calculate"]}')
    (reply,) = stepglass("try", chat, 1, "--json").json
    assert reply["calls"] == [{"name": "calculate", "arguments": None}]


def test_a_failed_try_is_listed_with_the_others_and_exits_with_1(stepglass, endpoint):
    chat = stepglass("ask", "Hi", "--json").json["chat"]
    endpoint.play("Yes.", refuses(400, "Not today."))
    ran = stepglass("try", chat, 1, "--times", 2, "--json")
    assert ran.code == 1 and ran.json[0]["text"] == "Yes." and "Not today." in ran.json[1]["error"]


@pytest.mark.parametrize(
    "words", [("--times", 0), ("--times", 101), ("--temperature", "nan"), ("--agent", "nobody")]
)
def test_wrong_usage_sends_nothing(stepglass, endpoint, words):
    chat = stepglass("ask", "Hi", "--json").json["chat"]
    assert (stepglass("try", chat, 1, *words).code, len(endpoint.bodies)) == (2, 1)
