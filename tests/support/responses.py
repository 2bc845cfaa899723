"""The Responses format for the scripted endpoint: replies, and what a strict provider refuses."""

import json
import re

from support.endpoint import Raw

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
CHAT_ONLY = {"messages", "max_tokens", "stream_options", "reasoning_effort", "response_format"}


def event(kind, **fields):
    body = json.dumps({"type": f"response.{kind}", **fields}, ensure_ascii=False)
    return f"event: response.{kind}\ndata: {body}\n\n".encode()


def says(text="", *calls, reasoning="", usage=None):
    """A streamed reply. Each call is (name, arguments), the arguments a dict or raw text."""
    items = []  # each with the kind of its delta, and the delta
    if reasoning:
        summary = [{"type": "summary_text", "text": reasoning}]
        item = {
            "type": "reasoning",
            "id": "rs_1",
            "summary": summary,
            "encrypted_content": "sealed",
        }
        items.append((item, "reasoning_summary_text", reasoning))
    if text:
        content = [{"type": "output_text", "text": text}]
        items.append(({"type": "message", "content": content}, "output_text", text))
    for index, (name, arguments) in enumerate(calls):
        raw = arguments if isinstance(arguments, str) else json.dumps(arguments)
        item = {"type": "function_call", "call_id": f"c{index}", "name": name, "arguments": raw}
        items.append((item, "function_call_arguments", raw))
    body = event("created", response={"status": "in_progress", "output": []})
    for index, (item, kind, delta) in enumerate(items):
        opening = {key: item[key] for key in ("type", "call_id", "name") if key in item}
        body += event("output_item.added", output_index=index, item=opening)
        body += event(f"{kind}.delta", output_index=index, delta=delta)
        body += event("output_item.done", output_index=index, item=item)
    response = {"status": "completed", "output": [item for item, _, _ in items]}
    if usage:
        response["usage"] = {"input_tokens": usage[0], "output_tokens": usage[1]}
    return Raw(body + event("completed", response=response))


def objection(request):
    """Why a strict provider would refuse this Responses request, or None."""
    if request.get("tools") == [] or None in request.values():
        return "empty tools or a null parameter"
    if request.keys() & CHAT_ONLY:
        return "a parameter of Chat Completions"
    if request.get("store") is not False:
        return "the chat would be stored"
    if "tool_choice" in request and "tools" not in request:
        return "tool_choice without tools"
    if not all(NAME.fullmatch(tool.get("name", "")) for tool in request.get("tools", [])):
        return "bad tool name"
    open_calls, seen, previous = [], set(), None
    for item in request["input"]:
        kind = item.get("role") or item["type"]
        if previous == "reasoning" and kind not in ("reasoning", "assistant", "function_call"):
            return "a reasoning item without its required following item"
        if open_calls and kind not in ("function_call", "function_call_output"):
            return "a call without its result"
        if why := _item_objection(kind, item, open_calls, seen):
            return why
        previous = kind
    if open_calls or previous not in ("user", "function_call_output"):
        return "the last item must be the user's or a result"
    return None


def _item_objection(kind, item, open_calls, seen):
    match kind:
        case "function_call":
            if item["call_id"] in seen or not NAME.fullmatch(item["call_id"]):
                return "a bad or repeated call id"
            if not NAME.fullmatch(item["name"]):
                return "bad tool name"
            if not isinstance(json.loads(item["arguments"]), dict):
                return "arguments are not an object"
            open_calls.append(item["call_id"])
            seen.add(item["call_id"])
        case "function_call_output":
            if item["call_id"] not in open_calls:
                return "a result without its call"
            open_calls.remove(item["call_id"])
        case "reasoning":
            if not item.get("encrypted_content") or "summary" not in item:
                return "a reasoning item that was never stored"
        case "system" | "user" | "assistant":
            if not item["content"] or item.keys() - {"role", "content", "phase"}:
                return f"an empty {kind} message, or an unknown field"
            parts = item["content"] if isinstance(item["content"], list) else []
            if any(part["type"] not in ("input_text", "input_image") for part in parts):
                return "a part of Chat Completions"
        case _:
            return f"unknown item {kind}"
    return None
