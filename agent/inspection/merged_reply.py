"""Joins the chunks of a streamed reply into one object. Chunks of any shape are accepted."""

from typing import Any

# A stream sends these in pieces. Any other value is sent whole, and the last one counts.
_PIECES = {"content", "reasoning_content", "reasoning", "refusal", "arguments", "text", "delta"}
MAX_DEPTH = 12


class _Pieces(list[str]):
    """Joined once at the end, because adding to a long string each time is slow."""


class _Indexed(dict[object, Any]):
    """A list whose items say their own place, as choices and tool calls do."""


def merge_chunks(chunks: list[Any]) -> dict[str, Any]:
    """The reply as the endpoint would have sent it without streaming, as far as it arrived."""
    events = [each for each in chunks if isinstance(each, dict)]
    if any(str(each.get("type")).startswith("response.") for each in events):
        return _merge_responses(events)
    merged: dict[str, Any] = {}
    for event in events:
        _add(merged, event, 0)
    return {key: _finished(value) for key, value in merged.items()}


def _merge_responses(events: list[dict[str, Any]]) -> dict[str, Any]:
    """That API ends with the whole response. A stream that broke off has only its pieces."""
    response: dict[str, Any] = {}
    pieces: dict[str, list[str]] = {}
    for event in events:
        match event:
            case {"response": dict(latest)}:
                response = latest
            case {"type": str(kind), "delta": str(text)}:
                name = f"{kind.removesuffix('.delta')} {event.get('output_index', '')}"
                pieces.setdefault(name.strip(), []).append(text)
            case {"type": "error"}:
                response = {**response, "error": event}
    if response.get("output"):
        return response
    return response | {name: "".join(texts) for name, texts in pieces.items()}


def _add(merged: dict[str, Any], chunk: dict[str, Any], depth: int) -> None:
    for key, value in chunk.items():
        known = merged.get(key)
        if isinstance(value, str) and key in _PIECES:
            if not isinstance(known, _Pieces):
                known = merged[key] = _Pieces()
            known.append(value)
        elif isinstance(value, dict) and depth < MAX_DEPTH:
            key = "message" if key == "delta" else key
            if type(merged.get(key)) is not dict:
                merged[key] = {}
            _add(merged[key], value, depth + 1)
        elif isinstance(value, list) and value and depth < MAX_DEPTH:
            if not isinstance(known, _Indexed):
                known = merged[key] = _Indexed()
            for item in value:
                if isinstance(item, dict) and isinstance(place := item.get("index"), int):
                    _add(known.setdefault(place, {}), item, depth + 1)
                else:
                    known[object()] = item
        elif key not in merged or value not in (None, "", []):
            merged[key] = value.copy() if isinstance(value, dict) else value


def _finished(value: Any, depth: int = 0) -> Any:
    if isinstance(value, _Pieces):
        return "".join(value)
    if isinstance(value, _Indexed):
        return [_finished(each, depth + 1) for each in value.values()]
    if isinstance(value, dict) and depth <= 2 * MAX_DEPTH:
        return {key: _finished(each, depth + 1) for key, each in value.items()}
    return value
