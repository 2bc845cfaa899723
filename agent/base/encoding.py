"""Which encoding a text is in. chardet decides; this module only sets the question."""

import codecs
import itertools
import re

import chardet
from chardet.registry import lookup_encoding

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]
# The list is short, since with every further encoding more short GBK files are misread.
_LEGACY = ["gb18030", "cp1252", "cp932", "big5hkscs"]
# What browsers use when a page names one of these.
_SUPERSETS = {"iso8859-1": "cp1252", "shift_jis_2004": "cp932", "euc_kr": "cp949"}

_WORD = re.compile(rb"[\x80-\xff][0-9@-\xff]*")  # holds every later byte of a character
_WORD_START = re.compile(rb"[A-Za-z]*\Z")
MAX_SAMPLE_WORDS = 5000


def detect_encoding(data: bytes, expected: str = "") -> str:
    """The name of a Python codec. Unicode wins over `expected`, which wins if it fits the data."""
    expected = lookup_encoding(expected) or ""
    expected = _SUPERSETS.get(expected, expected)
    likely = [expected] if expected and _fits(data, expected) else []
    found = chardet.detect(
        _sample(data),
        include_encodings=_UNICODE + (likely or _LEGACY),
        no_match_encoding=expected if likely else "utf-8",
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def _fits(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeError:
        return False
    return True


def _sample(data: bytes) -> bytes:
    """The different words that are not ASCII.

    Given a whole file, chardet reads only its start, and takes a few Chinese words among English
    ones, or one city in every row, for Windows-1252.
    """
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data
    words: dict[bytes, None] = {}
    for word in itertools.islice(_WORD.finditer(data), MAX_SAMPLE_WORDS):
        start = _WORD_START.search(data, max(word.start() - 20, 0), word.start())
        words[data[(start or word).start() : word.end()] + b" "] = None
    return b"".join(words)
