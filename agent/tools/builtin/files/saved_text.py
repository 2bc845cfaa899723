"""A text file's encoding and line ends, so that a change keeps them."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.text import decode

LINE_END = re.compile(r"\r\n|\r|\n")
_ENCODINGS = (
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"", "gb18030"),
    (b"", "cp1252"),
)


@dataclass(frozen=True)
class SavedText:
    path: Path
    text: str = ""
    bom: bytes = b""
    encoding: str = "utf-8"

    @classmethod
    def of(cls, path: Path, data: bytes) -> "SavedText":
        """Find the encoding that reproduces `data` exactly, so that unedited text is kept."""
        text = decode(data)
        for bom, encoding in _ENCODINGS:
            if "\0" not in text and bom + text.encode(encoding, "replace") == data:
                return cls(path, text, bom, encoding)
        raise StepglassError(
            tr(
                "{path} is not text in UTF-8, UTF-16 or GBK, so changing it could damage it. "
                "Write a new file instead.",
                path=path,
            )
        )

    def with_line_ends(self, text: str) -> str:
        """`text` with the line ends that this file begins with."""
        first = LINE_END.search(self.text)
        return LINE_END.sub(first[0], text) if first else text

    def encode(self, text: str) -> bytes:
        try:
            return self.bom + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise StepglassError(
                tr(
                    "{path} is saved as {encoding}, which cannot hold {character}. "
                    "Save it as UTF-8 first.",
                    path=self.path,
                    encoding=self.encoding,
                    character=repr(text[error.start]),
                )
            ) from error
