"""A text file as it is saved, so that a change keeps every byte outside it."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.text import encoding_of

LINE_END = re.compile(r"\r\n|\r|\n")
# These codecs write a BOM before every piece of text, so a piece needs the one without.
_BOMS = {
    "utf-8-sig": {codecs.BOM_UTF8: "utf-8", b"": "utf-8"},
    "utf-16": {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"},
    "utf-32": {codecs.BOM_UTF32_LE: "utf-32-le", codecs.BOM_UTF32_BE: "utf-32-be"},
}
_NAMES = {"gb18030": "GBK", "cp1252": "Windows-1252", "cp932": "Shift-JIS", "big5hkscs": "Big5"}
_NAMES |= {f"cp{page}": f"Windows-{page}" for page in (874, 949, *range(1250, 1258))}
_NAMES |= {"euc_jis_2004": "EUC-JP", "koi8-r": "KOI8-R"}


@dataclass(frozen=True)
class SavedText:
    path: Path
    text: str
    bom: bytes
    data: bytes  # after the BOM
    encoding: str

    @classmethod
    def of(cls, path: Path, data: bytes) -> "SavedText":
        found = encoding_of(data)
        boms = (each for each in _BOMS.get(found, {}).items() if data.startswith(each[0]))
        bom, encoding = next(boms, (b"", found))
        data = data.removeprefix(bom)
        text = _decoded(data, encoding)
        if text is None or "\0" in text:
            raise _not_text(path)
        return cls(path, text, bom, data, encoding)

    @property
    def legacy_encoding(self) -> str:
        """The encoding's usual name, or "" for Unicode, which is never a guess."""
        return _NAMES.get(self.encoding, "")

    def with_line_ends(self, text: str) -> str:
        """`text` with the line ends that this file begins with."""
        first = LINE_END.search(self.text)
        return LINE_END.sub(first[0], text) if first else text

    def replaced(self, start: int, end: int, text: str) -> bytes:
        """The file's bytes with `text` in place of the characters `start:end`.

        The rest is copied and not encoded again: the encoding may be a wrong guess, and Shift-JIS
        and Big5 have two spellings of some characters.
        """
        before, after = self.text[:start], self.text[end:]
        head = self.data[: len(before.encode(self.encoding, "replace"))]
        tail = self.data[len(self.data) - len(after.encode(self.encoding, "replace")) :]
        data = head + self._encode(text) + tail
        if _decoded(data, self.encoding) != before + text + after:
            raise _not_text(self.path)
        return self.bom + data

    def _encode(self, text: str) -> bytes:
        data = text.encode(self.encoding, "replace")
        # Reading it back also finds a look-alike: Shift-JIS would save "−" as "－".
        if (saved := data.decode(self.encoding)) != text:
            raise StepglassError(
                tr(
                    "{path} is saved as {encoding}, which cannot hold {character}. "
                    "Save it as UTF-8 first.",
                    path=self.path,
                    encoding=self.legacy_encoding or self.encoding,
                    character=repr(next(a for a, b in zip(text, saved, strict=False) if a != b)),
                )
            )
        return data


def _decoded(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except UnicodeError:
        return None


def _not_text(path: Path) -> StepglassError:
    return StepglassError(
        tr(
            "{path} is not text in a known encoding, so changing it could damage it. "
            "Write a new file instead.",
            path=path,
        )
    )
