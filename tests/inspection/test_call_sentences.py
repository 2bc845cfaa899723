import pytest

from stepglass import resources
from stepglass.base.language import translating_into
from stepglass.inspection import call_sentence
from stepglass.tools.builtin.catalogue import BUILT_IN


@pytest.mark.parametrize(
    ("name", "arguments", "text"),
    [
        ("get_weather", {"city": "Hangzhou", "day": "today"}, "Weather in Hangzhou"),
        ("get_current_time", {"timezone": ""}, "Current time"),
        ("send_email", {"to": ["a@x", "b@x"], "subject": "Hi"}, "Email to a@x, b@x: “Hi”"),
        ("move_files", {"moves": [{"path": "a", "to": "b/a"}]}, "Move a → b/a"),
        (
            "move_files",
            {"moves": [{"to": x} for x in ("b/1", "c\\2", "b/3")]},
            "Move 3 files to b, c",
        ),
        ("move_files", {"moves": [{"to": "b/1"}, {"to": "2"}, 3]}, "Move 3 files"),
        ("get_weather", {"town": "Oslo"}, "Weather: town Oslo"),
        ("get_weather", None, "Weather"),
        ("shop__add_item", {"name": "{tea}", "count": 2}, "Shop · add item: name {tea}, count 2"),
        ("", {}, "?"),
    ],
)
def test_a_call_reads_as_a_sentence(name, arguments, text):
    assert call_sentence(name, arguments).text == text


def test_the_arguments_are_marked_in_either_language():
    with translating_into("zh"):
        parts = call_sentence("get_weather", {"city": "杭州"}).parts
    assert parts == (("杭州", True), ("的天气", False))


def test_a_long_or_hidden_argument_stays_one_short_visible_line():
    sentence = call_sentence("calculate", {"expression": "1\0\u202e\n" * 100_000})
    assert [strong for _, strong in sentence.parts] == [False, True]
    assert len(sentence.text) < 1000
    assert not {"\0", "\u202e", "\n"} & set(sentence.text)


def test_every_built_in_tool_has_an_icon_of_its_own_kind():
    icons = {call_sentence(tool.name, {}).icon for tool in BUILT_IN}
    assert "tool" not in icons
    assert all((resources.ROOT / "icons" / f"{icon}.svg").is_file() for icon in {*icons, "tool"})
