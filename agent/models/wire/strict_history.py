"""Any history, made into one that a strict endpoint accepts."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

from ..compat.dialect import Quirk
from ..messages import Message, ToolCall

_BRIDGE = Message("assistant", "(I have the tool results.)")
_GO_ON = Message("user", "Continue.")
_NO_RESULT = "No result was recorded for this call."
_NO_IMAGE = "[An image was left out here, because the model could not take it. Tell the user.]"
_ALLOWED_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")

_shown: WeakKeyDictionary[Message, Message] = WeakKeyDictionary()


def wire_name(name: str) -> str:
    """A tool's name in the allowed alphabet. The digest keeps `a.b`, `a/b` and `a_b` apart."""
    if _ALLOWED_NAME.fullmatch(name):
        return name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return f"{re.sub(r'[^a-zA-Z0-9_-]', '_', name)[:55]}_{digest}"


def valid_history(messages: Iterable[Message], quirks: frozenset[Quirk]) -> list[Message]:
    """Messages that need no change come back as the same objects, so their bytes stay cached."""
    if not quirks.isdisjoint(("no_images", "bad_image")):
        messages = map(_without_images, messages)
    if "no_system" in quirks:
        messages = (replace(m, role="user") if m.role == "system" else m for m in messages)
    joining = not quirks.isdisjoint(("no_system", "alternate"))
    history: list[Message] = []
    for message in _paired(messages):
        previous = history[-1].role if history else None
        if message.role == "user" and previous == "tool":
            history.append(_BRIDGE)
        elif joining and message.role == previous != "tool":
            first = history.pop()
            text = f"{first.text}\n\n{message.text}".strip()
            message = replace(message, text=text, images=first.images + message.images)
        history.append(message)
    if not history or history[-1].role not in ("user", "tool"):
        history.append(_GO_ON)
    return history


def _paired(messages: Iterable[Message]) -> Iterator[Message]:
    """Each call is followed by one result, and nothing is empty."""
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
            images.append(_images_of(found[-1]))
    return found + images


def _images_of(result: Message) -> Message:
    """Only a user message may hold images."""
    if result not in _shown:
        name = result.call.name if result.call else ""
        text = f"These images are part of the result of {name}, not words of the user's."
        _shown[result] = Message("user", text, result.images)
    return _shown[result]


def _without_images(message: Message) -> Message:
    if not message.images:
        return message
    return replace(message, text=f"{message.text}\n\n{_NO_IMAGE}".strip(), images=())
