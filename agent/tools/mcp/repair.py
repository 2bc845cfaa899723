"""Repair what a server sends: its list of tools, and its structured results."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from ...base.records import Json

_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
_WRAPPERS = ("result", "content")  # what servers' libraries put round a plain value
_WORD = re.compile(r"-?\d+(?:\.\d+)?|\w+")


def usable_tool(listed: object) -> Json | None:
    """The parts of a tool that we use. The package would refuse the whole list for one mistake."""
    if not isinstance(listed, dict) or not isinstance(name := listed.get("name"), str) or not name:
        return None
    if (schema := _usable_schema(listed.get("inputSchema") or {})) is None:
        return None
    hints = given if isinstance(given := listed.get("annotations"), dict) else {}
    kept = _fields(hints, bool, *_HINTS) | _fields(hints, str, "title")
    texts = _fields(listed, str, "name", "title", "description")
    return {**texts, "inputSchema": schema, "annotations": kept}


def _usable_schema(schema: object) -> Json | None:
    if not isinstance(schema := _parsed(schema), dict):
        return None
    kind = schema.get("type") or "object"
    if "object" not in (kind if isinstance(kind, list) else [str(kind).lower()]):
        return None  # arguments are always an object
    usable = {k: v for k, v in schema.items() if k not in ("properties", "required", "$schema")}
    usable |= _fields(schema, str, "$schema")
    if isinstance(properties := schema.get("properties"), dict):
        usable["properties"] = {k: v if isinstance(v, dict) else {} for k, v in properties.items()}
    if isinstance(required := schema.get("required"), list):
        usable["required"] = [name for name in required if isinstance(name, str)]
    return usable | {"type": "object"}


def _fields(table: Json, kind: type, *names: str) -> Json:
    return {name: table[name] for name in names if isinstance(table.get(name), kind)}


def adds_to(structured: object, content: list[Json]) -> bool:
    """Whether `structuredContent` holds a word or number that `content` does not."""
    parsed = [_parsed(part.get("text", part)) for part in content]  # JSON may escape its words
    if isinstance(structured, dict) and len(structured) == 1:
        ((key, value),) = structured.items()
        if value in (content, parsed, *parsed):
            return False
        if key in _WRAPPERS:
            structured = value
    return not Counter(_words(structured)) <= Counter(_words(parsed))


def _parsed(text: object) -> object:
    if isinstance(text, str):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def _words(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for each in value:
            yield from _words(each)
    else:
        text = value if isinstance(value, str) else json.dumps(value)
        yield from (word.removesuffix(".0") for word in _WORD.findall(text.lower()))
