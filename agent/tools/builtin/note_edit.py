"""The user's own edit of a note. It keeps the encoding, and overwrites only what was read."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import StepglassError
from ...base.language import tr
from ...base.text import storable
from .files import changes, hard_links
from .files.saved_text import SavedText

_LINE_END = re.compile("\r\n|[\r\n\u2029]")  # an editor shows each of these as a new line


@dataclass(frozen=True)
class NoteEdit:
    saved: SavedText
    fingerprint: str
    warning: str  # to show before the user saves

    @classmethod
    def begin(cls, path: Path) -> "NoteEdit":
        if (data := changes.read_if_present(path)) is None:
            raise StepglassError(tr("{path} is no longer there.", path=path))
        warning = tr(
            "This note has another name too (a hard link). Saving breaks that link, and the "
            "other name keeps the earlier content."
        )
        is_linked = hard_links.is_linked(path)
        return cls(SavedText.of(path, data), changes.fingerprint(data), warning * is_linked)

    @property
    def text(self) -> str:
        return _LINE_END.sub("\n", self.saved.text)

    def save(self, text: str) -> Path:
        path, data = self.saved.path, self._bytes_for(storable(text))
        is_newly_linked = hard_links.is_linked(path) and not self.warning
        if (
            is_newly_linked
            or changes.fingerprint(changes.read_if_present(path)) != self.fingerprint
        ):
            raise StepglassError(
                tr(
                    "The note was changed, moved or deleted while you edited it, so it was left "
                    "as it is. Save your text as a copy."
                )
            )
        if text != self.text:
            changes.replace(path, self.fingerprint, _within_limit(path, data))
        return path

    def save_copy(self, text: str) -> Path:
        """The copy is UTF-8, which can hold any text."""
        path = self.saved.path
        data = _within_limit(path, storable(text).encode())
        return changes.create(path.parent, path.stem, ".md", data)

    def _bytes_for(self, text: str) -> bytes:
        """The bytes before the first change and after the last one stay as they are."""
        old = self.text
        head = len(os.path.commonprefix([old, text]))  # noqa: RUF071
        tail = len(os.path.commonprefix([old[head:][::-1], text[head:][::-1]]))  # noqa: RUF071
        characters = re.findall(r"\r\n|.", self.saved.text, re.DOTALL)  # one for each of `old`
        start, end = (sum(map(len, characters[:count])) for count in (head, len(old) - tail))
        middle = self.saved.with_line_ends(text[head : len(text) - tail])
        return self.saved.replaced(start, end, middle)


def _within_limit(path: Path, data: bytes) -> bytes:
    if len(data) > changes.MAX_MEGABYTES * 2**20:
        raise changes.too_large(path)
    return data
