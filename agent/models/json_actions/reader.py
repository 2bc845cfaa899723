"""Read a reply in the JSON action protocol: first as it streams, then whole."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Any, Literal

from msgspec.structs import replace

from ...base.nesting import nests_too_deeply
from ...base.records import Json
from ...base.text import storable
from ..messages import RawCall, Reply
from ..repair.lenient_json import Unreadable, objects, parse

FINISH = "finish"
MAX_OBJECTS = 20  # only this many are tried as the action, so that reading stays fast
MAX_BUFFERED_CHARS = 80  # text is held back until we know whether they open an action
MAX_HEADER_CHARS = 400  # an answer that has not begun by then is not streamed

_QUOTE = "[\"'“”‘’]?"
_FIRST_KEYS = ("action", "action_input", "thought")
_OPENINGS = [f"{fence}{{{key}:" for fence in ("", "```", "```json") for key in _FIRST_KEYS]
_NORMALISE = str.maketrans("｛：", "{:", " \t\r\n\"'“”‘’")
_MAY_OPEN = re.compile("[{｛`]")
_OBJECT = re.compile(rf"[{{｛]\s*{_QUOTE}(?:{'|'.join(_FIRST_KEYS)}){_QUOTE}\s*[:：]")
_NAME = re.compile(rf"\baction{_QUOTE}\s*[:：]\s*{_QUOTE}([\w.-]+)")
_INPUT_KEY = re.compile(rf"action_input{_QUOTE}\s*[:：]")
_FENCE = re.compile(r"```(?:json)?\Z", re.IGNORECASE)
_ANSWER_KEYS = ("answer", "final_answer", "response", "text", "message", "content", "result")
_ANSWER_START = re.compile(
    rf'"action"\s*:\s*"{FINISH}"\s*,\s*"action_input"\s*:\s*'
    rf'(?:\{{\s*"(?:{"|".join(_ANSWER_KEYS)})"\s*:\s*)?"'
)
# Whole characters of a JSON string. The first half of a surrogate pair waits for the second.
_COMPLETE_CHARS = re.compile(
    r'(?:[^"\\]+|\\["\\/bfnrt]|\\u(?![dD][89abAB])[0-9a-fA-F]{4}'
    r"|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[0-9a-fA-F]{4})*"
)
_MAX_ESCAPE_CHARS = len(r"\ud83d\ude00")
_DECODER = json.JSONDecoder(strict=False)  # models put real line breaks in strings


class ActionReader:
    """Reads one reply. `feed` returns the text to show, and `finish` the call or the answer."""

    def __init__(self) -> None:
        self._state: Literal["prose", "header", "answer", "silent"] = "prose"
        self._buffer = ""

    def feed(self, text: str) -> str:
        """Return prose unchanged, an answer decoded, and nothing for a tool call."""
        if self._state == "silent":
            return ""
        self._buffer += text
        shown = self._read_prose() if self._state == "prose" else ""
        if self._state == "header":
            self._read_header()
        return shown + (self._read_answer() if self._state == "answer" else "")

    def finish(self, reply: Reply) -> Reply:
        read_to = 0
        for start in _action_starts(reply.text):
            if start < read_to:  # inside an object that was no action
                continue
            text = reply.text[start:]
            before = _FENCE.sub("", reply.text[:start].rstrip("[ \t\r\n")).strip()
            found, length = _read_object(text)
            if found and isinstance(found.get("action"), str):
                # Prose may quote any JSON, so there only both of our keys make an action.
                if "action_input" in found or not before:
                    return _read_action(reply, found, text[:length], before)
            elif "action_input" in found if found else _looks_like_action(text, before):
                return _read_broken_action(reply, text, before)
            read_to = start + length
        return reply

    def _read_prose(self) -> str:
        text, end = self._buffer, len(self._buffer)
        for mark in _MAY_OPEN.finditer(text):
            ahead = text[mark.start() : mark.start() + MAX_BUFFERED_CHARS]
            normalised = ahead.translate(_NORMALISE).lower()
            if normalised.startswith(tuple(_OPENINGS)):
                self._state = "header"
            elif len(ahead) == MAX_BUFFERED_CHARS or not any(
                o.startswith(normalised) for o in _OPENINGS
            ):
                continue
            end = mark.start()
            break
        self._buffer = text[end:]
        return text[:end]

    def _read_header(self) -> None:
        if start := _ANSWER_START.search(self._buffer, 0, MAX_HEADER_CHARS):
            self._state, self._buffer = "answer", self._buffer[start.end() :]
        elif len(self._buffer) >= MAX_HEADER_CHARS:
            self._state = "silent"

    def _read_answer(self) -> str:
        whole = _COMPLETE_CHARS.match(self._buffer)
        assert whole  # the pattern matches the empty string
        self._buffer = self._buffer[whole.end() :]
        if self._buffer.startswith('"') or len(self._buffer) >= _MAX_ESCAPE_CHARS:
            self._state = "silent"
        return storable(_DECODER.decode(f'"{whole[0]}"'))


def _action_starts(text: str) -> list[int]:
    """Return where an action may begin: at the first brace, or at one before a protocol key."""
    marked = [match.start() for match in islice(_OBJECT.finditer(text), MAX_OBJECTS)]
    return sorted({*marked, text.find("{")} - {-1})


def _read_object(text: str) -> tuple[Json | None, int]:
    """Return the object that `text` begins with, and its length."""
    with suppress(ValueError, RecursionError):
        found, length = _DECODER.raw_decode(text)
        if not nests_too_deeply(found):
            return found, length
    if _OBJECT.match(text):
        with suppress(Unreadable, StopIteration):
            return next(objects(text))
    return None, 0


def _looks_like_action(text: str, before: str) -> bool:
    return bool(_OBJECT.match(text)) and (not before or "action_input" in text)


def _read_action(reply: Reply, action: Json, source: str, before: str) -> Reply:
    name = storable(action["action"]).strip()
    other_fields = {key: value for key, value in action.items() if key not in ("action", "thought")}
    action_input = action.get("action_input", other_fields)
    if name.lower() in (FINISH, "final answer", "final_answer"):
        answer = _answer_text(action_input).strip() or before
        return replace(reply, text=answer, problem="" if answer else "empty")
    call = RawCall(name, storable(_as_written(action_input, source)))
    return replace(reply, text=before, calls=(call,), problem="")


def _as_written(action_input: Any, source: str) -> str:
    """Return the arguments as the model wrote them if possible, so that 1.10 is not made 1.1."""
    if key := _INPUT_KEY.search(source):
        written = source[key.end() : -1].strip().rstrip(",，")
        with suppress(Unreadable):
            if parse(written) == action_input:
                return written
    return json.dumps(action_input, ensure_ascii=False)


def _answer_text(value: Any) -> str:
    match value:
        case str():
            return storable(value)
        case dict() if keys := [key for key in _ANSWER_KEYS if key in value]:
            return _answer_text(value[keys[0]])
        case dict() if len(value) == 1:
            return _answer_text(*value.values())
    return "" if value in (None, {}) else storable(json.dumps(value, ensure_ascii=False))


def _read_broken_action(reply: Reply, text: str, before: str) -> Reply:
    """An answer that ran out of tokens is kept as far as it got. A call is never completed."""
    name = _NAME.search(text) if reply.cut_off else None
    if name and name[1] != FINISH:
        return replace(reply, text=before, calls=(RawCall(name[1], text, cut_off=True),))
    if name and (answer := ActionReader().feed(text)):
        return replace(reply, text=answer)
    return replace(reply, problem="unreadable")
