"""Repair forgives punctuation, and never changes a value or completes a call."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepglass.models.repair.arguments import MAX_CHARACTERS, read_arguments
from stepglass.models.repair.lenient_json import find_object

SCHEMA = {
    "properties": {
        "city": {"type": "string"},
        "days": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "hourly": {"type": "boolean"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "near": {"$ref": "#/$defs/Point"},
    },
    "required": ["city"],
    "$defs": {"Point": {"type": "object", "properties": {"x": {"type": "number"}}}},
}


@pytest.mark.parametrize(
    "raw",
    [
        '```json\n{"city": "杭州"}\n```',
        'Sure {as asked}, here: {"city": "杭州"} Anything else?',
        '{"city": "杭州", // where\n /* days: 3 */ }',
        "{city: '杭州',}",
        "{city: 杭州}",
        "｛“city”：“杭州”，｝",
        json.dumps(json.dumps({"city": "杭州"})),
        '[{"city": "杭州"}]',
        '{"name": "get_weather", "arguments": {"city": "杭州"}}',
        '{"city": "杭州"}{"city": "杭州"}',
        '{"city": "杭州", "hourly": null}',
        'city="杭州"',
        '"杭州"',
        "杭州",
    ],
)
def test_arguments_as_weak_models_write_them_are_read(raw):
    read = read_arguments(raw, SCHEMA)
    assert (read.values, read.problem, read.repaired) == ({"city": "杭州"}, "", True)


@pytest.mark.parametrize(
    ("key", "written", "value"),
    [
        ("days", '"3"', 3),
        ("days", '"３"', 3),
        ("days", "3.0", 3),
        ("days", '"1,000"', 1000),
        ("days", '"1,5"', "1,5"),
        ("days", '"10²"', "10²"),
        ("days", "3.5", 3.5),
        ("hourly", '"False"', False),
        ("hourly", "True", True),
        ("tags", '"a, b"', ["a, b"]),
        ("tags", '"[1.10, \\"b\\"]"', ["1.10", "b"]),
        ("tags", "【007，“他说“好”，就走了”】", ["007", "他说“好”，就走了"]),
        ("tags", "['it's {a}: // b']", ["it's {a}: // b"]),
        ("tags", '["\\d+\\.", "\\ud83d"]', ["\\d+\\.", "\ufffd"]),
        ("near", '{"x": "1.5"}', {"x": 1.5}),
    ],
)
def test_a_value_is_converted_only_where_there_is_no_doubt(key, written, value):
    read = read_arguments(f'{{"city": "3", "{key}": {written}}}', SCHEMA)
    assert repr(read.values) == repr({"city": "3", key: value})


@pytest.mark.parametrize(
    "raw",
    [
        '{"city": "Os',
        '{"near": {"city": "Oslo"}',
        '"Osl',
        '```json\n{"city": "Oslo"',
        '{"city": "say "hi" now"}',
        '{"city": "C:\\Users\\new"}',
        '{"city": "Oslo"}{"city": "Rome"}',
        '{"city": "Oslo", "city": "Rome"}',
        '{"city": "Oslo"}, "days": 3}',
        '{"city": "Oslo", "days": NaN}',
        '{"city": "Oslo", "days": 1e999}',
        '{"city": ' + "[" * 100_000,
        "x" * (MAX_CHARACTERS + 1),
    ],
    ids=lambda raw: raw[:40],
)
def test_ambiguous_arguments_are_refused_with_the_expected_form(raw):
    read = read_arguments(raw, SCHEMA)
    assert read.values is None
    assert '"city": string, "days": integer or null (optional)' in read.problem


@pytest.mark.parametrize("raw", ["", " ", "null", "{}"])
def test_nothing_means_no_arguments_unless_the_reply_was_cut_off(raw):
    read = read_arguments(raw, {"properties": {}})
    assert (read.values, read.problem, read.repaired) == ({}, "", False)
    assert read_arguments(raw, {"properties": {}}, cut_off=True).values is None


def test_undeclared_keys_are_dropped_unless_the_schema_is_open():
    raw = '{"city": "Oslo", "why": 1, "near": {"y": 2}}'
    assert read_arguments(raw, SCHEMA).dropped == ("why", "near.y")
    assert read_arguments(raw, SCHEMA | {"additionalProperties": True}).dropped == ("near.y",)
    assert read_arguments(raw, None).values == json.loads(raw)


def test_a_mistyped_key_is_named_beside_the_one_that_is_missing():
    problem = read_arguments('{"cty": "Oslo"}', SCHEMA).problem
    assert 'missing: "city". There is no argument "cty"' in problem


def test_a_part_of_a_broken_object_is_not_an_object():
    assert find_object('Use {x}: {"a": {"b": 1}} or {"c": 2}') == {"a": {"b": 1}}
    assert find_object('{"a": oops "x", "b": {"c": 1}}') is None


TEXTS = st.text("ab \n\"'“”‘’{}[]｛｝，：:,/\\*#`😀") | st.text()
VALUES = st.recursive(
    TEXTS | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(TEXTS, VALUES, min_size=1, max_size=3)
WRAPPINGS = st.sampled_from(["%s", "```json\n%s\n```", "Here it is: %s. Done.", "// call\n%s"])


@given(OBJECTS, WRAPPINGS, st.sampled_from([(",", ":"), ("，", "："), (", /* c */\n", " : ")]))
def test_repair_never_alters_a_value(values, wrapping, separators):
    raw = wrapping % json.dumps(values, ensure_ascii=False, separators=separators)
    assert read_arguments(raw, None).values == values


@given(OBJECTS, st.booleans())
def test_a_truncated_object_is_never_completed(values, escaped):
    whole = json.dumps(values, ensure_ascii=escaped)
    for end in range(1, len(whole)):
        assert read_arguments(whole[:end], SCHEMA).values is None
        assert find_object(whole[:end]) is None


@given(TEXTS | OBJECTS.map(repr))
def test_any_text_gives_plain_json_or_a_problem(raw):
    read = read_arguments(raw, SCHEMA)
    assert read.values is not None or read.problem
    assert json.dumps([read.values, read.problem], allow_nan=False, ensure_ascii=False).encode()
