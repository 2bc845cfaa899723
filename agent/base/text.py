"""Decode text from files, and make text safe to store and to show."""

import re

# Compiled on first use: wide character classes take milliseconds, which start-up cannot spare.
_SURROGATE = "[\ud800-\udfff]"


def decode(data: bytes) -> str:
    """Decode UTF-8 (with or without a BOM), UTF-16 with a BOM, or GBK."""
    if data.isascii():  # the library takes a tenth of our start-up time to import
        return data.decode()
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "gb18030"]).unicode_markup or ""


def storable(text: str) -> str:
    """Replace lone surrogates, which JSON escapes and file names allow and UTF-8 does not."""
    return re.sub(_SURROGATE, "\ufffd", text)


def one_line(text: str, max_chars: int) -> str:
    """The start of `text` on a single line of at most `max_chars` characters."""
    line = " ".join(text[: max_chars * 8].split())
    return line if len(line) <= max_chars else line[: max_chars - 1] + "…"
