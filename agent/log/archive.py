"""A chat as JSON Lines: a header, the requests and replies, every event, and an end mark."""

import io
from collections.abc import Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import msgspec

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.nesting import nests_too_deeply
from ..base.text import one_line
from . import events as e
from .bodies import Link, digest
from .export_file import ExportLines, TooLarge, not_an_export
from .forks import body_ids, inherit
from .history import History
from .store import Row, Store, decode, encode

FORMAT, VERSION = "stepglass-chat", 2
MAX_NUMBER = 2**63
TIME_FIELDS = ("at", "first_token")
MAX_BUFFERED_BYTES = 1_000_000  # further requests and replies wait in a temporary file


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


def import_file(store: Store, path: Path) -> str:
    """Check the whole export, and only then store it as a new chat, whose id is returned."""
    try:
        with path.open("rb") as file:
            return import_stream(store, file)
    except OSError as error:
        raise StepglassError(
            tr(
                "Cannot import {path}: {cause}. Nothing was imported. "
                "Check its permissions, and that the disk is not full.",
                path=path,
                cause=error,
            )
        ) from error


def import_stream(store: Store, file: io.BufferedReader) -> str:
    # In the home, because the system's temporary folder may be held in memory.
    folder = str(store.database.path.parent)
    with SpooledTemporaryFile(MAX_BUFFERED_BYTES, dir=folder) as spool:
        reader = _ExportReader(spool)
        _read_all(reader, ExportLines(file))
        return _store_chat(store, reader)


def _read_all(reader: "_ExportReader", lines: ExportLines) -> None:
    try:
        for line in lines:
            reader.read_line(line)
        if not reader.ended:
            raise ValueError(tr("the file ends too early"))
    except TooLarge as error:
        raise StepglassError(
            tr(
                "Cannot import: {cause}. Nothing was imported. "
                "Fork the chat at an earlier step, and export the fork.",
                cause=error,
            )
        ) from error
    except (ValueError, LookupError, TypeError, RecursionError, msgspec.MsgspecError) as error:
        cause = tr("{name} is missing", name=error) if isinstance(error, KeyError) else error
        raise StepglassError(
            tr(
                "Cannot import: line {line}: {cause}. Nothing was imported. "
                "Export the chat again, as JSONL.",
                line=max(lines.number, 1),
                cause=one_line(str(cause), 300),
            )
        ) from error


def _store_chat(store: Store, reader: "_ExportReader") -> str:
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


def _is_in_range(value: object, field: str = "") -> bool:
    """Whether SQLite can store an event's numbers, and the views can calculate with them."""
    match value:
        case str() | None:
            return True
        case int() | float():
            return 0 <= value < e.MAX_TIME if field in TIME_FIELDS else abs(value) < MAX_NUMBER
        case msgspec.Struct():
            return all(map(_is_in_range, msgspec.structs.astuple(value), value.__struct_fields__))
        case tuple():
            return all(map(_is_in_range, value))
        case dict():
            return not nests_too_deeply(value)
    return True


class _Line(msgspec.Struct, gc=False):
    """The fields of every kind of line. Any others are skipped without being built in memory."""

    format: str | None = None
    version: int | None = None
    slice: str | None = None
    text: str | None = None
    base64: bytes | None = None
    link: str | None = None
    after: str | None = None
    of: str | None = None
    event: str | None = None
    body: msgspec.Raw = msgspec.Raw()
    end: int | None = None


class _ExportReader:
    def __init__(self, spool: IO[bytes]) -> None:
        self.history = History()
        self.rows: list[Row] = []
        self.links: dict[str, Link] = {}
        self.slices: dict[str, tuple[int, int]] = {}  # each one's start and size in the spool
        self.begun = self.ended = False
        self._spool = spool

    def used_slices(self) -> Iterator[bytes]:
        for start, size in sorted({self.slices[link.slice.hex()] for link in self.links.values()}):
            self._spool.seek(start)
            yield self._spool.read(size)

    def read_line(self, data: bytearray) -> None:
        try:
            line = msgspec.json.decode(data, type=_Line)
        except msgspec.DecodeError:
            if self.begun and data.startswith(b"{"):
                raise  # a damaged line of ours, so the details help
            raise not_an_export() from None
        match line:
            case _Line(format=name, version=int(version)) if name == FORMAT and not self.begun:
                if version > VERSION:
                    raise ValueError(tr("it is from a newer Stepglass, so update this one first"))
                self.begun = True
            case _ if not self.begun or self.ended:
                raise not_an_export()
            case _Line(slice=str(id), text=str(text)):
                self._slice(id, text.encode())
            case _Line(slice=str(id), base64=bytes(raw)):
                self._slice(id, raw)
            case _Line(link=str(id), after=str(parent), of=str(slice)):
                link = Link.after(self.links[parent].id if parent else b"", bytes.fromhex(slice))
                self._expect(link.id.hex() == id and slice in self.slices)
                self.links[id] = link
            case _Line(event=str(name)) if (body := bytes(line.body)).startswith(b"{"):
                self.rows.append((name, body))
                event = decode(name, body)
                if not name.isascii() or not _is_in_range(event):  # it would open as damaged
                    raise ValueError(tr("a value is out of range"))
                self._expect(all(id in self.links for id in body_ids([event])))
                self.history.apply(event)
            case _Line(end=int(count)):
                self._expect(count == len(self.rows) and bool(self.history.messages))
                self.ended = True
            case _:
                raise not_an_export()

    def _slice(self, id: str, data: bytes) -> None:
        self._expect(digest(data).hex() == id)
        self.slices[id] = self._spool.tell(), len(data)
        self._spool.write(data)

    def _expect(self, intact: bool) -> None:
        if not intact:
            raise ValueError(tr("something here was changed, or a line before it is missing"))
