"""Spell out the characters that a person cannot see."""

import re
import unicodedata

_MAYBE_INVISIBLE = r"[^\n\t -~\u4e00-\u9fff]"
# Unicode counts these as letters or marks, but they are invisible.
_BLANK = (
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0d\uffa0"
    "\U000e0100-\U000e01ef]"
)


def reveal_invisible(text: str) -> str:
    """Spell out invisible and direction-changing characters, as in `⟦U+202E⟧`."""

    def spell(match: re.Match[str]) -> str:
        char = match[0]
        control = unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp")
        return f"⟦U+{ord(char):04X}⟧" if control or re.match(_BLANK, char) else char

    return re.sub(_MAYBE_INVISIBLE, spell, text.replace("\r\n", "\n"))
