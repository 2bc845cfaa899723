"""Decode text from files, and make text safe to store and to show."""

import re

# Compiled on first use: wide character classes take milliseconds, which start-up cannot spare.
_SURROGATE = "[\ud800-\udfff]"


def encoding_of(data: bytes, *expected: str) -> str:
    """The codec that reads `data`. `expected` is what a server or a convention says that it is."""
    # The library is too slow to import at start-up. Japanese mail is ASCII with escapes.
    if data.isascii() and b"\x1b$" not in data:
        return "utf-8"
    from .encoding import detect_encoding

    return detect_encoding(data, *expected)


def decode(data: bytes, *expected: str) -> str:
    """The text, without a BOM. A byte that its encoding does not have becomes U+FFFD."""
    return data.decode(encoding_of(data, *expected), "replace")


def storable(text: str) -> str:
    """Replace lone surrogates, which JSON escapes and file names allow and UTF-8 does not."""
    return text if text.isascii() else re.sub(_SURROGATE, "\ufffd", text)


def one_line(text: str, max_chars: int) -> str:
    """The start of `text` on a single line of at most `max_chars` characters."""
    line = " ".join(text[: max_chars * 8].split())
    return line if len(line) <= max_chars else line[: max_chars - 1] + "…"
