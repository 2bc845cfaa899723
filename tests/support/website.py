"""A web site on loopback, which remembers what it was asked."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass(frozen=True)
class Request:
    path: str
    headers: Message
    body: bytes


class Site:
    def __init__(self):
        self.requests, self._pages = [], {}
        self._closed = threading.Event()
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                site.requests.append(Request(self.path, self.headers, sent))
                body, status, headers = site._pages.get(self.path, (b"", 404, {}))
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name.replace("_", "-"), value)
                self.end_headers()
                with suppress(OSError):
                    while body is None and not site._closed.wait(0.02):
                        self.wfile.write(b".")
                    self.wfile.write(body or b"")

            do_POST = do_GET

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def page(self, path, body="", status=200, content_type="text/html", **headers):
        """Serve `body` at `path`, and give its URL. A body of None trickles for ever."""
        data = body.encode() if isinstance(body, str) else body
        self._pages[path] = (data, status, {"content_type": content_type, **headers})
        return self.url + path

    def paths(self):
        return [request.path for request in self.requests]

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()


@pytest.fixture
def site():
    served = Site()
    yield served
    served.close()
