"""Reasoning that a model writes into its text, between tags."""

import re
from collections.abc import Iterator

from ..messages import Channel

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
}
_CODE = re.compile(r"(```|~~~).*?(?:\1|\Z)|`[^`\n]*`", re.DOTALL)
_LONE_CLOSER = re.compile(r"(?<![ \"'“])</think>|</think>(?=[ \t]*\r?\n)")


class ThinkTags:
    """Only a tag that opens the reply counts. Later, the model is talking about tags."""

    def __init__(self) -> None:
        self._held = ""
        self._closer = ""
        self._opened = False
        self._answering = False

    def feed(self, text: str) -> Iterator[tuple[Channel, str]]:
        text, self._held = self._held + text, ""
        while text and not self._answering:
            if self._closer:
                thought, closed, text = text.partition(self._closer)
                if closed:
                    self._closer = ""
                elif self._closer.startswith(tail := thought[thought.rfind(self._closer[0]) :]):
                    thought, self._held = thought.removesuffix(tail), tail
                yield "reasoning", thought
                continue
            start = text.lstrip()
            if opener := next((tag for tag in _TAGS if start.startswith(tag)), None):
                text, self._closer, self._opened = start[len(opener) :], _TAGS[opener], True
            elif len(text) < 200 and any(tag.startswith(start) for tag in _TAGS):
                text, self._held = "", start if self._opened else text
            else:
                text, self._answering = start if self._opened else text, True
        yield "text", text

    def flush(self) -> tuple[Channel, str]:
        held, self._held = self._held, ""
        return "reasoning" if self._closer else "text", held


def outside_code(text: str) -> str:
    """`text` with its code blanked out, and everything else in its place."""
    return _CODE.sub(lambda code: " " * len(code[0]), text)


def split_unopened(text: str) -> tuple[str, str]:
    """Reasoning and answer, where the chat template wrote the opening tag into the prompt."""
    closer = _LONE_CLOSER.search(outside_code(text)) if "</think>" in text else None
    if not closer or "<think>" in text[: closer.start()]:
        return "", text
    return text[: closer.start()].strip(), text[closer.end() :].lstrip()
