"""Convert between JSON values and text, for every wire format."""

import json
from typing import Any

import msgspec

from ...base.text import storable


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        # Through msgspec again, since the standard library writes NaN, which is not JSON.
        return msgspec.json.encode(json.loads(storable(json.dumps(value, ensure_ascii=False))))


def as_text(arguments: object) -> str:
    """Arguments should come as text, but some servers send the object."""
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return encode(arguments).decode()


def text_of(value: Any, depth: int = 0) -> str:
    """Return the text in a string, a content part or a list of parts."""
    match value:
        case str():
            return value
        case list() if depth < 6:
            return "".join(text_of(each, depth + 1) for each in value)
        case dict() if depth < 6:
            keys = ("text", "thinking", "summary", "refusal", "content")
            return text_of(next(filter(None, map(value.get, keys)), ""), depth + 1)
    return ""
