"""The looks that change what text means: struck, hidden, raised, lowered, or in a symbol font.

anydoc drops them. So each reader writes marks into the text before anydoc reads it, and
`write_out` turns the marks into Markdown afterwards. The marks are Unicode's noncharacters, which
are reserved for such use.
"""

import re
from dataclasses import dataclass

from .omissions import Omission
from .symbols import in_unicode

TAB = "\ufdd6"  # anydoc would turn a real tab into a space
_STRUCK, _RAISED, _LOWERED = "\ufdd0\ufdd1", "\ufdd2\ufdd3", "\ufdd4\ufdd5"  # start and end
_MARK = re.compile("[\ufdd0-\ufdd6]")
_SMALL = "0123456789+-−=()"
_WRITTEN = {
    _RAISED: ("<sup>", "</sup>", str.maketrans(_SMALL, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")),
    _LOWERED: ("<sub>", "</sub>", str.maketrans(_SMALL, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")),
    _STRUCK: ("~~", "~~", {}),
}
MIN_SHIFT_POINTS = 3  # text is often moved by less only to line it up


@dataclass(frozen=True)
class Look:
    is_struck: bool = False
    is_hidden: bool = False
    shift: int = 0  # above 0 for raised text, below 0 for lowered text
    font: str = ""

    def marked(self, text: str, omissions: set[Omission]) -> str:
        if self.is_hidden:
            if text.strip():
                omissions.add(Omission.HIDDEN_TEXT)
            return ""
        text = in_unicode(text, self.font)
        if text and self.shift:
            text = text.join(_RAISED if self.shift > 0 else _LOWERED)
        return text.join(_STRUCK) if text and self.is_struck else text


def shift_of(points: float) -> int:
    """The `shift` of text that was moved up by so many points."""
    return int(points / MIN_SHIFT_POINTS)


def write_out(text: str) -> str:
    """Raised and lowered numbers get their own characters (10⁶), and other text gets tags."""
    if not _MARK.search(text):
        return text
    for marks in (_STRUCK, _RAISED, _LOWERED):  # a word may be saved in several pieces
        text = text.replace(marks[1] + marks[0], "")
    text = text.replace(TAB, "\t")
    for marks in _WRITTEN:
        text = re.sub(f"{marks[0]}([^{marks}]*){marks[1]}", _written, text)
    return _MARK.sub("", text)


def _written(found: re.Match[str]) -> str:
    start, end, small = _WRITTEN[found[0][0] + found[0][-1]]
    if not (words := found[1].strip()):
        return found[1]
    is_number = small and not words.strip(_SMALL)
    return found[1].replace(words, words.translate(small) if is_number else start + words + end, 1)
