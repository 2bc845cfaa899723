"""A Plan is what the user approves. An Outcome is the result of a tool call."""

import hashlib
from typing import Literal

import msgspec

from ..base.invisible import reveal_invisible
from ..base.records import Image, Json, Record
from ..documents.table_records import ResultTable
from .sources import Source

# Bytes under this key of an undo receipt are stored apart from the chat's events.
UNDO_COPY = "undo_copy"


class Plan(Record, frozen=True):
    """Exactly what a tool call will do, described in the user's language."""

    title: str  # "Send this email?"
    button: str  # "Send email"
    view: Literal["table", "text", "mail", "diff", "document"] = "table"
    fields: tuple[tuple[str, str], ...] = ()  # label and value: a mail's headers, a file's path
    body: str = ""  # a mail's or a note's text, or a unified diff
    warnings: tuple[str, ...] = ()
    undoable: bool = False
    recipients: tuple[str, ...] = ()  # bare addresses, to warn of a first mail to one
    host: str = ""  # set if the user may allow this host for the rest of the chat
    data: Json = {}  # noqa: RUF012 - all that `commit` needs; msgspec copies the default
    list_argument: str = ""  # the body has a line for each entry of it, which can be unticked

    @property
    def items(self) -> list[str]:
        return self.body.split("\n") if self.list_argument else []

    def digest(self) -> str:
        """Equal for equal plans, and for no others."""
        return hashlib.sha256(msgspec.json.encode(self, order="deterministic")).hexdigest()

    def text(self) -> str:
        """The whole plan as plain text, with nothing hidden."""
        fields = [f"{label}: {value}".replace("\n", "\n    ") for label, value in self.fields]
        head = "\n".join([self.title, *self.warnings, *fields])
        return reveal_invisible(f"{head}\n\n{self.body}" if self.body else head)


class Outcome(Record, frozen=True):
    """What really happened, for the model and the user alike."""

    text: str
    ok: bool = True
    undo: Json | None = None  # the receipt: what the tool needs to undo the call
    file: str = ""  # a file that was made, which the user can open with a click
    urls: tuple[str, ...] = ()  # a search's hits, which may then be fetched without approval
    images: tuple[Image, ...] = ()
    sources: tuple[Source, ...] = ()  # the passages of files that the text quotes
    traceback: str = ""  # of an exception: for the user only
    table: ResultTable | None = None  # set if the text is a query's result
