"""Split the bytes of a response into JSON documents.

The body may hold server-sent events, one document on each line, or a single document. The content
type is often wrong, so the body itself decides.
"""

import json
from collections.abc import Iterator
from typing import Any

from ...base.language import tr
from ..compat.failures import RequestFailure

DONE = object()
_INVALID = object()
_decode = json.JSONDecoder(strict=False).decode


def _parse(text: str) -> Any:
    try:
        return _decode(text)
    except (ValueError, RecursionError):
        return _INVALID


class JsonSplitter:
    def __init__(self) -> None:
        self.streaming = False
        self._line: list[bytes] = []
        self._after_carriage_return = False
        self._event = ""
        self._data: list[str] = []  # an event whose JSON runs over several lines
        self._plain_lines: list[str] = []

    def feed(self, chunk: bytes) -> Iterator[Any]:
        if self._after_carriage_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_carriage_return = chunk.endswith(b"\r")
        # As bytes: text would also split at U+2028, which JSON strings may hold.
        for piece in chunk.splitlines(keepends=True):
            self._line.append(piece)
            if piece.endswith((b"\n", b"\r")):
                yield from self._end_line()

    def close(self) -> Iterator[Any]:
        """Yield the last documents. A body that is not JSON is yielded as a string."""
        yield from self._end_line()
        yield from self._end_event()
        if text := "\n".join(self._plain_lines).strip():
            document = _parse(text)
            if document is _INVALID and text[0] in "{[":
                raise RequestFailure("dropped", tr("The reply's JSON is broken or incomplete."))
            if document is not _INVALID or not self.streaming:
                yield text if document is _INVALID else document

    def _end_line(self) -> Iterator[Any]:
        line = b"".join(self._line).decode(errors="replace").lstrip("\ufeff \t").rstrip("\r\n")
        self._line.clear()
        name, _, value = line.partition(":")
        if self._plain_lines and not self.streaming:
            self._plain_lines.append(line)
        elif not line:
            yield from self._end_event()
        elif name == "data":
            self.streaming = True
            if value.strip() == "[DONE]":
                yield from self._end_event()
                yield DONE
            elif self._data or (document := _parse(value)) is _INVALID:
                self._data.append(value)
            else:  # at once, since not every server leaves a blank line between events
                yield {"error": document} if self._event == "error" else document
        elif name == "error" and self.streaming:
            yield {"error": value}
        elif name in ("", "event", "id", "retry"):
            self.streaming = True
            self._event = value.strip() if name == "event" else self._event
        elif (
            line[0] == "{" and not self._plain_lines and (document := _parse(line)) is not _INVALID
        ):
            yield document
        else:
            self._plain_lines.append(line)

    def _end_event(self) -> Iterator[Any]:
        text, event = "\n".join(self._data).strip(), self._event
        self._data, self._event = [], ""
        if text and event == "error":
            yield {"error": text}
        elif "{" in text:  # anything else is a keep-alive
            if (document := _parse(text)) is _INVALID:  # skipping it would silently lose text
                raise RequestFailure("dropped", tr("The reply's JSON is broken or incomplete."))
            yield document
