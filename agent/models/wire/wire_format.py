"""The interface of a wire format: how a request is written, and how its reply is read.

To add a format, implement `WireFormat` in a new file and list it in `formats.py`.
"""

import base64
from abc import ABC, abstractmethod

from ...base.records import Image, Json
from ...config.settings import Profile
from ..compat.dialect import Dialect
from ..messages import Message, ProviderData
from .partial_reply import PartialReply


class DocumentReader(ABC):
    """Reads the JSON documents of one response into a PartialReply."""

    ended = False  # True once the format's final document has arrived

    def __init__(self, partial: PartialReply) -> None:
        self._partial = partial

    @abstractmethod
    def recognises(self, document: Json) -> bool:
        """Return whether the document's shape shows that the reply is in this format."""

    def is_trailer(self, document: Json) -> bool:
        """Return whether an unrecognised document adds to the reply that is being read."""
        return False

    @abstractmethod
    def read(self, document: Json) -> None:
        """Add the document's content to the reply, or raise RequestFailure."""

    def close(self) -> None:  # noqa: B027 (a reader need not hold anything back)
        """Add whatever had to wait for the end of the response."""


class WireFormat(ABC):
    label: str  # the format's name on screen
    path: str  # what follows the endpoint's base address
    history_key: str  # the field of the request that holds the messages

    @abstractmethod
    def parameters(
        self, profile: Profile, dialect: Dialect, max_tokens: int | None, schema: Json | None
    ) -> Json:
        """Return the parameters that only this format has. Empty values are dropped later."""

    @abstractmethod
    def tool(self, function: Json) -> Json:
        """Return the entry in `tools` for a function's name, description and parameters."""

    @abstractmethod
    def tool_choice(self, name: str) -> Json:
        """Return the `tool_choice` that makes the model call this tool."""

    @abstractmethod
    def items(self, message: Message, origin: str, dialect: Dialect) -> list[Json]:
        """Return a message's entries in the history. `origin` names the model that gets them."""

    @abstractmethod
    def reader(self, partial: PartialReply) -> DocumentReader:
        """Return a new reader for one response."""


def provider_fields(opaque: ProviderData | None, origin: str, dialect: Dialect) -> Json:
    """Return the fields to send back. Only the model that wrote them may get them."""
    wanted = dialect.quirks.isdisjoint(("no_opaque", "bad_opaque"))
    return opaque.fields if opaque and opaque.origin == origin and wanted else {}


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}"


def result_text(message: Message) -> str:
    return message.text if message.text.strip() else "(no output)"
