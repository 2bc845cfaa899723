"""Read the special tokens that a server with no parser leaves in a model's text."""

import re
from collections.abc import Iterator

from ..messages import Channel

MAX_HEADER_CHARS = 200

_HEADER_STARTS = ("<|channel|>", "<|start|>")
_HEADER_END = "<|message|>"
_MESSAGE_ENDS = ("<|end|>", "<|return|>", "<|call|>")
_WRAPPERS = ("<|begin_of_box|>", "<|end_of_box|>", "<|START_RESPONSE|>", "<|END_RESPONSE|>")
_TOKENS = (*_HEADER_STARTS, *_MESSAGE_ENDS, *_WRAPPERS)
_TOKEN = re.compile("|".join(map(re.escape, _TOKENS)))
_LONGEST_TOKEN = max(map(len, _TOKENS))
_STRIPPED_CHANNELS = re.compile(r"(?s)\s*analysis(?=\S)(.*?)assistantfinal(.*)")


class SpecialTokens:
    """Splits streamed text into channels, and removes the marks that wrap an answer.

    Channels count only in a reply that opens with one. A mark in Markdown code is kept.
    """

    def __init__(self) -> None:
        self._held = ""
        self._channel: Channel = "text"
        self._has_channels = self._has_text = self._in_code = False

    def feed(self, text: str) -> Iterator[tuple[Channel, str]]:
        text, self._held, at = self._held + text, "", 0
        while found := _TOKEN.search(text, at):
            yield self._passed(text[at : found.start()])
            token, at = found[0], found.end()
            if token in _HEADER_STARTS and self._expects_header():
                end = text.find(_HEADER_END, at, at + MAX_HEADER_CHARS)
                if end >= 0:
                    yield self._open(text[found.start() : end])
                    at = end + len(_HEADER_END)
                    continue
                if len(text) - at < MAX_HEADER_CHARS:
                    self._held = text[found.start() :]
                    return
            is_mark = token in _WRAPPERS or (token in _MESSAGE_ENDS and self._has_channels)
            if not is_mark or self._in_code:
                yield self._passed(token)
        start = text.rfind("<", max(at, len(text) - _LONGEST_TOKEN))
        if start >= 0 and any(token.startswith(text[start:]) for token in _TOKENS):
            text, self._held = text[:start], text[start:]
        yield self._passed(text[at:])

    def flush(self) -> tuple[Channel, str]:
        held, self._held = self._held, ""
        return self._channel, "" if self._has_channels and held.startswith("<|") else held

    def _expects_header(self) -> bool:
        return not self._in_code and (self._has_channels or not self._has_text)

    def _open(self, header: str) -> tuple[Channel, str]:
        is_call = "to=" in header  # it stays in the text, where it is found as a written call
        self._has_channels = True
        self._channel = "reasoning" if "analysis" in header and not is_call else "text"
        return self._channel, header + _HEADER_END if is_call else ""

    def _passed(self, text: str) -> tuple[Channel, str]:
        self._has_text = self._has_text or bool(text.strip())
        if self._channel == "text":
            self._in_code ^= bool(text.count("`") % 2)
        return self._channel, text


def split_stripped(text: str) -> tuple[str, str]:
    """Return reasoning and answer, where a server removed the tokens but not the channel names."""
    found = _STRIPPED_CHANNELS.match(text)
    return (found[1].strip(), found[2].lstrip()) if found else ("", text)
