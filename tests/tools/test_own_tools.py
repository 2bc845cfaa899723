"""The person's own tools in a chat: their exceptions, and those that replace a built-in tool."""

import json

import pytest

from stepglass.base.errors import StepglassError, UsageError
from stepglass.base.language import set_language
from stepglass.inspection.sections import _call_sections
from stepglass.tools.template import write_tool_template
from stepglass.tools.user import load_user_tools
from support.chats import asked, configure, notes, statuses, told
from support.endpoint import calls

KEY = "sk-own-0123456789abcdef"


def define(home, name, kind="read", body='return "mine: " + text'):
    home.tools.mkdir(exist_ok=True)
    (home.tools / f"{name}.py").write_text(
        f"from stepglass import tool\n@tool(kind={kind!r})\ndef {name}(text: str):\n"
        f'    """My own way."""\n    {body}\n',
        "utf-8",
    )


@pytest.mark.parametrize("kind", ["read", "write"])
async def test_a_traceback_is_for_the_person_only(home, engine_with, endpoint, monkeypatch, kind):
    monkeypatch.setenv("LLM_API_KEY", KEY)
    define(home, "look_up", kind, f'return {{"{KEY}": 1}}[text]')
    endpoint.play(calls("look_up", text="x"))
    chat = await asked(engine_with())
    for call in chat.history.waiting:
        await chat.approve(call.id)
    (call,) = chat.history.calls.values()
    shown = _call_sections(call)[-1].text
    assert shown.splitlines()[1].endswith('look_up.py", line 5, in look_up')
    assert '{"[key hidden]": 1}[text]' in shown and KEY not in shown
    assert "KeyError: 'x'" in told(endpoint) and b"look_up.py" not in endpoint.bodies[-1]


@pytest.mark.parametrize(
    ("name", "kind", "status"),
    [
        ("get_weather", "network", "waiting"),  # the built-in tool runs unasked
        ("calculate", "write", "waiting"),
        ("delegate", "read", "ok"),  # and starts no sub-agent
        ("fetch_url", "network", "waiting"),  # though the web is switched off
    ],
)
async def test_a_replacement_keeps_its_own_kind(home, engine, endpoint, name, kind, status):
    define(home, name, kind)
    endpoint.play(calls(name, text="x"))
    chat = await asked(engine)
    assert (statuses(chat), engine.toolbox.problems()) == ([status], [])
    for call in chat.history.waiting:
        await chat.approve(call.id)
    assert told(endpoint) == "mine: x"


async def test_a_plan_or_an_undo_never_passes_to_a_replacement(home, engine, endpoint):
    endpoint.play(
        calls("save_note", title="A", content="a"), calls("save_note", title="B", content="b")
    )
    chat = await asked(engine)
    await chat.approve(first := chat.history.waiting[0].id)
    define(home, "save_note", "write")
    await engine.toolbox.reload()
    await chat.approve(chat.history.waiting[0].id)
    assert "has been replaced" in told(endpoint)
    with pytest.raises(StepglassError, match="has been replaced"):
        await chat.undo(first)
    assert len(notes(home)) == 1


async def test_the_guided_protocol_treats_a_replacement_as_the_persons_own(home, engine, endpoint):
    configure(home, '[model]\nprotocol = "guided"')
    define(home, "send_email", "write")
    define(home, "search_memory")
    endpoint.play(json.dumps({"tools": ["send_email"]}), '{"text": "hi"}', "Fine.")
    chat = await asked(engine, "Tell my boss hi")  # with no address, the built-in tool is skipped
    await chat.approve(chat.history.waiting[0].id)
    planning = json.dumps(endpoint.requests[0]["messages"])
    assert "send_email(text): My own way." in planning and "search_memory(text)" in planning
    assert "kim@example.com" not in planning
    assert "mine: hi" in told(endpoint) and b"draft emails" not in endpoint.bodies[-1]
    assert chat.history.answer.endswith("The tool ran, as you approved.")


async def test_the_json_protocol_shows_no_example_of_a_replaced_tool(home, engine, endpoint):
    configure(home, '[model]\nprotocol = "json"')
    await asked(engine)
    define(home, "send_email", "write")
    await engine.toolbox.reload()
    await asked(engine)
    assert [b"jo@example.org" in endpoint.bodies[at] for at in (0, -1)] == [True, False]


@pytest.mark.parametrize("language", ["en", "zh"])
async def test_the_template_is_a_tool_that_works(home, context, language):
    set_language(language)
    write_tool_template(home, "tally", ())
    (tool,), failures = load_user_tools(home)
    assert (tool.name, failures) == ("tally", [])
    assert all(each["description"] for each in tool.spec.parameters["properties"].values())
    assert (await tool.run({"text": "a bb cc", "min_letters": 2}, context)).text == "2"


@pytest.mark.parametrize("name", ["", "../x", "a b", "a__b", "class", "len", "calculate", "kept"])
def test_the_template_refuses_a_bad_name_and_overwrites_nothing(home, name):
    define(home, "kept")
    with pytest.raises(UsageError):
        write_tool_template(home, name, ["calculate"])
    assert ["My own way" in each.read_text() for each in home.tools.iterdir()] == [True]


async def test_a_replaced_clock_is_not_forced_into_a_guided_plan(home, engine, endpoint):
    configure(home, '[model]\nprotocol = "guided"')
    await asked(engine, "What time is it?")
    define(home, "get_current_time")
    await engine.toolbox.reload()
    await asked(engine, "What time is it?")
    plans = [body for body in endpoint.bodies if b"maxItems" in body]
    assert [b"minItems" in body for body in plans] == [True, False]
