"""The rows of the chat list and the Actions page, which are read without opening any chat."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct, ValidationError, convert
from msgspec.structs import asdict, replace

from . import events as e
from .entries import Call
from .history import title_of


class ChatRow(Struct, frozen=True):
    id: str
    title: str = ""  # "" until its first message
    status: e.ChatStatus = "answered"
    waiting: int = 0
    updated: Annotated[float, Meta(ge=0, le=e.MAX_TIME)] = 0
    length: int = 0
    origin: str = ""
    fork_step: int = 0
    inherited: int = 0
    remembered: bool = True
    listed: bool = True

    @classmethod
    def from_stored(cls, values: tuple[object, ...]) -> "ChatRow":
        """A row with a damaged or newer value is listed as failed, so that it can be deleted."""
        fields = dict(zip(cls.__struct_fields__, values, strict=True))
        try:
            return convert(fields, cls, strict=False)
        except ValidationError:
            row = cls(str(fields.pop("id")), "?")
        for name, value in fields.items():
            with suppress(ValidationError):
                row = convert(asdict(row) | {name: value}, cls, strict=False)
        return replace(row, status="failed", waiting=0)

    def after(self, event: e.Event) -> "ChatRow":
        row = replace(self, length=self.length + 1)
        match event:
            case e.UserMessage():
                return replace(row, title=row.title or title_of(event.text, event.attachments))
            case e.RunStarted():
                return replace(row, status="running", waiting=0, updated=event.at)
            case e.RunEnded():
                return replace(row, status=event.status, waiting=event.waiting)
            case e.Configured(options=options):
                title = options.title or row.title
                return replace(
                    row, title=title, remembered=options.remembered, listed=options.listed
                )
            case e.Inherited():
                row = replace(row, origin=event.origin, fork_step=event.step)
                return replace(row, inherited=row.length, updated=event.at)
        return row


@dataclass(frozen=True)
class Action:
    """A call that asked for approval: its plan, the decision and the outcome."""

    chat: str
    title: str  # the chat's
    call: Call


def versions(rows: list[ChatRow], chat: str, step: int) -> tuple[list[str], int]:
    """The chats that are the same before `step` and differ after it, and this chat's index."""
    by_id = {row.id: row for row in rows}
    ancestors = [chat]
    while (row := by_id.get(ancestors[-1])) and row.origin in by_id and row.fork_step >= step:
        ancestors.append(row.origin)
    family, found = [ancestors[-1]], [ancestors[-1]]
    for member in family:
        forks = [row for row in rows if row.origin == member and row.fork_step >= step]
        family += [row.id for row in forks]
        found += [row.id for row in forks if row.fork_step == step]
    age = {row.id: index for index, row in enumerate(rows)}
    found.sort(key=lambda id: age.get(id, 0))
    return found, found.index(next(id for id in ancestors if id in found))
