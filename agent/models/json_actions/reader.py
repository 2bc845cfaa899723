"""Read a reply in the JSON action protocol: first as it streams, then whole."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Any, Literal

from msgspec.structs import replace

from ...base.records import Json
from ...base.text import storable
from ..messages import RawCall, Reply
from ..repair.lenient_json import Unreadable, objects, parse

FINISH = "finish"
MAX_OBJECTS = 20  # that are tried as the action, so that reading stays linear
MAX_HELD = 80  # characters that wait until we know whether they open an action
LONGEST_HEADER = 400  # an answer that has not begun by then is not streamed

_QUOTE = "[\"'“”‘’]?"
_FIRST_KEYS = ("action", "action_input", "thought")
_OPENINGS = [f"{fence}{{{key}:" for fence in ("", "```", "```json") for key in _FIRST_KEYS]
_SQUEEZE = str.maketrans("｛：", "{:", " \t\r\n\"'“”‘’")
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
_WHOLE = re.compile(
    r'(?:[^"\\]+|\\["\\/bfnrt]|\\u(?![dD][89abAB])[0-9a-fA-F]{4}'
    r"|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[0-9a-fA-F]{4})*"
)
_LONGEST_ESCAPE = len(r"\ud83d\ude00")
_DECODER = json.JSONDecoder(strict=False)  # models put real line breaks in strings


class ActionReader:
    """Reads one reply. `feed` gives what a person should see, and `finish` what it all meant."""

    def __init__(self) -> None:
        self._state: Literal["prose", "header", "answer", "silent"] = "prose"
        self._held = ""

    def feed(self, text: str) -> str:
        """Prose comes back as it is, an answer decoded, and a call not at all."""
        if self._state == "silent":
            return ""
        self._held += text
        shown = self._prose() if self._state == "prose" else ""
        if self._state == "header":
            self._header()
        return shown + (self._answer() if self._state == "answer" else "")

    def finish(self, reply: Reply) -> Reply:
        read_to = 0
        for start in _starts(reply.text):
            if start < read_to:  # inside an object that was no action
                continue
            text = reply.text[start:]
            before = _FENCE.sub("", reply.text[:start].rstrip("[ \t\r\n")).strip()
            found, length = _read_object(text)
            if found and isinstance(found.get("action"), str):
                # Prose may quote any JSON, so there only both of our keys make an action.
                if "action_input" in found or not before:
                    return _read_action(reply, found, text[:length], before)
            elif "action_input" in found if found else _is_attempt(text, before):
                return _broken(reply, text, before)
            read_to = start + length
        return reply

    def _prose(self) -> str:
        text, end = self._held, len(self._held)
        for mark in _MAY_OPEN.finditer(text):
            ahead = text[mark.start() : mark.start() + MAX_HELD]
            squeezed = ahead.translate(_SQUEEZE).lower()
            if squeezed.startswith(tuple(_OPENINGS)):
                self._state = "header"
            elif len(ahead) == MAX_HELD or not any(o.startswith(squeezed) for o in _OPENINGS):
                continue
            end = mark.start()
            break
        self._held = text[end:]
        return text[:end]

    def _header(self) -> None:
        if start := _ANSWER_START.search(self._held, 0, LONGEST_HEADER):
            self._state, self._held = "answer", self._held[start.end() :]
        elif len(self._held) >= LONGEST_HEADER:
            self._state = "silent"

    def _answer(self) -> str:
        whole = _WHOLE.match(self._held)
        assert whole  # the pattern matches the empty string
        self._held = self._held[whole.end() :]
        if self._held.startswith('"') or len(self._held) >= _LONGEST_ESCAPE:
            self._state = "silent"
        return storable(_DECODER.decode(f'"{whole[0]}"'))


def _starts(text: str) -> list[int]:
    """Where an action may begin: at the first brace, or at one before a key of ours."""
    marked = [match.start() for match in islice(_OBJECT.finditer(text), MAX_OBJECTS)]
    return sorted({*marked, text.find("{")} - {-1})


def _read_object(text: str) -> tuple[Json | None, int]:
    """The object that `text` begins with, and its length."""
    with suppress(ValueError, RecursionError):
        return _DECODER.raw_decode(text)
    if _OBJECT.match(text):
        with suppress(Unreadable, StopIteration):
            return next(objects(text))
    return None, 0


def _is_attempt(text: str, before: str) -> bool:
    return bool(_OBJECT.match(text)) and (not before or "action_input" in text)


def _read_action(reply: Reply, action: Json, source: str, before: str) -> Reply:
    name = storable(action["action"]).strip()
    beside = {key: value for key, value in action.items() if key not in ("action", "thought")}
    action_input = action.get("action_input", beside)
    if name.lower() in (FINISH, "final answer", "final_answer"):
        answer = _answer_text(action_input).strip() or before
        return replace(reply, text=answer, problem="" if answer else "empty")
    call = RawCall(name, storable(_as_written(action_input, source)))
    return replace(reply, text=before, calls=(call,), problem="")


def _as_written(action_input: Any, source: str) -> str:
    """The model's own text, where it can be cut out: the inspector shows it, and 1.10 stays so."""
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


def _broken(reply: Reply, text: str, before: str) -> Reply:
    """An answer that ran out of tokens is kept as far as it got. A call is never completed."""
    name = _NAME.search(text) if reply.cut_off else None
    if name and name[1] != FINISH:
        return replace(reply, text=before, calls=(RawCall(name[1], text, cut_off=True),))
    if name and (answer := ActionReader().feed(text)):
        return replace(reply, text=answer)
    return replace(reply, problem="unreadable")
