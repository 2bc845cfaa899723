"""Turn text into the words of the index, and whatever a user types into safe FTS5 terms.

FTS5 splits at spaces, so it would take a Chinese sentence for one word. We split first: the
exact index holds each character in order, and the ranking index adds each neighbouring pair.
"""

import re
import unicodedata
from collections.abc import Iterator
from operator import add

from .. import resources

MAX_QUERY_CHARS = 2000  # the rest is not read
MAX_WORD_CHARS = 64
MAX_TERMS = 64  # of a ranked query

# Thai and Lao, symbols, kana, Han, Hangul, emoji and rare Han: their words have no spaces.
_UNSPACED = (
    "\u0e00-\u0eff\u2600-\u27bf\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3"
    "\U0001f300-\U0001faff\U00020000-\U000323af"
)
# Compiled on first use: ranges this wide take milliseconds, which start-up would feel.
_PIECE = f"([{_UNSPACED}]+)|([^\\W_{_UNSPACED}]{{1,{MAX_WORD_CHARS}}})"
_IGNORED = re.compile(
    "[\u0300-\u036f\u00ad\u200b-\u200d\ufeff]"
)  # accents and zero-width characters
_GAP = "¦"  # no query holds it, so no phrase reaches across punctuation


def normalise(text: str) -> str:
    """Remove differences of letter case, accents and full-width forms."""
    if text.isascii():
        return text.lower()
    plain = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain)


def indexed(text: str) -> tuple[str, str]:
    """A passage as the exact index takes it, and as the ranking index does."""
    pieces = re.findall(_PIECE, normalise(text))
    exact = (word or " ".join(run + _GAP) for run, word in pieces)
    ranking = (word or " ".join([*run, *_pairs(run)]) for run, word in pieces)
    return " ".join(exact), " ".join(ranking)


def query_words(query: str) -> list[str]:
    return list(dict.fromkeys(run or word for run, word in _pieces(query)))


def exact_terms(query: str) -> list[str]:
    """Each word as a prefix, and each run of Chinese as a phrase. The longest comes first."""
    pieces = sorted(dict.fromkeys(_pieces(query)), key=lambda piece: -len("".join(piece)))
    return [f'"{word}"*' if word else f'"{" ".join(run)}"' for run, word in pieces]


def ranking_terms(query: str) -> list[str]:
    """The words, characters and pairs that say what a question is about."""
    stop = set(resources.read("presets/stop_words.txt").split())
    pieces = _pieces(query)
    terms = [term for run, word in pieces for term in ([word] if word else _pairs(run))]
    terms += [character for run, _ in pieces for character in run]
    keywords = [x for x in terms if x not in stop and (x.isascii() or not stop.issuperset(x))]
    return [f'"{term}"' for term in dict.fromkeys(keywords or terms)][:MAX_TERMS]


def _pieces(query: str) -> list[tuple[str, str]]:
    return re.findall(_PIECE, normalise(query[:MAX_QUERY_CHARS]))


def _pairs(run: str) -> Iterator[str]:
    return map(add, run, run[1:])
