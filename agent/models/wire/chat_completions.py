"""Chat Completions documents, streamed or whole, read into a draft."""

import re
from typing import Any

from ...base.records import Json
from ..compat.failures import RequestFailure, classify_error, holds_error
from .partial_reply import PartialCall, PartialReply, as_text

_OUT_OF_TOKENS = re.compile(r"length|max_(output_)?tokens|context_window")
_FILTERED = re.compile(r"content_filter|sensitive|safety|recitation|prohibited|blocklist")
_BROKEN = re.compile(r"error|abort|insufficient_system_resource|malformed")
_REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_text", "thinking")
_OPAQUE_KEYS = ("extra_content", "thought_signature", "reasoning_opaque", "encrypted_content")


def text_of(value: Any, depth: int = 0) -> str:
    """The text in a string, a part or a list of parts."""
    match value:
        case str():
            return value
        case list() if depth < 6:
            return "".join(text_of(each, depth + 1) for each in value)
        case dict() if depth < 6:
            keys = ("text", "thinking", "summary", "refusal", "content")
            return text_of(next(filter(None, map(value.get, keys)), ""), depth + 1)
    return ""


class ChatReader:
    def __init__(self, draft: PartialReply) -> None:
        self._draft = draft
        self._reasoning: dict[str, list[str]] = {}
        self._details: list[list[Json]] = []  # the fragments of each

    def read(self, document: Json) -> None:
        draft = self._draft
        match document:
            case {"choices": [dict(choice), *_]}:
                self._read_choice(choice)
            case {"message": dict(message), "done": done}:  # Ollama's own format
                self._read_message(message, whole=True)
                self._finish(document.get("done_reason") or ("stop" if done else None))
                draft.count(document)
            case {"usage": dict()} if draft.size:  # counts alone come after the end
                draft.finished = True
        match document:
            case {"x_groq": dict(extension)}:
                if holds_error(extension):
                    raise classify_error(extension, None, "server")
                draft.count(extension.get("usage"))
        draft.count(document.get("usage"))

    def close(self) -> None:
        fields = self._draft.fields
        if self._details:
            fields["reasoning_details"] = [_joined(fragments) for fragments in self._details]
        for key, parts in self._reasoning.items():
            if key == "reasoning_content" or (self._draft.calls and not self._details):
                fields[key] = "".join(parts)

    def _read_choice(self, choice: Json) -> None:
        draft = self._draft
        if holds_error(choice):
            raise classify_error(choice.get("error", choice), None, "server")
        delta, message = choice.get("delta"), choice.get("message")
        if isinstance(delta, dict):
            self._read_message(delta, whole=False)
        if isinstance(message, dict) and not (draft.size or draft.calls):  # else it is a recap
            self._read_message(message, whole=True)
            draft.finished = draft.finished or not delta
        elif not delta and not message:
            draft.write(text_of(choice.get("text")))
        draft.count(choice.get("usage"))
        self._finish(choice.get("finish_reason"))
        if _OUT_OF_TOKENS.search(str(choice.get("native_finish_reason")).lower()):
            draft.out_of_tokens = True

    def _finish(self, given: Any) -> None:
        if not given or (reason := str(given).lower()) == "null":
            return
        if _FILTERED.search(reason):
            raise RequestFailure("refused", f"finish_reason: {given}")
        if _BROKEN.search(reason):
            raise RequestFailure("server", f"finish_reason: {given}")
        self._draft.finished = True
        self._draft.out_of_tokens |= bool(_OUT_OF_TOKENS.search(reason))

    def _read_message(self, message: Json, whole: bool) -> None:
        draft = self._draft
        for key in ("reasoning_content", "reasoning"):
            if isinstance(message.get(key), str):
                self._reasoning.setdefault(key, []).append(message[key])
        details = _objects(message.get("reasoning_details"))
        for detail in details:
            if not whole and self._details and _continues(self._details[-1][-1], detail):
                self._details[-1].append(detail)
            else:
                self._details.append([detail])
        thoughts = [*map(message.get, _REASONING_KEYS), details]
        draft.reason(next(filter(None, map(text_of, filter(None, thoughts))), ""))
        content = message.get("content")
        for part in content if isinstance(content, list) else [content]:
            match part:
                case {"type": "thinking" | "reasoning"} | {"thought": True}:
                    draft.reason(text_of(part))
                case _ if part:
                    draft.write(text_of(part))
        if message.get("refusal"):
            draft.write(text_of(message["refusal"]))
        draft.fields |= {key: message[key] for key in _OPAQUE_KEYS if message.get(key)}
        entries = _objects(message.get("tool_calls"))
        if not entries and isinstance(message.get("function_call"), dict):
            entries = [{"function": message["function_call"]}]
        for entry in entries:
            self._read_call(entry, whole)

    def _read_call(self, entry: Json, whole: bool) -> None:
        function = entry["function"] if isinstance(entry.get("function"), dict) else entry
        arguments = as_text(function.get("arguments", function.get("parameters")))
        new = PartialCall(
            str(entry.get("id") or ""), entry.get("index"), text_of(function.get("name"))
        )
        call = (None if whole else self._continued(new, arguments)) or self._draft.open_call(new)
        call.id, call.name = call.id or new.id, call.name or new.name
        call.fields |= {key: entry[key] for key in _OPAQUE_KEYS if entry.get(key)}
        self._draft.add_arguments(call, arguments)

    def _continued(self, new: PartialCall, arguments: str) -> PartialCall | None:
        """The call that this piece belongs to. Neither index nor id can be trusted alone."""
        calls = self._draft.calls[::-1]
        placed = [call for call in calls if new.index in (None, call.index)]
        same_id = [call for call in placed if new.id and call.id == new.id]
        if not new.name:
            if new.id and not same_id and not arguments:
                return None  # its name is yet to come
            elsewhere = [call for call in calls if call.id == new.id or not new.id]
            return next(iter(same_id or placed or elsewhere), None)
        opens = arguments.lstrip().startswith("{")
        if not (call := next(iter(same_id or placed), None)):
            # Only a piece from the middle of the arguments can outweigh a new index.
            twins = (call for call in calls if (call.id, call.name) == (new.id, new.name))
            begun = (call for call in twins if call.pieces and not call.whole)
            return next(begun, None) if arguments and not opens else None
        if new.id and call.id and not same_id:
            return None
        if not call.name:
            return call
        if new.name != call.name:
            return None if call.whole or (not call.pieces and not same_id) else call
        if opens and call.whole and "".join(call.pieces) not in (arguments, "{}"):
            return None
        return call


def _objects(value: Any) -> list[Json]:
    listed = value if isinstance(value, list) else [value]
    return [each for each in listed if isinstance(each, dict)]


def _continues(last: Json, detail: Json) -> bool:
    alike = all(last.get(key) == detail.get(key) for key in ("type", "index"))
    return alike and "data" not in detail and not last.get("signature")


def _joined(fragments: list[Json]) -> Json:
    """A streamed detail as it would have come whole: its signature is for the whole text."""
    joined = fragments[0] | {
        key: value for each in fragments for key, value in each.items() if value
    }
    for key in ("text", "summary"):
        if isinstance(joined.get(key), str):
            joined[key] = "".join(text_of(each.get(key)) for each in fragments)
    return joined
