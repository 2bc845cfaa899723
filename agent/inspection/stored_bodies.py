"""Parses stored requests and replies. They may be imported, so any shape is accepted."""

from dataclasses import dataclass
from typing import Any

import msgspec

from ..base.language import tr
from ..context.attachments import IMAGE_TOKENS
from .totals import tokens_in


@dataclass(frozen=True)
class SentMessage:
    """One message of a request, whichever the wire format."""

    role: str
    text: str
    images: int = 0
    calls: bool = False
    names: str = ""  # of the tools, if this is their list

    @property
    def preview(self) -> str:
        return self.names or self.text

    @property
    def tokens(self) -> int:
        return tokens_in(self.text) + IMAGE_TOKENS * self.images


def parse_json_or_text(data: bytes) -> Any:
    """The JSON in `data`, or its text if it is not JSON."""
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError):
        return data.decode(errors="replace")


def is_stream(body: bytes) -> bool:
    """Whether a body is a stream of server-sent events."""
    is_json = body[:100].lstrip()[:1] in (b"{", b"[")
    return not is_json and (body.startswith(b"data:") or b"\ndata:" in body or b"\rdata:" in body)


def parse_body(body: bytes) -> Any:
    """A body's JSON or, for a stream, the list of its events."""
    if not is_stream(body):
        return parse_json_or_text(body)
    return [
        parse_json_or_text(line[5:].strip())
        for line in body.splitlines()
        if line.startswith(b"data:")
    ]


def read_request(body: bytes) -> tuple[list[SentMessage], SentMessage | None]:
    """Return the request's messages and its list of tools."""
    request = parse_json_or_text(body)
    match request:
        case {"messages": list(items)} | {"input": list(items)}:
            offered = request.get("tools")
            names = ", ".join(map(_tool_name, offered)) if isinstance(offered, list) else ""
            tools = SentMessage("tools", _json(offered), names=names) if offered else None
            return [_read_message(item) for item in items], tools
    return [SentMessage("?", body.decode(errors="replace"))], None


def readable_text(sent: SentMessage) -> str:
    return msgspec.json.format(sent.text, indent=2) if sent.names else sent.text


def _tool_name(tool: Any) -> str:
    match tool:
        case {"function": {"name": name}} | {"name": name}:
            return str(name)
    return "?"


def _read_message(item: Any) -> SentMessage:
    match item:
        case {"type": "function_call"}:
            return SentMessage("assistant", _format_call(item), calls=True)
        case {"type": "function_call_output", "output": output}:
            return SentMessage("tool", *_read_content(output))
        case {"type": "reasoning"}:
            return SentMessage(
                "reasoning", _read_content(item.get("summary"))[0] or tr("(encrypted)")
            )
        case {"role": str(role)}:
            text, images = _read_content(item.get("content"))
            asked = item.get("tool_calls")
            calls = [_format_call(each) for each in asked] if isinstance(asked, list) else []
            thought = _read_content(item.get("reasoning_content"))[0].strip()
            return SentMessage(
                role, "\n".join(filter(None, [thought, text, *calls])), images, bool(calls)
            )
    return SentMessage("?", _json(item))


def _format_call(call: Any) -> str:
    match call:
        case {"function": function}:
            return _format_call(function)
        case {"name": name, "arguments": arguments}:
            return f"{name}({arguments})"
    return _json(call)


def _read_content(content: Any) -> tuple[str, int]:
    if not isinstance(content, list):
        return "" if content is None else content if isinstance(content, str) else _json(content), 0
    texts, images = [], 0
    for part in content:
        match part:
            case {"text": str(text)}:
                texts.append(text)
            case {"image_url": _}:
                texts.append(tr("(image)"))
                images += 1
            case _:
                texts.append(_json(part))
    return "\n".join(texts), images


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
