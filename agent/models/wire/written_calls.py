"""Tell whether a reply's text is a tool call that the server did not parse. It is never run."""

import re
from collections.abc import Collection

from ..repair.lenient_json import find_object
from .think_tags import outside_code

_KNOWN_MARKUP = re.compile(
    r"<(\w+:)?(tool_calls?|function_calls?|tool_use)>\s*([{\[<]|[\w.-]+\s*[<({])"
    r"|<function=[\w.-]|<function_call\s+name="
    r"|<invoke name="
    r"|\[TOOL_(CALLS|REQUEST)\]|<[|｜]\s*(tool[_▁ ]call|DSML|python_tag)|to=functions\."
)
_CALL_FENCE = re.compile(
    r"(?ms)^[ \t]*```[ \t]*(?:tool|function)(?:[_-]?(?:code|calls?|use))?\b(.*?)(?:```|\Z)"
)
_ONLY_A_FENCE = re.compile(r"(?s)```\w*\s(.*?)```")
# An answer may well put a tool's name in one of these.
_HTML = r"(?:a|b|br|code|div|em|h\d|i|kbd|li|p|pre|span|strong|summary|td|th|tt|u)\b"
_TAG = rf"<(?!{_HTML})[\w:|｜▁-]{{1,40}}"
# Markup of any make, where NAME is an offered tool's name.
_AROUND_NAME = (
    rf"NAME\s{{0,8}}{_TAG}>[^<]{{0,200}}</",  # NAME<arg_key>city</arg_key>
    r"<NAME(?:>\s*[<{]|\s+\w+=|\s*/>)",  # <NAME><city>
    rf"{_TAG}(?:\s+\w+)?=[\"']?NAME",  # <call tool="NAME">
    rf"{_TAG}>\s{{0,8}}(?:\w{{1,12}}[:.])?NAME\s*(?:[({{]|</|<[|｜])",  # <tool>NAME</tool>
    rf"{_TAG}>[\s\[]{{0,8}}\{{\s*\"\w+\":\s*\"NAME\"",  # <action>{"name": "NAME"
    r"\[[A-Z_]{4,20}[\]:]\s*NAME\s*[({\[\]]",  # [CALL] NAME(
    r"default_api[.:]NAME",
    r"Action: *NAME\s+Action Input:",
)
_NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
_ARGUMENT_KEYS = {
    "arguments",
    "parameters",
    "args",
    "params",
    "input",
    "tool_input",
    "action_input",
}


def is_written_call(text: str, names: Collection[str]) -> bool:
    """`names` are those of the offered tools, as the model was told them."""
    if _KNOWN_MARKUP.search(text) and _KNOWN_MARKUP.search(outside_code(text)):
        return True
    if not (mentioned := [re.escape(name) for name in names if name in text]):
        return False
    name = rf"(?<![\w-])(?:{'|'.join(mentioned)})(?![\w-])"
    if any(re.search(name, fence[1]) for fence in _CALL_FENCE.finditer(text)):
        return True
    if re.search("|".join(_AROUND_NAME).replace("NAME", name), outside_code(text)):
        return True
    whole = text.strip()
    if re.fullmatch(rf"(?s)(?:\[|print\()?{name}\((?:\w+\s*=.*)?\)[\])]?", whole):
        return True
    if fenced := _ONLY_A_FENCE.fullmatch(whole):
        whole = fenced[1].strip()
    return whole.startswith(("{", "[{")) and _is_call_object(find_object(whole), names)


def _is_call_object(value: object, names: Collection[str]) -> bool:
    match value:
        case {"tool_calls": [inner, *_]} | {"tool_call": inner} | {"function": dict(inner)}:
            return _is_call_object(inner, names)
        case {"function_call": inner}:
            return _is_call_object(inner, names)
        case dict() if value.keys() & _ARGUMENT_KEYS:
            return any(value.get(key) == name for key in _NAME_KEYS for name in names)
    return False
