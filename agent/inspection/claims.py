"""Finds the actions that an answer claims. The phrases are in `resources/phrases.toml`."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from .. import resources

SCANNED_CHARS = 4000  # at each end of an answer, since that is where it reports an action

# Code, quoted lines and words in quotation marks are not the model's own voice.
_QUOTED = re.compile(r'```.*?(?:```|\Z)|^ *>[^\n]*|"[^"\n]{,200}"|“[^”\n]{,200}”', re.S | re.M)
_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|\.(?=\w))+[.!?。！？]?")
_CLAUSE = re.compile(r"[,;，；—]| but | and (?=I |\w+ (?:will|should|can) )| so ")


class Claim(NamedTuple):
    action: str  # "mail", "note", "file" or "other"
    sentence: str


def has_phrase(phrase: str, text: str) -> bool:
    return _patterns()[phrase].search(text[:SCANNED_CHARS].replace("’", "'")) is not None


def compile_phrases() -> None:
    """Do ahead, in a thread, what would otherwise delay the first answer that is shown."""
    _patterns()


def find_claims(answer: str) -> Iterator[Claim]:
    if len(answer) > 2 * SCANNED_CHARS:
        answer = f"{answer[:SCANNED_CHARS]}\n{answer[-SCANNED_CHARS:]}"
    for sentence in _SENTENCE.findall(_QUOTED.sub(" ", answer).replace("*", "")):
        for clause in _CLAUSE.split(sentence):
            if has_phrase("condition", clause):
                break  # the rest of the sentence depends on the condition
            if not has_phrase("hedge", clause):
                for action in ("mail", "note", "file", "other"):
                    if has_phrase(f"did_{action}", clause.strip()):
                        yield Claim(action, sentence.strip())
                        break


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    phrases = tomllib.loads(resources.read("phrases.toml"))
    parts = phrases.pop("parts")

    def expand(pattern: str) -> str:
        return re.sub(r"<(\w+)>", lambda found: expand(parts[found[1]]), pattern)

    return {name: re.compile(expand("|".join(each)), re.I) for name, each in phrases.items()}
