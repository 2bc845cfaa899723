"""A loopback Chat Completions endpoint that plays a script and refuses as strict providers do."""

import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """A reply as it goes on the wire. `body` is bytes, text, or an iterable of chunks to flush."""

    body: object
    status: int = 200
    content_type: str = "text/event-stream"
    headers: dict = field(default_factory=dict)


def event(delta=None, finish=None, usage=None):
    chunk = {"choices": [{"index": 0, "delta": delta or {}, "finish_reason": finish}]}
    if usage:
        chunk["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode()


DONE = b"data: [DONE]\n\n"


def says(text="", *calls, reasoning="", usage=None):
    """A streamed reply. Each call is (name, arguments), the arguments a dict or raw text."""
    body = event({"reasoning_content": reasoning}) if reasoning else b""
    body += event({"content": text})
    for index, (name, arguments) in enumerate(calls):
        raw = arguments if isinstance(arguments, str) else json.dumps(arguments)
        function = {"name": name, "arguments": raw}
        body += event({"tool_calls": [{"index": index, "id": f"c{index}", "function": function}]})
    return Raw(body + event(finish="tool_calls" if calls else "stop", usage=usage) + DONE)


def calls(name, /, **arguments):
    return says("", (name, arguments))


def refuses(status, message, **error):
    return Raw(json.dumps({"error": {"message": message, **error}}), status, "application/json")


def objection(request):
    """Why a strict provider would refuse this Chat Completions request, or None."""
    if request.get("tools") == [] or None in request.values():
        return "empty tools or a null parameter"
    for tool in request.get("tools", []):
        if not re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}", tool["function"]["name"]):
            return "bad tool name"
    open_calls, seen, previous = [], set(), None
    for message in request["messages"]:
        role = message["role"]
        if role == "tool":
            if not open_calls or open_calls.pop(0) != message["tool_call_id"]:
                return "a result without its call"
        elif open_calls:
            return "a call without its result"
        if role == "user" and previous == "tool":
            return "Unexpected role 'user' after role 'tool'"
        if not message.get("content") and not message.get("tool_calls"):
            return f"an empty {role} message"
        for call in message.get("tool_calls", []):
            if not re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"]) or call["id"] in seen:
                return "a bad or repeated call id"
            if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", call["function"]["name"]):
                return "bad tool name"
            if not isinstance(json.loads(call["function"]["arguments"]), dict):
                return "arguments are not an object"
            open_calls.append(call["id"])
            seen.add(call["id"])
        previous = role
    if open_calls or previous not in ("user", "tool"):
        return "the last message must be the user's or a result"
    return None


class Endpoint:
    """Replies come from `script`, in order, and then from `otherwise`.

    A reply is a Raw, plain text, or a function from the request's JSON to either.
    """

    def __init__(self):
        self.script = deque()
        self.otherwise = "Done."
        self.bodies, self.sent, self.paths, self.headers, self.objections = [], [], [], [], []
        self.models = ["scripted"]
        self.refuse_listing = lambda headers: None
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *replies):
        self.script.extend(replies)

    @property
    def requests(self):
        return [json.loads(body) for body in self.bodies]

    def answer(self, request):
        if "messages" in request and (why := objection(request)):
            self.objections.append(why)
            return refuses(400, why)
        reply = self.script.popleft() if self.script else self.otherwise
        reply = reply(request) if callable(reply) else reply
        return says(reply) if isinstance(reply, str) else reply

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        import sys

        if not isinstance(sys.exception(), ConnectionError):  # a client may hang up: that is Stop
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        listing = {"data": [{"id": name} for name in self.server.endpoint.models]}
        refusal = self.server.endpoint.refuse_listing(self.headers)
        self._send(refusal or Raw(json.dumps(listing), content_type="application/json"))

    def do_POST(self):
        endpoint = self.server.endpoint
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        if len(body) < size:
            raise ConnectionResetError
        endpoint.bodies.append(body)
        endpoint.paths.append(self.path)
        endpoint.headers.append(self.headers)
        self._send(endpoint.answer(json.loads(body)), endpoint.sent)

    def _send(self, reply, record=None):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        sent = bytearray()
        if record is not None:
            record.append(sent)
        self.send_response(reply.status)
        for name, value in {"Content-Type": reply.content_type, **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in filter(None, [body] if isinstance(body, bytes) else body):
            sent += chunk
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass
