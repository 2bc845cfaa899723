"""Parse JSON as weak models write it: comments, bare keys, other quotes, full-width punctuation.

Repair libraries guess: they close what was cut off and trim what stands in a string. A guess here
would become an email or a file, so this reader forgives punctuation and refuses everything else.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from ...base.records import Json
from ...base.text import storable

MAX_DEPTH = 32
MAX_VALUES = 20_000

# Atomic groups, because Python before 3.11.5 mismatches possessive ones.
_SPACE_OR_COMMENT = re.compile(
    r"(?>(?:[\s\ufeff\u200b]+|(?://|#)[^\n]*|/\*.*?(?:\*/|\Z))*)", re.DOTALL
)
_OPENER = re.compile("[{｛]")
_KEY = re.compile(r'“(\w+)"|([\w$.-]+)')  # in mismatched quotes, or in none
_BARE = re.compile(r"""(?>(?:[^\s,，{}｛｝\[\]［］】"“”]|[ \t]++(?!//|/\*|#))+)""")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,300})(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_LITERALS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}
_QUOTES = {'"': '"', "'": "'", "“": "”", "”": "”", "‘": "’", "「": "」", "＂": "＂"}
_AFTER_STRING = re.compile(r"\s*+(?:[,，:：}｝\]］】]|//|/\*|#|\Z)")
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\.", re.DOTALL)


class Unreadable(ValueError):
    """The text is not JSON by any safe reading. The message is for the model."""


class Unfinished(Unreadable):
    def __init__(self) -> None:
        super().__init__("the JSON stops before its end")


class WrittenFloat(float):
    """A number that remembers its digits: as a version or a price, 1.10 is not 1.1."""

    text: str


def parse(text: str) -> Any:
    """Return the one value that `text` holds."""
    reader = _Reader(text)
    value = reader.value(0)
    if reader.peek():
        raise reader.expected("the end")
    return value


def objects(text: str) -> Iterator[tuple[Json, int]]:
    """Yield each outermost object and its end. A broken one raises, so no part of it is used."""
    reader = _Reader(text)
    while opener := _OPENER.search(text, reader.position):
        reader.position, reader.saw_key = opener.start(), False
        try:
            yield reader.value(0), reader.position
        except Unreadable as error:
            if reader.saw_key or reader.values > MAX_VALUES or isinstance(error, Unfinished):
                raise  # otherwise it was a brace in prose


def find_object(text: str) -> Json | None:
    """Return the first complete object in `text`, and ignore any text around it."""
    try:
        return next((found for found, _ in objects(text)), None)
    except Unreadable:
        return None


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.values = 0
        self.saw_key = False  # a key and its colon were read, so this was meant as JSON

    def peek(self) -> str:
        if gap := _SPACE_OR_COMMENT.match(self.text, self.position):
            self.position = gap.end()
        return self.text[self.position : self.position + 1]

    def take(self, chars: str) -> bool:
        if not (char := self.peek()):
            raise Unfinished
        self.position += char in chars
        return char in chars

    def expected(self, what: str) -> Unreadable:
        return Unreadable(f"expected {what} at {self.text[self.position : self.position + 20]!r}")

    def value(self, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise Unreadable(f"it is nested more than {MAX_DEPTH} deep")
        self.values += 1
        if self.values > MAX_VALUES:
            raise Unreadable(f"it holds more than {MAX_VALUES} values")
        if self.take("{｛"):
            found: Json = {}
            for _ in self.members("}｝"):
                key = self.key()
                value = self.value(depth + 1)
                if found.setdefault(key, value) != value:
                    raise Unreadable(f"{key!r} is given twice")
            return found
        if self.take("[［【"):
            return [self.value(depth + 1) for _ in self.members("]］】")]
        return self.string() if self.peek() in _QUOTES else self.bare()

    def members(self, closers: str) -> Iterator[None]:
        while not self.take(closers):
            yield
            end = self.position
            separated = self.take(",，") or "\n" in self.text[end : self.position]
            if not separated and self.peek() not in closers:
                raise self.expected('a comma (write a quote inside a string as \\")')

    def key(self) -> str:
        if simple := _KEY.match(self.text, self.position):
            self.position, key = simple.end(), storable(simple[2] or simple[1])
        elif self.peek() in _QUOTES:
            key = self.string()
        else:
            raise self.expected("a key")
        if not self.take(":：="):
            raise self.expected("a colon")
        self.saw_key = True
        return key

    def bare(self) -> Any:
        if not (match := _BARE.match(self.text, self.position)):
            raise self.expected("a value")
        word = match[0].rstrip()
        if word.lstrip("+-") in ("NaN", "Infinity", "undefined", "...", "…"):
            raise self.expected("a value")
        self.position = match.end()
        if not (number := _NUMBER.fullmatch(word)):
            return _LITERALS.get(word, storable(word))
        if not number.lastindex:
            return int(word)
        written = WrittenFloat(word)
        written.text = word
        if abs(written) == float("inf"):
            raise Unreadable(f"{word[:20]} is too large a number")
        return written

    def string(self) -> str:
        opener, start, depth = self.text[self.position], self.position + 1, 0
        closer = _QUOTES[opener]
        for mark in re.compile(rf"\\.|[{opener}{closer}]", re.DOTALL).finditer(self.text, start):
            if mark[0] != closer:
                depth += mark[0] == opener
            elif depth:  # Chinese quotes nest
                depth -= 1
            elif closer not in "'’" or _AFTER_STRING.match(self.text, mark.end()):
                self.position = mark.end()
                return storable(_unescape(self.text[start : mark.start()], opener + closer))
        raise Unfinished


def _unescape(body: str, quotes: str) -> str:
    literal = f"\"'/\\{quotes}"
    escapes = {match[0] for match in _ESCAPE.finditer(body)}
    unknown = {each for each in escapes if len(each) == 2 and each[1] not in literal + "bfnrt"}
    if unknown and any(each[1] not in quotes for each in escapes - unknown):
        # In C:\Users\new the \n is no line break; in "\$5\n" it is one.
        raise Unreadable(f"{min(unknown)} is not an escape (write each backslash twice)")
    meaning = {
        each: each[1] if each[1] in literal else json.loads(f'"{each}"')
        for each in escapes - unknown
    }
    return _ESCAPE.sub(lambda match: meaning.get(match[0], match[0]), body)
