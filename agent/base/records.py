"""The data types that every part shares."""

from typing import Any

from msgspec import Struct

Json = dict[str, Any]


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    """Stored in the log, so fields are only ever added, each with a default."""


class Image(Record, frozen=True):
    media_type: str
    data: bytes
