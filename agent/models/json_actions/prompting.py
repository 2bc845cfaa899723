"""The JSON action protocol, for models without native tool calls.

The model writes {"action": NAME, "action_input": {...}}, or the action "finish" with its answer,
and results go back as user messages. This module writes the request; `reader.py` reads the
reply.
"""

import json
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from string import Template
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from ... import resources
from ...base.records import Image, Json, Record
from ...base.tokens import first_tokens
from ..messages import Message, Prompt, ToolCall, ToolSpec
from .reader import FINISH, ActionReader

__all__ = ["ActionReader", "action_messages", "action_overhead", "action_schema", "describe_tool"]

# With each result a small model is reminded of the request, and of the tools that it has used.
REMINDER_TOKENS = 40
REMINDER_TOOLS = 3


class _Call(Record, frozen=True):
    name: str
    arguments: Json
    result: str
    ok: bool = True


class _Example(Record, frozen=True):
    request: str
    answer: str
    calls: tuple[_Call, ...] = ()
    counter: str = ""  # the name of a tool that this example shows when not to use


class _Templates(Record, frozen=True):
    rules: str
    succeeded: str
    failed: str
    reminder: str
    examples_end: str
    examples: tuple[_Example, ...]


class _Turn(NamedTuple):
    source: Message
    role: Literal["system", "user", "assistant"]
    text: str
    images: tuple[Image, ...] = ()


# The last rewrite of each message. Returning the same object again lets its bytes be cached.
_rewritten: WeakKeyDictionary[Message, dict[str, Message]] = WeakKeyDictionary()


def action_messages(prompt: Prompt) -> tuple[Message, ...]:
    """Rewrite a history as a system message, then user and assistant text, strictly in turn."""
    system, *history = prompt.messages
    turns = [_Turn(system, "system", system.text + _rules(prompt.tools))]
    if history:
        turns += _example_turns(prompt.tools)
        turns += _turns(history)
    return tuple(_join(list(run)) for _, run in groupby(turns, lambda turn: turn.role))


def action_overhead(tools: tuple[ToolSpec, ...]) -> str:
    """Return all the fixed text that the protocol adds to a request."""
    return "\n".join([_rules(tools), *(turn.text for turn in _example_turns(tools))])


def action_schema(prompt: Prompt) -> Json:
    """Return a JSON Schema of the replies that are allowed, for servers that can enforce one."""
    finish = _action_schema(FINISH, {"type": "string", "minLength": 1})
    if prompt.must_answer or not prompt.tools:
        return finish
    return {"anyOf": [*(_tool_schema(tool) for tool in prompt.tools), finish]}


def _tool_schema(tool: ToolSpec) -> Json:
    # A reference is relative to the root, which the tool's schema no longer is.
    has_references = '"$ref"' in json.dumps(tool.parameters)
    arguments = {} if has_references else tool.parameters
    return _action_schema(tool.name, {"type": "object", **arguments})


def _action_schema(name: str, action_input: Json) -> Json:
    return {
        "type": "object",
        "properties": {"action": {"const": name}, "action_input": action_input},
        "required": ["action", "action_input"],
        "additionalProperties": False,
    }


@cache
def _templates() -> _Templates:
    return msgspec.convert(tomllib.loads(resources.read("prompts/actions.toml")), _Templates)


def _rules(tools: tuple[ToolSpec, ...]) -> str:
    listing = "\n".join(describe_tool(tool) for tool in tools) or "(none)"
    return Template(_templates().rules).substitute(tools=listing)


def describe_tool(tool: ToolSpec) -> str:
    """Describe a tool as a function signature, which takes a third of its schema's tokens."""
    required = tool.parameters.get("required", ())
    arguments, notes = [], []
    for name, schema in tool.parameters.get("properties", {}).items():
        shape = _describe_type(schema)
        optional = "" if name in required else "?"
        arguments.append(name + optional + ("" if shape == "string" else f": {shape}"))
        if isinstance(schema, dict) and schema.get("description"):
            notes.append(f"  {name}: {schema['description']}")
    if definitions := tool.parameters.get("$defs"):
        notes.append(f"  $defs: {json.dumps(definitions, ensure_ascii=False)}")
    return "\n".join([f"- {tool.name}({', '.join(arguments)}): {tool.description}", *notes])


def _describe_type(schema: Any) -> str:
    match schema:
        case {"enum": list(values)}:
            return " | ".join(json.dumps(value, ensure_ascii=False) for value in values)
        case {"anyOf": list(choices)}:
            return " | ".join(_describe_type(choice) for choice in choices)
        case {"type": "array", "items": items}:
            return f"[{_describe_type(items)}]"
        case {"type": str(name)} if "properties" not in schema:
            return name
    return json.dumps(schema, ensure_ascii=False)


def _example_turns(tools: tuple[ToolSpec, ...]) -> list[_Turn]:
    offered = {tool.name for tool in tools if not tool.replaces_built_in}
    chats = [chat for needs, chat in _examples() if needs <= offered]
    turns = [turn for chat in chats for turn in _turns(chat)]
    return [*turns, _Turn(turns[-1].source, "user", _templates().examples_end)]


@cache
def _examples() -> list[tuple[set[str], list[Message]]]:
    """Return each example as a native history, with the tools that it needs."""
    examples = []
    for example in _templates().examples:
        chat = [Message("user", example.request)]
        for step in example.calls:
            call = ToolCall("", step.name, step.arguments)
            chat.append(Message("assistant", calls=(call,)))
            chat.append(Message("tool", step.result, call=call, ok=step.ok))
        chat.append(Message("assistant", example.answer))
        examples.append(({example.counter, *(step.name for step in example.calls)} - {""}, chat))
    return examples


def _turns(history: Sequence[Message]) -> Iterator[_Turn]:
    """Calls that were made together are shown one after another, each with its result."""
    templates, request = _templates(), ""
    used: list[str] = []
    for message, following in zip(history, [*history[1:], None], strict=True):
        if message.call:
            yield _Turn(message, "assistant", _action(message.call.name, message.call.arguments))
            result = templates.succeeded if message.ok else templates.failed
            used = [*(name for name in used if name != message.call.name), message.call.name]
            text = Template(templates.reminder + result).substitute(
                result=message.text, request=request, used=", ".join(used[-REMINDER_TOOLS:])
            )
            yield _Turn(message, "user", text, message.images)
        elif message.role != "assistant":
            if not message.correction:
                request, used = _shorten(message.text), []
            yield _Turn(message, "user", message.text, message.images)
        elif message.calls or (following and following.correction):
            if message.text:  # words before a call, or a broken reply, are no answer
                yield _Turn(message, "assistant", message.text)
        else:
            yield _Turn(message, "assistant", _action(FINISH, message.text))


def _shorten(request: str) -> str:
    start = first_tokens(request, REMINDER_TOKENS)
    return start if start == request else f"{start}…"


def _action(name: str, action_input: Json | str) -> str:
    return json.dumps({"action": name, "action_input": action_input}, ensure_ascii=False)


def _join(run: list[_Turn]) -> Message:
    """Join consecutive turns of one role into one message, as many chat templates require."""
    source, role = run[-1].source, run[-1].role
    text = "\n\n".join(turn.text for turn in run)
    images = tuple(image for turn in run for image in turn.images)
    known = _rewritten.setdefault(source, {})
    if role not in known or (known[role].text, known[role].images) != (text, images):
        known[role] = Message(role, text, images)
    return known[role]
