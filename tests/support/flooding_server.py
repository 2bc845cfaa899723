"""An MCP server whose tool answers without end. Its argument says where: stdout, stderr,
or over HTTP as json, gzip or events."""

import json
import os
import sys
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WHERE = sys.argv[1]
CHUNK, CHUNKS = b"x" * 2**20, 300  # it does end, so that a failing test fills no computer


def answer(request):
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "flood", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "flood", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "done"}]},
    }
    reply = {"error": {"code": -32601, "message": "Method not found"}}
    if request["method"] in results:
        reply = {"result": results[request["method"]]}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}).encode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        floods = request["method"] == "tools/call"
        self.send_response(200 if "id" in request else 202)
        as_events, packed = floods and WHERE == "events", floods and WHERE == "gzip"
        self.send_header("Content-Type", "text/event-stream" if as_events else "application/json")
        if packed:
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        if floods:
            packer = zlib.compressobj(wbits=31)
            with suppress(OSError):
                for _ in range(CHUNKS):
                    self.wfile.write(packer.compress(CHUNK) if packed else CHUNK)
                self.wfile.write(packer.flush() if packed else b"")
        elif "id" in request:
            self.wfile.write(answer(request))

    def log_message(self, *arguments):
        """The tests' output stays clean."""


def serve_pipes():
    for request in map(json.loads, sys.stdin):
        if WHERE == "start" or request["method"] == "tools/call":
            for _ in range(CHUNKS):
                os.write(2 if WHERE == "stderr" else 1, CHUNK)
        if "id" in request:
            os.write(1, answer(request) + b"\n")


if WHERE in ("start", "stdout", "stderr"):
    serve_pipes()
else:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}/mcp", flush=True)
    server.serve_forever()
