"""Spell out the characters that a user cannot see, or that a terminal would obey."""

import re
import unicodedata
from functools import cache

# Compiled on first use: wide character classes take milliseconds, which start-up cannot spare.
_MAYBE_INVISIBLE = r"[^\n\t -~\u4e00-\u9fff]|[#*0-9](?=\ufe0f)"  # a keycap begins with ASCII
# Unicode's Default_Ignorable_Code_Point, unassigned ones included: a font draws nothing for them.
_IGNORABLE = (
    "\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
# Blank symbols, and the code points that Qt keeps for its own marks in a text.
_BLANK = "\u2800\U0001d159\ufdd0-\ufdef\ufffc\ufffe\uffff"
_INVISIBLE = f"[{_IGNORABLE}{_BLANK}]"
_EMOJI_JOINERS = "[\u200d\ufe0f\U000e007f]"
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def reveal_invisible(text: str) -> str:
    """Spell out invisible and direction-changing characters, as in `⟦U+202E⟧`.

    They stay only inside an emoji that is written exactly as Unicode lists it. Any freedom there,
    even an optional selector, could carry hidden data.
    """
    text = text.replace("\r\n", "\n")
    emoji = _joined_emoji() if re.search(_EMOJI_JOINERS, text) else {}
    emoji_end = 0

    def reveal(match: re.Match[str]) -> str:
        nonlocal emoji_end
        char, at = match[0], match.start()
        if at >= emoji_end and char in emoji:
            emoji_end = at + len(next((x for x in emoji[char] if text.startswith(x, at)), ""))
        if at < emoji_end:
            return char
        control = unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp")
        return _spell(match) if control or re.match(_INVISIBLE, char) else char

    return re.sub(_MAYBE_INVISIBLE, reveal, text)


def escape_controls(text: str) -> str:
    """Spell out only the control characters, which a terminal would take as commands."""
    return re.sub(_CONTROLS, _spell, text.replace("\r\n", "\n"))


def escape_json_controls(document: str) -> str:
    """Escape the control characters that JSON allows in a string. Its value stays the same."""
    return re.sub(r"[\x7f-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", document)


def _spell(match: re.Match[str]) -> str:
    return f"⟦U+{ord(match[0]):04X}⟧"


@cache
def _joined_emoji() -> dict[str, list[str]]:
    """The standard emoji that hold an invisible character: by first character, longest first."""
    from emoji import EMOJI_DATA, STATUS

    found: dict[str, list[str]] = {}
    for each in sorted(EMOJI_DATA, key=len, reverse=True):
        is_standard = EMOJI_DATA[each]["status"] == STATUS["fully_qualified"]
        if is_standard and re.search(_EMOJI_JOINERS, each):
            found.setdefault(each[0], []).append(each)
    return found
