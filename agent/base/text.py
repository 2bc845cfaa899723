"""Decode text from files, and make text safe to store and to show."""

import re
import unicodedata

# Compiled on first use: wide character classes take milliseconds, which start-up cannot spare.
_SURROGATE = "[\ud800-\udfff]"
_MAYBE_INVISIBLE = r"[^\n\t -~\u4e00-\u9fff]"
# Unicode counts these as letters or marks, but they are invisible.
_BLANK = (
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0d\uffa0"
    "\U000e0100-\U000e01ef]"
)


def decode(data: bytes) -> str:
    """Decode UTF-8 (with or without a BOM), UTF-16 with a BOM, or GBK."""
    if data.isascii():  # the library takes a tenth of our start-up time to import
        return data.decode()
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "gb18030"]).unicode_markup or ""


def storable(text: str) -> str:
    """Replace lone surrogates, which JSON escapes and file names allow and UTF-8 does not."""
    return re.sub(_SURROGATE, "\ufffd", text)


def reveal_invisible(text: str) -> str:
    """Spell out invisible and direction-changing characters, as in `⟦U+202E⟧`."""

    def spell(match: re.Match[str]) -> str:
        char = match[0]
        control = unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp")
        return f"⟦U+{ord(char):04X}⟧" if control or re.match(_BLANK, char) else char

    return re.sub(_MAYBE_INVISIBLE, spell, text.replace("\r\n", "\n"))


def one_line(text: str, max_chars: int) -> str:
    """The start of `text` on a single line of at most `max_chars` characters."""
    line = " ".join(text[: max_chars * 8].split())
    return line if len(line) <= max_chars else line[: max_chars - 1] + "…"
