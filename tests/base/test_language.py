import ast
import json
import re
from string import Formatter

import pytest

from stepglass import resources
from stepglass.base.language import set_language, system_language, tr
from support.shared import REPOSITORY

SOURCES = {
    path: ast.parse(path.read_bytes())
    for folder in ("agent", "ui")
    for path in (REPOSITORY / folder).rglob("*.py")
}
ENTRIES = [
    entry
    for path in (resources.ROOT / "translations" / "zh").glob("*.json")
    for entry in json.loads(path.read_bytes()).items()
]
SHOWS_TEXT = re.compile(
    r"label|button|addAction|addTab|addMenu|Q(Label|PushButton|CheckBox|Action)"
    r"|set(Text|PlaceholderText|ToolTip|WindowTitle|AccessibleName)|\w*Error"
)


def calls():
    for path, tree in SOURCES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and node.args:
                name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
                yield f"{path.name}:{node.lineno}", name, node


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def test_every_string_has_one_translation_and_every_translation_a_use():
    used = {ast.literal_eval(node.args[0]) for _, name, node in calls() if name == "tr"}
    catalogue = dict(ENTRIES)
    assert sorted(used - catalogue.keys()) == []
    assert sorted(catalogue.keys() - used) == []
    assert [source for source, text in ENTRIES if catalogue[source] != text] == []


def test_both_languages_are_given_the_values_that_they_need():
    catalogue = dict(ENTRIES)
    for where, name, node in calls():
        if name == "tr" and node.keywords:
            source, given = node.args[0].value, {each.arg for each in node.keywords}
            assert placeholders(source) == placeholders(catalogue[source]) == given, where


def test_no_widget_or_expected_error_is_given_bare_english():
    plain_errors = ("ValueError", "TypeError", "LookupError", "AttributeError", "RuntimeError")
    bare = [
        where
        for where, name, node in calls()
        if SHOWS_TEXT.fullmatch(name)
        and name not in plain_errors
        and isinstance(text := getattr(node.args[0], "value", None), str)
        and re.search("[a-z]{3}", text.replace("Stepglass", ""))
    ]
    assert bare == []


@pytest.mark.parametrize(("asked", "language"), [("zh_CN:en", "zh"), ("de_DE", "en")])
def test_the_language_follows_the_system(monkeypatch, asked, language):
    monkeypatch.setenv("LANGUAGE", asked)
    set_language("")
    assert system_language() == language
    assert (tr("Cancel") == "Cancel") == (language == "en")
