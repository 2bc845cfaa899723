"""The Chat Completions format: write a request, and read a streamed or whole reply."""

import re
from typing import Any

from ...base.records import Json
from ...config.settings import Profile
from ..compat.dialect import Dialect
from ..compat.failures import RequestFailure, classify_error, reports_error
from ..messages import Message
from .json_text import as_text, encode, text_of
from .partial_reply import PartialCall, PartialReply
from .strict_history import wire_name
from .wire_format import DocumentReader, WireFormat, data_url, provider_fields, result_text

_OUT_OF_TOKENS = re.compile(r"length|max_(output_)?tokens|context_window")
_FILTERED = re.compile(r"content_filter|sensitive|safety|recitation|prohibited|blocklist")
_SERVER_FAILED = re.compile(r"error|abort|insufficient_system_resource|malformed")
# The value that Gemini documents for a call that it did not make itself.
_PLACEHOLDER_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_text", "thinking")
# Where several are given, the later one sets the order.
_SOURCE_LISTS = ("annotations", "web_search", "search_results", "citations")
_OPAQUE_KEYS = ("extra_content", "thought_signature", "reasoning_opaque", "encrypted_content")


class ChatCompletions(WireFormat):
    label = "Chat Completions"
    path = "chat/completions"
    history_key = "messages"

    def parameters(
        self, profile: Profile, dialect: Dialect, max_tokens: int | None, schema: Json | None
    ) -> Json:
        renamed = "max_completion_tokens" in dialect.quirks
        streaming = "stream" not in dialect.refused
        body: Json = {
            "max_completion_tokens" if renamed else "max_tokens": max_tokens,
            "stream_options": {"include_usage": True} if streaming else None,
            "reasoning_effort": profile.reasoning_effort,
        }
        if schema:
            named = {"name": "action", "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        return body

    def tool(self, function: Json) -> Json:
        return {"type": "function", "function": function}

    def tool_choice(self, name: str) -> Json:
        return {"type": "function", "function": {"name": name}}

    def items(self, message: Message, origin: str, dialect: Dialect) -> list[Json]:
        if message.role == "tool" and message.call:
            return [
                {"role": "tool", "tool_call_id": message.call.id, "content": result_text(message)}
            ]
        item: Json = {"role": message.role, "content": message.text}
        if message.role != "assistant":
            if message.images:
                text = [{"type": "text", "text": message.text}] if message.text.strip() else []
                urls = [{"url": data_url(image)} for image in message.images]
                item["content"] = [
                    *text,
                    *({"type": "image_url", "image_url": url} for url in urls),
                ]
            return [item]
        item |= _with_our_ids(provider_fields(message.opaque, origin, dialect), message)
        if "needs_reasoning" in dialect.quirks and not item.get("reasoning_content"):
            item["reasoning_content"] = " "  # some servers treat "" as missing
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": wire_name(call.name),
                    "arguments": encode(call.arguments).decode(),
                },
                **provider_fields(call.opaque, origin, dialect),
            }
            for call in message.calls
        ]
        if calls:
            item |= {"content": message.text if message.text.strip() else "", "tool_calls": calls}
            if "needs_signature" in dialect.quirks:
                for call in calls:
                    call.setdefault("extra_content", _PLACEHOLDER_SIGNATURE)
        return [item]

    def reader(self, partial: PartialReply) -> DocumentReader:
        return ChatReader(partial)


class ChatReader(DocumentReader):
    def __init__(self, partial: PartialReply) -> None:
        super().__init__(partial)
        self._reasoning: dict[str, list[str]] = {}
        self._details: list[list[Json]] = []  # the fragments of each reasoning_details entry

    def recognises(self, document: Json) -> bool:
        match document:
            case {"choices": list()} | {"message": dict(), "done": _}:
                return True
        return False

    def is_trailer(self, document: Json) -> bool:
        has_usage = any(isinstance(document.get(key), dict) for key in ("usage", "x_groq"))
        return has_usage or any(key in document for key in _SOURCE_LISTS)

    def read(self, document: Json) -> None:
        partial = self._partial
        match document:
            case {"choices": [dict(choice), *_]}:
                self._read_choice(choice)
            case {"message": dict(message), "done": done}:  # Ollama's own format
                self._read_message(message, whole=True)
                self._read_finish_reason(document.get("done_reason") or ("stop" if done else None))
                partial.add_usage(document)
            case {"usage": dict()} if partial.size:  # usage alone marks the end
                partial.finished = True
        match document:
            case {"x_groq": dict(extension)}:
                if reports_error(extension):
                    raise classify_error(extension, None, "server")
                partial.add_usage(extension.get("usage"))
        partial.add_usage(document.get("usage"))
        self._read_sources(document)

    def _read_sources(self, holder: Json) -> None:
        for key in _SOURCE_LISTS:
            if key in holder:
                self._partial.extras.add_sources(holder[key], numbered=key != "annotations")

    def close(self) -> None:
        fields = self._partial.fields
        if self._details:
            fields["reasoning_details"] = [_join_detail(fragments) for fragments in self._details]
        for key, parts in self._reasoning.items():
            if key == "reasoning_content" or (self._partial.calls and not self._details):
                fields[key] = "".join(parts)

    def _read_choice(self, choice: Json) -> None:
        partial = self._partial
        if reports_error(choice):
            raise classify_error(choice.get("error", choice), None, "server")
        delta, message = choice.get("delta"), choice.get("message")
        if isinstance(delta, dict):
            self._read_message(delta, whole=False)
        if isinstance(message, dict) and not (partial.size or partial.calls):  # not a repeat
            self._read_message(message, whole=True)
            partial.finished = partial.finished or not delta
        elif not delta and not message:
            partial.add_text(text_of(choice.get("text")))
        partial.add_usage(choice.get("usage"))
        self._read_finish_reason(choice.get("finish_reason"))
        if _OUT_OF_TOKENS.search(str(choice.get("native_finish_reason")).lower()):
            partial.out_of_tokens = True

    def _read_finish_reason(self, given: Any) -> None:
        if not given or (reason := str(given).lower()) == "null":
            return
        if _FILTERED.search(reason):
            raise self._partial.filtered(f"finish_reason: {given}")
        if _SERVER_FAILED.search(reason):
            raise RequestFailure("server", f"finish_reason: {given}")
        self._partial.finished = True
        self._partial.out_of_tokens |= bool(_OUT_OF_TOKENS.search(reason))

    def _read_message(self, message: Json, whole: bool) -> None:
        partial = self._partial
        for key in ("reasoning_content", "reasoning"):
            if isinstance(message.get(key), str):
                self._reasoning.setdefault(key, []).append(message[key])
        details = _as_objects(message.get("reasoning_details"))
        for detail in details:
            if not whole and self._details and _continues_detail(self._details[-1][-1], detail):
                self._details[-1].append(detail)
            else:
                self._details.append([detail])
        thoughts = [*map(message.get, _REASONING_KEYS), details]
        partial.add_reasoning(next(filter(None, map(text_of, filter(None, thoughts))), ""))
        content = message.get("content")
        for part in content if isinstance(content, list) else [content]:
            match part:
                case {"type": "thinking" | "reasoning"} | {"thought": True}:
                    partial.add_reasoning(text_of(part))
                case {"type": "image_url" | "image" | "output_image"}:
                    partial.extras.add_image(part)
                case _ if part:
                    partial.add_text(text_of(part))
        if isinstance(images := message.get("images"), list):
            for image in images:
                partial.extras.add_image(image)
        self._read_sources(message)
        if message.get("refusal"):
            partial.add_text(text_of(message["refusal"]))
        partial.fields |= {key: message[key] for key in _OPAQUE_KEYS if message.get(key)}
        entries = _as_objects(message.get("tool_calls"))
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
        call = (None if whole else self._continued_call(new, arguments)) or self._partial.open_call(
            new
        )
        call.id, call.name = call.id or new.id, call.name or new.name
        call.fields |= {key: entry[key] for key in _OPAQUE_KEYS if entry.get(key)}
        self._partial.add_arguments(call, arguments)

    def _continued_call(self, new: PartialCall, arguments: str) -> PartialCall | None:
        """Return the call that this piece continues. Neither index nor id is reliable alone."""
        calls = self._partial.calls[::-1]
        same_index = [call for call in calls if new.index in (None, call.index)]
        same_id = [call for call in same_index if new.id and call.id == new.id]
        if not new.name:
            if new.id and not same_id and not arguments:
                return None  # its name is yet to come
            elsewhere = [call for call in calls if call.id == new.id or not new.id]
            named = next(iter(same_id or same_index or elsewhere), None)
            return self._open_instead(named) if named and arguments.strip() else named
        opens_object = arguments.lstrip().startswith("{")
        if not (call := next(iter(same_id or same_index), None)):
            # Only a piece from the middle of the arguments can outweigh a new index.
            same_call = (call for call in calls if (call.id, call.name) == (new.id, new.name))
            begun = (call for call in same_call if call.pieces and not call.complete)
            return next(begun, None) if arguments and not opens_object else None
        if new.id and call.id and not same_id:
            return None
        if not call.name:
            return call
        if new.name != call.name:
            return None if call.complete or (not call.pieces and not same_id) else call
        if opens_object and call.complete and "".join(call.pieces) not in (arguments, "{}"):
            return None
        return call

    def _open_instead(self, call: PartialCall) -> PartialCall:
        """A piece for a call that is already whole belongs to a later one that is still open."""
        latest = self._partial.calls[-1]
        return latest if latest is not call and call.complete and not latest.complete else call


def _with_our_ids(fields: Json, message: Message) -> Json:
    """Calls go back under our ids, so a signature that names its call must name our id too."""
    theirs = message.opaque.call_ids if message.opaque else ()
    pairs = reversed(list(zip(theirs, message.calls, strict=False)))  # a repeated id is the first's
    ours = {id: call.id for id, call in pairs if id}

    def renamed(value: Any, key: str = "") -> Any:
        match value:
            case dict():
                return {name: renamed(each, name) for name, each in value.items()}
            case list():
                return list(map(renamed, value))
            case str() if key.lower().endswith("id"):
                return ours.get(value, value)
        return value

    return {key: renamed(value) for key, value in fields.items()} if ours else fields


def _as_objects(value: Any) -> list[Json]:
    listed = value if isinstance(value, list) else [value]
    return [each for each in listed if isinstance(each, dict)]


def _continues_detail(last: Json, detail: Json) -> bool:
    alike = all(last.get(key) == detail.get(key) for key in ("type", "index"))
    return alike and "data" not in detail and not last.get("signature")


def _join_detail(fragments: list[Json]) -> Json:
    """Join the fragments of a reasoning detail, because its signature covers the whole text."""
    joined = fragments[0] | {
        key: value for each in fragments for key, value in each.items() if value
    }
    for key in ("text", "summary"):
        if isinstance(joined.get(key), str):
            joined[key] = "".join(text_of(each.get(key)) for each in fragments)
    return joined
