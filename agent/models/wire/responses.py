"""The Responses format: write a request, and read a streamed or whole reply."""

from typing import Any

from ...base.records import Json
from ...config.settings import Profile
from ..compat.dialect import Dialect
from ..compat.failures import classify_error
from ..messages import Channel, Message
from .json_text import as_text, encode, text_of
from .partial_reply import PartialCall, PartialReply
from .strict_history import wire_name
from .wire_format import DocumentReader, WireFormat, data_url, provider_fields, result_text

_DELTAS: dict[str, Channel] = {
    "response.output_text.delta": "text",
    "response.refusal.delta": "text",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.reasoning_text.delta": "reasoning",
    "response.reasoning.delta": "reasoning",
}
_FINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed", "response.done")


class Responses(WireFormat):
    label = "Responses"
    path = "responses"
    history_key = "input"

    def parameters(
        self, profile: Profile, dialect: Dialect, max_tokens: int | None, schema: Json | None
    ) -> Json:
        body: Json = {"max_output_tokens": max_tokens, "store": False}
        if schema:
            named = {"name": "action", "schema": schema, "strict": False}
            body["text"] = {"format": {"type": "json_schema", **named}}
        body["include"] = ["reasoning.encrypted_content"]
        if profile.reasoning_effort:
            summary = {} if "reasoning.summary" in dialect.refused else {"summary": "auto"}
            body["reasoning"] = {"effort": profile.reasoning_effort, **summary}
        return body

    def tool(self, function: Json) -> Json:
        # Strict mode does not allow optional arguments.
        return {"type": "function", **function, "strict": False}

    def tool_choice(self, name: str) -> Json:
        return {"type": "function", "name": name}

    def items(self, message: Message, origin: str, dialect: Dialect) -> list[Json]:
        if message.role == "tool" and message.call:
            output = result_text(message)
            return [{"type": "function_call_output", "call_id": message.call.id, "output": output}]
        item: Json = {"role": message.role, "content": message.text}
        if message.role != "assistant":
            if message.images:
                text = (
                    [{"type": "input_text", "text": message.text}] if message.text.strip() else []
                )
                urls = map(data_url, message.images)
                images = [
                    {"type": "input_image", "image_url": url, "detail": "auto"} for url in urls
                ]
                item["content"] = text + images
            return [item]
        own = provider_fields(message.opaque, origin, dialect)
        if "phase" in own:
            item["phase"] = own["phase"]
        calls = [
            {
                "type": "function_call",
                "call_id": call.id,
                "name": wire_name(call.name),
                "arguments": encode(call.arguments).decode(),
            }
            for call in message.calls
        ]
        return [*own.get("reasoning", ()), *([item] if message.text.strip() else []), *calls]

    def reader(self, partial: PartialReply) -> DocumentReader:
        return ResponsesReader(partial)


class ResponsesReader(DocumentReader):
    """An item comes up to three times: in deltas, when it is done, and in the final response."""

    def __init__(self, partial: PartialReply) -> None:
        super().__init__(partial)
        self._calls: dict[str, PartialCall] = {}
        self._done_types: set[str] = set()  # item types that came in their own event
        self._last_part: dict[Channel, object] = {}
        self._streamed: set[Channel] = set()

    def recognises(self, document: Json) -> bool:
        match document:
            case {"type": str(kind)} if kind.startswith("response."):
                return True
        return isinstance(document.get("output"), list)

    def read(self, document: Json) -> None:
        place = str(document.get("output_index", document.get("item_id")))
        match document:
            case {"type": str(kind), "delta": str(delta)} if kind in _DELTAS:
                self._streamed.add(_DELTAS[kind])
                self._add_text(_DELTAS[kind], delta, (place, document.get("summary_index")))
            case {"type": "response.output_item.added", "item": {"type": "function_call"} as item}:
                self._read_call(item, place, done=False)
            case {"type": "response.function_call_arguments.delta", "delta": str(delta)}:
                if call := self._calls.get(place) or next(reversed(self._partial.calls), None):
                    self._partial.add_arguments(call, delta)
            case {"type": "response.output_text.annotation.added", "annotation": annotation}:
                self._partial.extras.add_sources([annotation])
            case {"type": "response.output_item.done", "item": dict(item)}:
                self._done_types.add(str(item.get("type")))
                self._read_item(item, place)
            case {"type": kind, "response": dict(response)} if kind in _FINAL_EVENTS:
                self._read_response({"status": kind.removeprefix("response.")} | response)
            case {"output": list()}:
                self._read_response(document)

    def _read_response(self, response: Json) -> None:
        status, why = response.get("status"), str(response.get("incomplete_details"))
        if response.get("error") or status in ("failed", "cancelled"):
            raise classify_error(response.get("error") or f"status: {status}", None, "server")
        if "content_filter" in why:
            raise self._partial.filtered("incomplete_details: content_filter")
        output = response.get("output")
        for place, item in enumerate(output if isinstance(output, list) else []):
            if isinstance(item, dict) and str(item.get("type")) not in self._done_types:
                self._read_item(item, str(place))
        self._partial.add_usage(response.get("usage"))
        self._partial.out_of_tokens = status == "incomplete"
        self._partial.finished = self.ended = status not in ("in_progress", "queued")

    def _read_item(self, item: Json, place: str) -> None:
        fields = self._partial.fields
        match item.get("type"):
            case "function_call":
                self._read_call(item, place, done=True)
            case "image_generation_call":
                self._partial.extras.add_image(item)
            case "message":
                for part in content if isinstance(content := item.get("content"), list) else []:
                    if isinstance(part, dict):
                        self._partial.extras.add_sources(part.get("annotations"))
                if "text" not in self._streamed:
                    self._add_text("text", text_of(item.get("content")), place)
                if item.get("phase"):
                    fields["phase"] = item["phase"]
            case "reasoning":
                parts: Any = item.get("summary") or item.get("content")
                if "reasoning" not in self._streamed and isinstance(parts, list):
                    for index, part in enumerate(parts):
                        self._add_text("reasoning", text_of(part), (place, index))
                # We send store=false, so the server cannot look up an id. Keep only the content.
                if encrypted := item.get("encrypted_content"):
                    summary = item.get("summary") or []
                    kept = {"type": "reasoning", "summary": summary, "encrypted_content": encrypted}
                    fields.setdefault("reasoning", []).append(kept)

    def _read_call(self, item: Json, place: str, done: bool) -> None:
        call_id = str(item.get("call_id") or item.get("id") or "")
        call = self._calls.get(place)
        if done and (not call or call.id != call_id):
            begun = (each for each in self._partial.calls if each.cut_off and each.id == call_id)
            call = next(begun, call if call and call.cut_off else None)
        if not call or not done:
            call = self._calls[place] = self._partial.open_call(PartialCall(call_id))
        call.name = call.name or text_of(item.get("name"))
        call.cut_off = not done or item.get("status") == "incomplete"
        if item.get("arguments"):
            self._partial.size -= sum(map(len, call.pieces))
            call.pieces.clear()
            self._partial.add_arguments(call, as_text(item["arguments"]))

    def _add_text(self, channel: Channel, text: str, part: object) -> None:
        if text:
            if self._last_part.setdefault(channel, part) != part:
                text, self._last_part[channel] = f"\n\n{text}", part
            (self._partial.add_text if channel == "text" else self._partial.add_reasoning)(text)
