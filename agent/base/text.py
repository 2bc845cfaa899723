"""Text at the edges: as people save it, as UTF-8 can hold it, and as it should be shown."""

import re
import unicodedata

# Compiled on first use: wide character classes take milliseconds, which start-up cannot spare.
_SURROGATE = "[\ud800-\udfff]"
_SUSPECT = r"[^\n\t -~\u4e00-\u9fff]"
# Letters and marks by their category, yet drawn as nothing.
_BLANK = (
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0d\uffa0"
    "\U000e0100-\U000e01ef]"
)


def decode(data: bytes) -> str:
    """Text saved as UTF-8 or UTF-16, with or without a BOM for the former, or as GBK."""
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

    return re.sub(_SUSPECT, spell, text.replace("\r\n", "\n"))


def one_line(text: str, most: int) -> str:
    """The start of `text` on a single line of at most `most` characters."""
    line = " ".join(text[: most * 8].split())
    return line if len(line) <= most else line[: most - 1] + "…"
