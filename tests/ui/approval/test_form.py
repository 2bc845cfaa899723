import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtWidgets import QComboBox, QPlainTextEdit

from stepglass.base.errors import StepglassError
from stepglass.ui.approval.form import SchemaForm

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
WORDS = st.sampled_from(["type", "enum", "anyOf", "$ref", "default", "description"])
TYPES = st.sampled_from(["string", "integer", "number", "boolean", "array", "object"])
NAMES = st.sampled_from("abc")


def typed(schema, text, given=None):
    form = SchemaForm({"properties": {"a": schema}, "required": ["a"]}, given or {})
    form.findChild(QPlainTextEdit).setPlainText(text)
    return form.values()["a"]


@settings(max_examples=60)
@given(
    st.dictionaries(NAMES, JSON | st.dictionaries(WORDS, TYPES | JSON)),
    st.dictionaries(NAMES, JSON),
)
def test_an_untouched_form_gives_back_its_values_whatever_the_schema(qapp, properties, values):
    assert SchemaForm({"properties": properties}, values).values() == values


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        ({"type": "string"}, "12", "12"),
        ({"type": "string"}, "a\u00a0b\nc", "a\u00a0b\nc"),
        ({"type": "integer"}, " １２ ", 12),
        ({"type": ["number", "null"]}, "1.5", 1.5),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, "3", 3),
        ({"type": "array"}, '["x", 1]', ["x", 1]),
    ],
)
def test_what_is_typed_takes_the_schemas_type(qapp, schema, text, value):
    assert typed(schema, text) == value


@pytest.mark.parametrize(
    ("kind", "text", "said"),
    [
        ("integer", "1.5", "a must be a whole number"),
        ("number", "nan", "a must be a number"),
        ("array", "[1,", "a must be written as JSON"),
        ("integer", "", "a needs a value"),
    ],
)
def test_a_wrong_value_is_refused_by_name(qapp, kind, text, said):
    with pytest.raises(StepglassError, match=said):
        typed({"type": kind}, text)


def test_an_edit_keeps_windows_line_ends(qapp):
    assert typed({"type": "string"}, "x\nz", {"a": "x\r\ny"}) == "x\r\nz"


def test_a_choice_is_found_behind_a_reference(qapp):
    schema = {"properties": {"a": {"$ref": "#/$defs/U"}}, "$defs": {"U": {"enum": ["c", "f"]}}}
    form = SchemaForm(schema, {"a": "c"})
    form.findChild(QComboBox).setCurrentText("f")
    assert form.values() == {"a": "f"}


def test_a_value_too_long_to_edit_is_kept(qapp):
    form = SchemaForm({}, {"a": "x" * 1_000_000})
    assert form.findChild(QPlainTextEdit).isReadOnly() and form.values() == {"a": "x" * 1_000_000}
