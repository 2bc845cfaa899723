"""Turn any history into one that a strict endpoint accepts."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

from ..compat.dialect import Quirk
from ..messages import Message, ToolCall

_AFTER_RESULTS = Message("assistant", "(I have the tool results.)")
_CONTINUE = Message("user", "Continue.")
_NO_RESULT = "No result was recorded for this call."
_NO_IMAGE = "[An image was left out here, because the model could not take it. Tell the user.]"
_ALLOWED_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}")

_image_messages: WeakKeyDictionary[Message, Message] = WeakKeyDictionary()


def wire_name(name: str) -> str:
    """Return a tool name that providers allow. A hash keeps `a.b`, `a/b` and `a_b` distinct."""
    if _ALLOWED_NAME.fullmatch(name):
        return name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    start = "" if re.match(r"[a-zA-Z_]", plain) else "tool_"
    return f"{(start + plain)[:55]}_{digest}"


def valid_history(messages: Iterable[Message], quirks: frozenset[Quirk]) -> list[Message]:
    """Return a valid history. Unchanged messages keep their identity, and so their cached bytes."""
    if not quirks.isdisjoint(("no_images", "bad_image")):
        messages = map(_without_images, messages)
    elif "old_images" in quirks:
        listed = list(messages)
        latest = next((each for each in reversed(listed) if each.images), None)
        messages = (each if each is latest else _without_images(each) for each in listed)
    if "no_system" in quirks:
        messages = (replace(m, role="user") if m.role == "system" else m for m in messages)
    joining = not quirks.isdisjoint(("no_system", "alternate"))
    history: list[Message] = []
    for message in _pair_calls_with_results(messages):
        previous = history[-1].role if history else None
        if message.role == "user" and previous == "tool":
            history.append(_AFTER_RESULTS)
        elif joining and message.role == previous != "tool":
            first = history.pop()
            text = f"{first.text}\n\n{message.text}".strip()
            message = replace(message, text=text, images=first.images + message.images)
        history.append(message)
    if not history or history[-1].role not in ("user", "tool"):
        history.append(_CONTINUE)
    return history


def _pair_calls_with_results(messages: Iterable[Message]) -> Iterator[Message]:
    """Put exactly one result after each tool call, and drop empty messages."""
    calls: tuple[ToolCall, ...] = ()
    results: dict[str, Message] = {}
    for message in messages:
        if message.role == "tool":
            if message.call:
                results.setdefault(message.call.id, message)
        elif message.calls or message.images or (message.text and not message.text.isspace()):
            if calls:
                yield from _results(calls, results)
            calls, results = message.calls, {}
            yield message
    yield from _results(calls, results)


def _results(calls: tuple[ToolCall, ...], results: dict[str, Message]) -> list[Message]:
    found, images = [], []
    for call in calls:
        found.append(results.get(call.id) or Message("tool", _NO_RESULT, call=call, ok=False))
        if found[-1].images:
            images.append(_image_message(found[-1]))
    return found + images


def _image_message(result: Message) -> Message:
    """Put a tool result's images in a user message, because no other role may hold images."""
    if result not in _image_messages:
        name = result.call.name if result.call else ""
        text = f"These images are part of the result of {name}, not words of the user's."
        _image_messages[result] = Message("user", text, result.images)
    return _image_messages[result]


def _without_images(message: Message) -> Message:
    if not message.images:
        return message
    return replace(message, text=f"{message.text}\n\n{_NO_IMAGE}".strip(), images=())
