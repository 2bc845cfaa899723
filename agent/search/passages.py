"""Choose the texts of a chat that are indexed, and split long texts into passages."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from ..log import events as e

MAX_PASSAGE_CHARS = 400  # even in Chinese this fits a small embedding model
OVERLAP_CHARS = 40  # where there is no place to cut, so that a phrase is whole on one side
MAX_RESULT_CHARS = 100_000  # the rest of a tool's result is not indexed
QUOTING_TOOLS = ("search_memory", "search_files", "read_result")

Kind = Literal["person", "assistant", "attachment", "title", "note", "result"]

_CUTS = [re.compile(rf"(?s).*{end}") for end in (r"(?:[\n。！？]|[.!?]\s)", r"[\s，；、]")]


@dataclass(frozen=True)
class Text:
    kind: Kind
    text: str
    seq: int = 0
    at: float = 0
    name: str = ""  # a later text of the same name takes this one's place


def cut(text: str) -> Iterator[str]:
    """Passages that end with a sentence where they can, and else with a word."""
    start = 0
    while start < len(text):
        end = following = start + MAX_PASSAGE_CHARS
        if end < len(text):
            places = (each.match(text, start + MAX_PASSAGE_CHARS // 2, end) for each in _CUTS)
            place = next(filter(None, places), None)
            end, following = (place.end(), place.end()) if place else (end, end - OVERLAP_CHARS)
        if passage := text[start:end].strip():
            yield passage
        start = following


def texts_of(events: Iterable[e.Event], after: int, skipped: set[int | str]) -> Iterator[Text]:
    """What the user and the assistant said, and what tools returned. A search's own results are
    left out, so that a search never finds an earlier search.

    `skipped` tracks the summary and sub-agent steps, and the searches, whose ends are to come.
    """
    for seq, event in enumerate(events, after + 1):
        if isinstance(event, e.ModelReplied):
            calls = zip(event.reply.calls, event.calls, strict=False)
            skipped.update(call.id for asked, call in calls if asked.name in QUOTING_TOOLS)
        match event:
            case e.UserMessage():
                yield Text("person", event.text, seq, event.at, event.id)
                for each in event.attachments:
                    yield Text("attachment", f"{each.name}\n{each.text}", seq, event.at)
            case e.MessageEdited():
                yield Text("person", event.text, seq, event.at, event.id)
            case e.ModelRequested() if event.parent or event.purpose != "reply":
                skipped.add(event.step)
            case e.ModelReplied() if event.step in skipped:
                skipped.remove(event.step)
            case e.ModelReplied():
                yield Text("assistant", event.reply.text, seq, event.at)
            case e.CalledByHand() if event.tool in QUOTING_TOOLS:
                skipped.add(event.id)
            case e.ToolFinished() if event.call in skipped:
                skipped.remove(event.call)
            case e.ToolFinished() if event.status == "ok" and not event.outcome.sources:
                text = event.outcome.text[:MAX_RESULT_CHARS]
                yield Text("result", text, seq, event.at, event.call)
            case e.Configured() if event.options.title:  # any other title repeats a message
                yield Text("title", event.options.title, 0, event.at, "title")
