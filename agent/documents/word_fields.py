"""The fields of Word that draw something and save no result. They are alike in all its formats."""

import re

from .symbols import in_unicode

_SYMBOL = re.compile(r'\s*SYMBOL\s+(0x[0-9a-f]{1,4}|[1-9]\d{0,3})\b(?:.*\\f\s*"([^"]*)")?', re.I)
_BUTTON = re.compile(r"\s*MACROBUTTON\s+\S+\s+(.*)", re.I)
_EQUATION = re.compile(r'\s*EQ\s(?:\s*\\\*\s*(?:"[^"]*"|\w+))*(.*)', re.I)
_OVERLAY = r"\\o(?:\s*\\a\w)?\s*"
_REWRITES = (
    (_OVERLAY + r"\(\\s\\(?:up|do)\s*\d*\((.*?)\)[,;](.*)\)", r"\2(\1)"),  # a pinyin guide
    (_OVERLAY + r"\([□☐][,;]\s*[√✓✔]\)", "☑"),
    (_OVERLAY + r"\([□☐][,;]\s*[×✗xX]\)", "☒"),
    (_OVERLAY + r"\(○[,;](.*?)\)", r"(\1)"),
    (r"\\f\s*\(([^(),;]*)[,;]([^()]*)\)", r"(\1)/(\2)"),
)
MAX_INSTRUCTION_CHARS = 500


def field_text(instruction: str) -> str:
    """What the field shows, or "" for the kinds of field that save their result as text."""
    instruction = instruction[:MAX_INSTRUCTION_CHARS]
    if symbol := _SYMBOL.match(instruction):
        return in_unicode(chr(max(int(symbol[1], 0), 32)), symbol[2] or "")
    if button := _BUTTON.match(instruction):
        return button[1].strip()
    if not (equation := _EQUATION.match(instruction)):
        return ""
    text = equation[1].strip()
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text, flags=re.I)
    return text
