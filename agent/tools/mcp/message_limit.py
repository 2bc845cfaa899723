"""The limit on one message from a server. The `mcp` package would collect any amount."""

import codecs
from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from typing import Any

import anyio
import httpx2

from ...base.streams import stop_reading

MAX_MEGABYTES = 32
# The package reads a program's output itself, and lets us choose only its encoding. This one is
# UTF-8 whose decoder counts the bytes of each line.
LIMITED_UTF8 = "stepglass_limited_utf8"

# Called when a program passes the limit. Each connection sets it for its own tasks.
on_too_long: ContextVar[Callable[[], None]] = ContextVar("on_too_long")


class _Counter:
    def __init__(self, by_line: bool, report: Callable[[], None]) -> None:
        self._by_line, self._count, self._report = by_line, 0, report

    def passes_limit(self, data: bytes) -> bool:
        if self._by_line and (end := data.rfind(b"\n")) >= 0:
            size, self._count = self._count + data.find(b"\n"), len(data) - end - 1
        else:
            size = self._count = self._count + len(data)
        if too_long := size > MAX_MEGABYTES * 2**20:
            self._report()
        return too_long


class _LimitedDecoder(codecs.IncrementalDecoder):
    def __init__(self, errors: str = "strict") -> None:
        super().__init__(errors)
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors)
        self._counter = _Counter(by_line=True, report=on_too_long.get())

    def decode(self, input: Any, final: bool = False) -> str:
        if self._counter.passes_limit(input):
            raise anyio.BrokenResourceError  # the package takes this as the end of the connection
        return self._utf8.decode(input, final)


def _find_codec(name: str) -> codecs.CodecInfo | None:
    if name != LIMITED_UTF8:
        return None
    utf8 = codecs.lookup("utf-8")
    return codecs.CodecInfo(utf8.encode, utf8.decode, incrementaldecoder=_LimitedDecoder, name=name)


codecs.register(_find_codec)


def limit_response(response: httpx2.Response, report: Callable[[], None]) -> None:
    """Count a body after decompression: the whole of it, or each line of an event stream."""
    kind = response.headers.get("content-type", "").lower()
    counter = _Counter(by_line=kind.startswith("text/event-stream"), report=report)
    chunks = response.aiter_bytes

    async def limited(chunk_size: int | None = None) -> AsyncIterator[bytes]:
        reading = chunks(chunk_size)
        async for chunk in reading:
            if counter.passes_limit(chunk):
                await stop_reading(response, reading)
                raise httpx2.StreamClosed  # the connection gives the reason
            yield chunk

    response.aiter_bytes = limited  # type: ignore[method-assign,assignment,unused-ignore]
