"""A tool as its server describes it, and the user's marks on the tools that only read."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ...base.atomic import save_text
from ...base.records import Json


@dataclass(frozen=True)
class Definition:
    name: str
    description: str
    parameters: Json
    read_hint: bool
    digest: str  # a hash of the whole definition and of the server's identity


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class ReadMarks:
    """Each mark holds a definition's digest, so it expires when the definition changes."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def load(self) -> dict[str, str]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, str])
        except (OSError, ValueError):
            return {}  # with no marks every tool asks, which is the safe side

    def save(self, marks: dict[str, str]) -> None:
        save_text(self._path, json.dumps(marks, indent=2) + "\n")
