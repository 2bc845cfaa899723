import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from stepglass.base.errors import UsageError
from stepglass.base.language import set_language
from stepglass.config.agent import Agent
from stepglass.config.agent_files import AgentFiles
from support.chats import write_agent


def test_a_file_loads_with_a_bom_and_crlf(home):
    write_agent(home, "旅行", '\ufeffinstructions = """\r\n你好\r\nHi"""\r\ntemperature = 1\r\n')
    assert AgentFiles(home).load("旅行") == Agent("旅行", "你好\nHi", temperature=1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("instruction = 'x'", "no key “instruction”"),
        ("tools = 'calculate'", "tools"),
        ("temperature = nan", "temperature"),
        ("keep_turns = 0", "keep_turns"),
        ("max_steps = true", "max_steps"),
        ("\ninstructions = 'x", "string|Expected"),
        ("[descriptions]\nmax_steps = 3", "must stand above"),
        pytest.param("#" * 600_000, "500 kB", id="large"),
    ],
)
def test_a_mistake_is_reported_with_its_file(home, text, cause):
    path = write_agent(home, "a", text)
    with pytest.raises(UsageError, match=cause) as raised:
        AgentFiles(home).load("a")
    assert str(path) in str(raised.value)


@pytest.mark.parametrize("name", ["../settings", "a/b", "", "nul", "x" * 300, "a\0"])
def test_a_name_cannot_leave_the_folder(home, name):
    with pytest.raises(UsageError, match="There is no agent"):
        AgentFiles(home).load(name)
    with pytest.raises(UsageError, match="file's name"):
        AgentFiles(home).save(Agent(name))


def test_saving_keeps_comments_and_puts_new_keys_above_the_descriptions(home):
    path = write_agent(home, "a", "# mine\nmax_steps = 3\n[descriptions]\ncalculate = 'Sums.'\n")
    files = AgentFiles(home)
    changed = replace(files.load("a"), max_steps=None, tools=(), instructions="One\nTwo")
    files.save(changed)
    assert files.load("a") == changed and "# mine" in path.read_text()


@given(st.text("ab中\"'\\\n\t #", max_size=8))
def test_any_instructions_are_saved_as_they_are(home, text):
    agent = Agent("a", text, descriptions={"server__a.b": text})
    AgentFiles(home).save(agent)
    assert AgentFiles(home).load("a") == agent


def test_a_file_takes_the_place_of_an_example_until_it_is_deleted(home):
    files = AgentFiles(home)
    example = files.load("proofreader")
    files.save(replace(example, keep_turns=2))
    assert (files.load("proofreader").keep_turns, len(files.names())) == (2, 3)
    files.delete("proofreader")
    set_language("zh")
    assert files.load("proofreader") == example and "校对员" in files.names()
