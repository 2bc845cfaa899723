import json

import pytest

from stepglass import Assistant
from stepglass.base.errors import UsageError
from stepglass.base.language import set_language
from stepglass.config.agent import Agent
from stepglass.context.builder import system_message
from stepglass.log.history import History
from stepglass.run.model_step import build_parts, build_request
from support.chats import asked, configure, statuses, write_agent
from support.endpoint import calls

TRAVEL = """
instructions = "You are a terse travel agent."
tools = ["get_weather", "calculate", "web_search"]
temperature = 0.7
[descriptions]
get_weather = "Use only for cities in China."
"""


async def with_agent(engine, text, *messages):
    write_agent(engine.home, "a", text)
    chat = engine.new_chat()
    await chat.use_agent("a")
    for message in messages:
        await chat.send(message)
    return chat


def texts(request):
    return [message["content"] for message in request["messages"]]


def offered(request):
    return {x["function"]["name"]: x["function"]["description"] for x in request.get("tools", [])}


async def next_prompt(chat):
    """The prompt for the latest message, as a built-in model would be given it."""
    events = chat.events()[: chat.history.main.goal.seq]
    run = await chat.run_for(history := History.of(events))
    parts = build_parts(run, history.main, model := await run.model())
    messages = (parts.system, *parts.chat_messages())
    return build_request(run, model, parts, messages, parts.tools).prompt


async def test_an_agent_sets_the_whole_prompt_the_tools_and_the_temperature(engine, endpoint, home):
    configure(home, '[model]\ninstructions = "Be chatty."')
    chat = await with_agent(engine, TRAVEL, "Hi")
    (request,) = endpoint.requests
    assert texts(request) == ["You are a terse travel agent.", "Hi"]
    assert list(offered(request)) == ["calculate", "get_weather"]  # the web is switched off
    assert offered(request)["get_weather"] == "Use only for cities in China."
    assert request["temperature"] == 0.7
    assert (await next_prompt(chat)).fixed == ()


async def test_an_empty_agent_changes_nothing(engine, endpoint):
    await asked(engine, "Hi")
    chat = await with_agent(engine, "", "Hi")
    assert endpoint.bodies[0] == endpoint.bodies[1]
    assert (await next_prompt(chat)).fixed == (system_message(),)


async def test_the_json_protocol_follows_an_agent(engine, endpoint, home):
    configure(home, '[model]\nprotocol = "json"')
    endpoint.otherwise = json.dumps({"action": "answer", "answer": "Hello"})
    await with_agent(engine, TRAVEL, "Hi")
    system = texts(endpoint.requests[0])[0]
    assert system.startswith("You are a terse travel agent.") and "only for cities in" in system
    assert "Stepglass" not in system and "save_note" not in system


async def test_a_tool_that_is_not_offered_does_not_run(engine, endpoint):
    endpoint.play(calls("calculate", expression="1+1"))
    chat = await with_agent(engine, 'tools = []\ninstructions = ""', "Hi")
    assert statuses(chat) == ["error"] and texts(endpoint.requests[0]) == ["Hi"]


async def test_a_chat_follows_its_file_and_each_step_keeps_its_values(engine_with, endpoint, home):
    chat = await with_agent(engine_with(), 'instructions = "One"', "Hi")
    path = write_agent(home, "a", 'instructions = "Two"')
    reopened = engine_with().chat(chat.id)
    await reopened.send("Again")
    path.unlink()
    await reopened.send("And again")
    assert [texts(each)[0] for each in endpoint.requests] == ["One", "Two", "Two"]
    assert [step.agent.instructions for step in reopened.history.steps] == ["One", "Two", "Two"]


@pytest.mark.parametrize(
    "text",
    ['tools = ["nope"]', 'tools = ["nope__x"]', 'descriptions.nope = ""', 'profile = "nope"'],
)
async def test_an_impossible_name_is_refused_before_anything_happens(engine, endpoint, home, text):
    with pytest.raises(UsageError, match="nope"):
        await with_agent(engine, text)
    assert engine.chats() == []
    endpoint.play(calls("save_note", title="a", content="b"))
    chat = await with_agent(engine, "", "Note it")
    write_agent(home, "a", text)
    with pytest.raises(UsageError, match="nope"):
        await chat.send("Again")
    assert (len(endpoint.requests), statuses(chat)) == (1, ["waiting"])


async def test_a_tool_of_a_server_that_is_down_is_no_mistake(engine, home):
    home.mcp.write_text('{"mcpServers": {"mine": {"command": "no-such-program"}}}')
    assert (await with_agent(engine, 'tools = ["mine__x"]', "Hi")).history.answer == "Done."


async def test_an_agent_chooses_the_profile_and_the_step_limit(engine, endpoint, home):
    configure(home, f'[profiles.big]\nurl = "{endpoint.url}"\nmodel = "large"')
    endpoint.play(*(calls("calculate", expression=f"{n}+1") for n in range(3)))
    chat = await with_agent(engine, 'profile = "big"\nmax_steps = 2', "Count")
    assert chat.history.status == "limit" and "agent's max_steps" in chat.history.error
    assert [each["model"] for each in endpoint.requests] == ["large", "large"]


async def test_keep_turns_sends_the_last_messages_with_what_followed(engine, endpoint):
    endpoint.play("A", calls("calculate", expression="6*7"), "B")
    chat = await with_agent(engine, "keep_turns = 2", "one", "two", "three")
    assert list(filter(None, texts(endpoint.requests[-1])[1:])) == ["two", "42", "B", "three"]
    await chat.use_agent(None)
    await chat.send("four")
    assert texts(endpoint.requests[-1])[1:3] == ["one", "A"]


async def test_no_summary_brings_back_what_keep_turns_hides_or_loses_it(engine, endpoint):
    def echo(request):
        return " ".join(word for word in ("apple", "pear") if word in str(request["messages"]))

    endpoint.otherwise = lambda request: f"Seen: {echo(request)}"
    chat = await asked(engine, "apple")
    await chat.summarise()
    await chat.use_agent(Agent(keep_turns=2))
    endpoint.play("Fine.")
    await chat.send("pear")
    await chat.send("plum")
    await chat.summarise()
    assert [echo(each) for each in endpoint.requests[2:]] == ["apple pear", "pear", "pear"]
    await chat.use_agent(None)
    await chat.send("fig")
    assert chat.history.answer == "Seen: apple pear"


async def test_a_fork_keeps_the_agent_or_takes_another(engine, endpoint):
    chat = await with_agent(engine, 'instructions = "One"', "Hi")
    await (await engine.fork(chat, 1)).resume()
    await (await engine.fork(chat, 1, agent=Agent(instructions="Two"))).resume()
    assert [texts(each)[0] for each in endpoint.requests] == ["One", "One", "Two"]
    assert chat.history.options.agent.instructions == "One"


async def test_a_program_uses_an_agent_and_reads_its_values(endpoint, home):
    write_agent(home, "a", "temperature = 0")
    async with Assistant() as assistant:
        chat = assistant.new_chat()
        await chat.use_agent("a")
        assert (await chat.send("Hi")).steps[0].agent == {"name": "a", "temperature": 0}
    assert endpoint.requests[0]["temperature"] == 0


@pytest.mark.parametrize("language", ["en", "zh"])
async def test_every_example_can_be_used(engine, endpoint, language):
    set_language(language)
    for name in engine.agents.names():
        await (chat := engine.new_chat()).use_agent(name)
        await chat.send("Hi")
    assert len({texts(each)[0] for each in endpoint.requests}) == 3


async def test_guided_instructions_replace_the_speakers_prompt_alone(engine, endpoint, home):
    configure(home, '[model]\nprotocol = "guided"')
    await asked(engine, "Hi")
    chat = await with_agent(engine, 'instructions = "Be a pirate."', "Hi")
    assert endpoint.bodies[2] == endpoint.bodies[0]
    assert texts(endpoint.requests[3]) == ["Be a pirate.", "Hi"]
    await chat.use_agent(Agent(instructions="Be a pirate.", tools=()))
    await chat.send("Again")
    prompt = await next_prompt(chat)
    assert (prompt.stage, prompt.fixed) == ("speak", ())


async def test_a_guided_description_replaces_the_line_and_the_examples(engine, endpoint, home):
    configure(home, '[model]\nprotocol = "guided"')
    first = await next_prompt(await with_agent(engine, TRAVEL, "Hi"))
    planning = "\n".join(texts(endpoint.requests[0]))
    assert planning.count("get_weather") == 1 and "only for cities in China" in planning
    assert "get_weather" in str(first.schema) and "48 / 4" in planning
    fixed = "\n".join(message.text for message in first.fixed)
    assert "China" not in fixed and planning.startswith(fixed)
    second = await next_prompt(await with_agent(engine, TRAVEL.replace("China", "Peru"), "Hi"))
    assert [each.text for each in second.fixed] == [each.text for each in first.fixed]
