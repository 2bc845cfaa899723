"""A chat as JSON Lines: a header, the requests and replies, every event, and an end mark."""

import base64
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from ..base.errors import StepglassError
from ..base.language import tr
from . import events as e
from .bodies import Link, digest
from .forks import body_ids, inherit
from .history import History
from .store import Row, Store, decode, encode

FORMAT, VERSION = "stepglass-chat", 1


def export_lines(store: Store, chat: str) -> Iterator[bytes]:
    rows = store.rows(chat)
    links = list(store.bodies.links(chat, body_ids(decode(*row) for row in rows)))
    lines: list[dict[str, Any]] = [{"format": FORMAT, "version": VERSION}]
    for id in dict.fromkeys(link.slice for link in links):
        data = store.bodies.slice(id)
        try:
            lines.append({"slice": id.hex(), "text": data.decode()})
        except UnicodeDecodeError:
            lines.append({"slice": id.hex(), "base64": data})
    lines += [{"link": x.id.hex(), "after": x.parent.hex(), "of": x.slice.hex()} for x in links]
    lines += [{"event": name, "body": msgspec.Raw(body)} for name, body in rows]
    lines.append({"end": len(rows)})
    return (msgspec.json.encode(line) + b"\n" for line in lines)


def import_lines(store: Store, lines: Iterable[str]) -> str:
    """Check the whole export, and only then store it as a new chat, whose id is returned."""
    reader, number = _ExportReader(), 0
    try:
        for number, line in enumerate(lines, 1):  # noqa: B007 - the error names the line
            if line.strip():
                reader.read_line(msgspec.json.decode(line, type=dict[str, Any]))
        if not reader.ended:
            raise ValueError(tr("the file ends too early"))
    except (ValueError, LookupError, TypeError, RecursionError, msgspec.MsgspecError) as error:
        cause = tr("{name} is missing", name=error) if isinstance(error, KeyError) else error
        raise StepglassError(
            tr(
                "Cannot import: line {line}: {cause}. Nothing was imported. "
                "Export the chat again, as JSONL.",
                line=max(number, 1),
                cause=cause,
            )
        ) from error
    history = reader.history
    added = inherit(history)
    if history.open_calls or history.status in ("running", "approval"):
        added.append(e.RunEnded("paused"))
    # A file may not switch on a tool that this home keeps off.
    options = msgspec.structs.replace(history.options, listed=True, tools_on=())
    if options != history.options:
        added.append(e.Configured(options))
    chat = e.new_id()
    rows = [*reader.rows, *map(encode, added)]
    store.create(chat, rows, reader.links.values(), reader.used_slices())
    return chat


class _ExportReader:
    def __init__(self) -> None:
        self.history = History()
        self.rows: list[Row] = []
        self.links: dict[str, Link] = {}
        self.slices: dict[str, bytes] = {}
        self.begun = self.ended = False

    def used_slices(self) -> Iterator[bytes]:
        return (self.slices[id] for id in {link.slice.hex() for link in self.links.values()})

    def read_line(self, line: dict[str, Any]) -> None:
        match line:
            case {"format": name, "version": int(version)} if name == FORMAT and not self.begun:
                if version > VERSION:
                    raise ValueError(tr("it is from a newer Stepglass, so update this one first"))
                self.begun = True
            case _ if not self.begun or self.ended:
                raise ValueError(tr("this is not part of a Stepglass export"))
            case {"slice": str(id), "text": str(text)}:
                self._slice(id, text.encode())
            case {"slice": str(id), "base64": str(text)}:
                self._slice(id, base64.b64decode(text))
            case {"link": str(id), "after": str(parent), "of": str(slice)}:
                link = Link.after(self.links[parent].id if parent else b"", bytes.fromhex(slice))
                self._expect(link.id.hex() == id and slice in self.slices)
                self.links[id] = link
            case {"event": str(name), "body": dict(body)}:
                self.rows.append((name, msgspec.json.encode(body)))
                event = decode(*self.rows[-1])
                self._expect(all(id in self.links for id in body_ids([event])))
                self.history.apply(event)
            case {"end": int(count)}:
                self._expect(count == len(self.rows) and bool(self.history.messages))
                self.ended = True
            case _:
                raise ValueError(tr("this is not part of a Stepglass export"))

    def _slice(self, id: str, data: bytes) -> None:
        self._expect(digest(data).hex() == id)
        self.slices[id] = data

    def _expect(self, intact: bool) -> None:
        if not intact:
            raise ValueError(tr("something here was changed, or a line before it is missing"))
