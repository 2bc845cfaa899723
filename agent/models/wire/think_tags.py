"""Separate the reasoning that a model writes between tags from its answer."""

import re
from collections.abc import Iterator

from ..messages import Channel

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "<|channel>thought": "<channel|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "◁think▷": "◁/think▷",
}
_CODE = re.compile(r"(```|~~~).*?(?:\1|\Z)|`[^`\n]*`", re.DOTALL)
_UNMATCHED_CLOSING_TAG = re.compile(r"(?<![ \"'“])</think>|</think>(?=[ \t]*\r?\n)")


class ThinkTags:
    """Splits streamed text. Only a tag at the start counts: a later one is part of the answer."""

    def __init__(self) -> None:
        self._buffer = ""
        self._closing_tag = ""
        self._opened = False
        self._answering = False

    def feed(self, text: str) -> Iterator[tuple[Channel, str]]:
        text, self._buffer = self._buffer + text, ""
        while text and not self._answering:
            if self._closing_tag:
                thought, closed, text = text.partition(self._closing_tag)
                if closed:
                    self._closing_tag = ""
                elif self._closing_tag.startswith(
                    tail := thought[thought.rfind(self._closing_tag[0]) :]
                ):
                    thought, self._buffer = thought.removesuffix(tail), tail
                yield "reasoning", thought
                continue
            start = text.lstrip()
            if opener := next((tag for tag in _TAGS if start.startswith(tag)), None):
                text, self._closing_tag, self._opened = start[len(opener) :], _TAGS[opener], True
            elif len(text) < 200 and any(tag.startswith(start) for tag in _TAGS):
                text, self._buffer = "", start if self._opened else text
            else:
                text, self._answering = start if self._opened else text, True
        yield "text", text

    def flush(self) -> tuple[Channel, str]:
        held, self._buffer = self._buffer, ""
        return "reasoning" if self._closing_tag else "text", held


def outside_code(text: str) -> str:
    """Replace Markdown code with spaces, so that all other text keeps its position."""
    return _CODE.sub(lambda code: " " * len(code[0]), text)


def split_unopened(text: str) -> tuple[str, str]:
    """Return reasoning and answer, for a chat template that puts the opening tag in the prompt."""
    closer = _UNMATCHED_CLOSING_TAG.search(outside_code(text)) if "</think>" in text else None
    if not closer or "<think>" in text[: closer.start()]:
        return "", text
    return text[: closer.start()].strip(), text[closer.end() :].lstrip()
