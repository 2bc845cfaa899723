"""Read the lines of an export as a stream, and refuse any other file from its first bytes."""

import io
import os
from collections.abc import Iterator

from ..base.language import tr

MAX_IMPORT_MB = 500
MAX_LINE_MB = 100  # the largest reply that we accept fits, even as base64
MAX_HEADER_BYTES = 1000
MAX_BLANK_LINES = 100  # in a row
PIECE_CHARS = 65_536


def not_an_export() -> ValueError:
    return ValueError(tr("this is not part of a Stepglass export"))


class TooLarge(ValueError):
    """Exporting the chat again would not help."""


class ExportLines:
    """Yields each line that is not blank, as UTF-8. Raises ValueError if one cannot be ours."""

    def __init__(self, file: io.BufferedReader) -> None:
        self.number = 0  # of the line that is being read
        self._size = self._known_size(file)
        self._bytes_read = 0
        # PowerShell's > writes UTF-16. One byte tells, and a pipe may not have a second yet.
        encoding = "utf-16" if file.peek(1)[:1] in (b"\xff", b"\xfe") else "utf-8-sig"
        if encoding == "utf-16":
            self._size //= 2  # the limit counts UTF-8, which is at least half as long
        # Bad bytes are let through here, so that the error can name their line.
        self._text = io.TextIOWrapper(file, encoding, "surrogateescape")

    def __iter__(self) -> Iterator[bytearray]:
        blank, is_header = 0, True
        while line := self._read_line(is_header):
            if line.isspace():
                blank += 1
                if blank > MAX_BLANK_LINES:
                    raise not_an_export()
            else:
                yield line
                blank, is_header = 0, False

    def _read_line(self, is_header: bool) -> bytearray:
        line = bytearray()
        while not line.endswith(b"\n") and (piece := self._read_piece(is_first=not line)):
            line += piece
            if is_header and len(line) > MAX_HEADER_BYTES:
                raise not_an_export()
            if len(line) > MAX_LINE_MB * 10**6:
                raise TooLarge(tr("a line can hold {count} MB", count=MAX_LINE_MB))
            self._bytes_read += len(piece)
            if not is_header and max(self._size, self._bytes_read) > MAX_IMPORT_MB * 10**6:
                raise TooLarge(tr("an export can hold {count} MB", count=MAX_IMPORT_MB))
        return line

    def _read_piece(self, is_first: bool) -> bytes:
        try:
            text = self._text.readline(PIECE_CHARS)
            self.number += bool(text) and is_first
            piece = text.encode()
        except UnicodeError:
            raise ValueError(tr("the text is neither UTF-8 nor UTF-16")) from None
        if is_first and len(text) == PIECE_CHARS and not piece.lstrip().startswith(b'{"'):
            raise not_an_export()
        return piece

    @staticmethod
    def _known_size(file: io.BufferedReader) -> int:
        """The file's size in bytes, or 0 for a pipe."""
        if not file.seekable():
            return 0
        start = file.tell()
        size = file.seek(0, os.SEEK_END) - start
        file.seek(start)
        return size
