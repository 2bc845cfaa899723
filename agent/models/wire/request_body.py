"""Turn a prompt into the bytes of a request. These steps are the same in every wire format."""

from ...base.records import Json
from ...config.settings import Profile
from ..compat.dialect import Dialect
from ..messages import Message, Prompt, ToolSpec
from .formats import FORMATS
from .json_text import encode
from .simple_schemas import simple_schema
from .strict_history import valid_history, wire_name

# llama.cpp's DRY sampler. By default a line break would end each match, and loops have many.
_AVOID_REPEATS = {"dry_multiplier": 0.8, "dry_allowed_length": 8, "dry_sequence_breakers": ["<|"]}
BUILTIN_TEMPERATURE = 0.2  # llama.cpp's own default is too high for a small model's tool calls


def parameters(prompt: Prompt, profile: Profile, dialect: Dialect, schema: Json | None) -> Json:
    """Return the whole body except its messages. `schema` constrains the reply."""
    tools = [tool_definition(tool, dialect) for tool in prompt.tools]
    choice = _tool_choice(prompt, profile, dialect) if tools else None
    if choice == "none" and "tool_choice" in dialect.refused:
        tools = []  # this is the only other way to forbid tool calls
    limits = [prompt.max_reply_tokens, profile.max_reply_tokens, dialect.reply_limit]
    max_tokens = min(filter(None, limits), default=None)
    temperature = 0 if prompt.schema else profile.temperature  # a decision should not vary
    if temperature is None and profile.builtin:
        temperature = BUILTIN_TEMPERATURE
    body: Json = {"model": profile.model, "stream": True, "temperature": temperature}
    if profile.builtin:  # llama.cpp's own parameters
        body |= {"return_progress": True, "id_slot": prompt.slot, "stop": list(prompt.stop)}
        body |= _AVOID_REPEATS if prompt.avoid_repeats else {}
    body |= FORMATS[dialect.api].parameters(profile, dialect, max_tokens, schema)
    return dialect.accepted(body | {"tools": tools, "tool_choice": choice})


def tool_definition(tool: ToolSpec, dialect: Dialect) -> Json:
    schema = {"type": "object", "properties": {}} | tool.parameters
    function = {
        "name": wire_name(tool.name),
        "description": tool.description or tool.name,
        "parameters": simple_schema(schema) if "simple_schemas" in dialect.quirks else schema,
    }
    return FORMATS[dialect.api].tool(function)


def _tool_choice(prompt: Prompt, profile: Profile, dialect: Dialect) -> Json | str | None:
    if prompt.must_answer or profile.tool_choice == "none":
        return "none"
    if not prompt.first or all(tool.name != profile.tool_choice for tool in prompt.tools):
        return None  # "auto" is every endpoint's default
    return FORMATS[dialect.api].tool_choice(wire_name(profile.tool_choice))


def slices(
    head: Json, messages: tuple[Message, ...], dialect: Dialect, model: str
) -> tuple[bytes, ...]:
    """Return the body for `model` in slices, so that a longer history only adds slices."""
    wire_format = FORMATS[dialect.api]
    origin = f"{model} {dialect.api}"
    recipient = f"{origin} {dialect!r}"  # a string, which is far quicker to look up
    parts = [encode(head)[:-1] + f',"{wire_format.history_key}":['.encode()]
    for message in valid_history(messages, dialect.quirks):
        if (data := message.encoded.get(recipient)) is None:
            items = wire_format.items(message, origin, dialect)
            message.encoded.clear()
            data = message.encoded[recipient] = b"," + encode(items)[1:-1]
        parts.append(data)
    parts[1] = parts[1][1:]  # the first message has no comma before it
    return (*parts, b"]}")
