"""A prompt as the bytes of a request, in either wire format."""

import base64
import json
from weakref import WeakKeyDictionary

import msgspec

from ...base.records import Image, Json
from ...base.text import storable
from ...config.settings import Profile
from ..compat.dialect import Dialect
from ..messages import Message, Prompt, ProviderData, ToolSpec
from .strict_history import valid_history, wire_name

# The value that Gemini documents for a call that it did not make itself.
_STAND_IN_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_SIMPLE_DEPTH = 6  # a schema may refer to itself

_written: WeakKeyDictionary[Message, tuple[tuple[str, Dialect], bytes]] = WeakKeyDictionary()


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return storable(json.dumps(value, ensure_ascii=False, separators=(",", ":"))).encode()


def parameters(prompt: Prompt, profile: Profile, dialect: Dialect, schema: Json | None) -> Json:
    """All of the body but its messages. `schema` constrains the reply."""
    chat = dialect.api == "chat"
    tools = [offer(tool, dialect) for tool in prompt.tools]
    choice = _tool_choice(prompt, profile, chat) if tools else None
    if choice == "none" and "tool_choice" in dialect.refused:
        tools = []  # the only other way to say so
    most = min(filter(None, [prompt.max_reply_tokens, profile.max_reply_tokens]), default=None)
    streaming = "stream" not in dialect.refused
    temperature = 0 if prompt.schema else profile.temperature  # a choice needs no variety
    body: Json = {"model": profile.model, "stream": True, "temperature": temperature}
    if profile.builtin:  # llama.cpp's own parameters
        body |= {"return_progress": True, "id_slot": prompt.slot}
    if chat:
        renamed = "max_completion_tokens" in dialect.quirks
        body["max_completion_tokens" if renamed else "max_tokens"] = most
        body["stream_options"] = {"include_usage": True} if streaming else None
        body["reasoning_effort"] = profile.reasoning_effort
        if schema:
            named: Json = {"name": "action", "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
    else:
        body |= {"max_output_tokens": most, "store": False}
        if schema:
            named = {"name": "action", "schema": schema, "strict": False}
            body["text"] = {"format": {"type": "json_schema", **named}}
        body["include"] = ["reasoning.encrypted_content"]
        if profile.reasoning_effort:
            summary = {} if "reasoning.summary" in dialect.refused else {"summary": "auto"}
            body["reasoning"] = {"effort": profile.reasoning_effort, **summary}
    return dialect.accepted(body | {"tools": tools, "tool_choice": choice})


def offer(tool: ToolSpec, dialect: Dialect) -> Json:
    schema = {"type": "object", "properties": {}} | tool.parameters
    function = {
        "name": wire_name(tool.name),
        "description": tool.description or tool.name,
        "parameters": _simple(schema, schema) if "simple_schemas" in dialect.quirks else schema,
    }
    if dialect.api == "chat":
        return {"type": "function", "function": function}
    return {"type": "function", **function, "strict": False}  # strict has no optional arguments


def _simple(schema: object, root: Json, depth: int = 0) -> Json:
    """The core of JSON Schema, which every endpoint knows. Arguments still meet the full one."""
    if not isinstance(schema, dict) or depth > _SIMPLE_DEPTH:
        return {"type": "string"}
    simple: Json = {key: schema[key] for key in ("description", "enum") if key in schema}
    match schema:
        case {"$ref": str(reference)}:
            known = root.get("$defs") or root.get("definitions") or {}
            return _simple(known.get(reference.rpartition("/")[2]), root, depth + 1) | simple
        case {"type": "array"}:
            return simple | {
                "type": "array",
                "items": _simple(schema.get("items"), root, depth + 1),
            }
        case {"properties": dict(declared)}:
            fields = {name: _simple(each, root, depth + 1) for name, each in declared.items()}
            required = [name for name in schema.get("required") or () if name in fields]
            simple |= {"type": "object", "properties": fields}
            return simple | ({"required": required} if required else {})
        case {"anyOf": [first, *_]} | {"oneOf": [first, *_]} | {"allOf": [first, *_]}:
            return _simple(first, root, depth + 1) | simple
        case {"type": str(kind)} | {"type": [kind, *_]}:
            return simple | {"type": kind}
    return simple | {"type": "string"}


def _tool_choice(prompt: Prompt, profile: Profile, chat: bool) -> Json | str | None:
    if prompt.must_answer or profile.tool_choice == "none":
        return "none"
    if not prompt.first or all(tool.name != profile.tool_choice for tool in prompt.tools):
        return None  # "auto" is every endpoint's default
    named = {"name": wire_name(profile.tool_choice)}
    return {"type": "function", **({"function": named} if chat else named)}


def slices(
    head: Json, messages: tuple[Message, ...], dialect: Dialect, model: str
) -> tuple[bytes, ...]:
    """The body, cut so that a longer history only adds slices. `model` is who will read it."""
    chat = dialect.api == "chat"
    reader = (f"{model} {dialect.api}", dialect)
    parts = [encode(head)[:-1] + (b',"messages":[' if chat else b',"input":[')]
    for message in valid_history(messages, dialect.quirks):
        cached = _written.get(message)
        if cached is None or cached[0] != reader:
            items = (_chat_items if chat else _responses_items)(message, *reader)
            cached = _written[message] = reader, b"," + encode(items)[1:-1]
        parts.append(cached[1])
    parts[1] = parts[1][1:]  # no comma before the first
    return (*parts, b"]}")


def _own(opaque: ProviderData | None, origin: str, dialect: Dialect) -> Json:
    wanted = dialect.quirks.isdisjoint(("no_opaque", "bad_opaque"))
    return opaque.fields if opaque and opaque.origin == origin and wanted else {}


def _data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}"


def _result_text(message: Message) -> str:
    return message.text if message.text.strip() else "(no output)"


def _chat_items(message: Message, origin: str, dialect: Dialect) -> list[Json]:
    if message.role == "tool" and message.call:
        return [{"role": "tool", "tool_call_id": message.call.id, "content": _result_text(message)}]
    item: Json = {"role": message.role, "content": message.text}
    if message.role != "assistant":
        if message.images:
            text = [{"type": "text", "text": message.text}] if message.text.strip() else []
            urls = [{"url": _data_url(image)} for image in message.images]
            item["content"] = [*text, *({"type": "image_url", "image_url": url} for url in urls)]
        return [item]
    item |= _own(message.opaque, origin, dialect)
    if "needs_reasoning" in dialect.quirks and not item.get("reasoning_content"):
        item["reasoning_content"] = " "  # some take an empty one for a missing one
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {
                "name": wire_name(call.name),
                "arguments": encode(call.arguments).decode(),
            },
            **_own(call.opaque, origin, dialect),
        }
        for call in message.calls
    ]
    if calls:
        item |= {"content": message.text if message.text.strip() else "", "tool_calls": calls}
        if "needs_signature" in dialect.quirks:
            for call in calls:
                call.setdefault("extra_content", _STAND_IN_SIGNATURE)
    return [item]


def _responses_items(message: Message, origin: str, dialect: Dialect) -> list[Json]:
    if message.role == "tool" and message.call:
        output = _result_text(message)
        return [{"type": "function_call_output", "call_id": message.call.id, "output": output}]
    item: Json = {"role": message.role, "content": message.text}
    if message.role != "assistant":
        if message.images:
            text = [{"type": "input_text", "text": message.text}] if message.text.strip() else []
            urls = map(_data_url, message.images)
            images = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in urls]
            item["content"] = text + images
        return [item]
    own = _own(message.opaque, origin, dialect)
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
