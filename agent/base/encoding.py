"""Which encoding a text is in. chardet decides; this module only sets the question."""

import codecs
import itertools
import re

import chardet
from chardet.registry import lookup_encoding

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]
_LEGACY = ["gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949", "cp874", "koi8-r"]
_LEGACY += [f"cp{page}" for page in range(1250, 1258)]
# One or two words fit many encodings about equally, and then the most common ones should win.
_HEAD_START = {"gb18030": 0.03, "cp1252": 0.03}
# What browsers use when a page names one of these.
_SUPERSETS = {"iso8859-1": "cp1252", "shift_jis_2004": "cp932", "euc_kr": "cp949"}

_WORD = re.compile(rb"[\x80-\xff][0-9@-\xff]*")  # holds every later byte of a character
_WORD_START = re.compile(rb"[A-Za-z]*\Z")
MAX_SAMPLE_WORDS = 5000
MAX_DAMAGE = 0.05  # the share of the characters beyond ASCII that may be invalid


def detect_encoding(data: bytes, expected: str = "") -> str:
    """The name of a Python codec. Unicode wins over `expected`, which wins if it fits the data."""
    expected = lookup_encoding(expected) or ""
    expected, sample = _SUPERSETS.get(expected, expected), _sample(data)
    # chardet rules an encoding out for one damaged byte, and some legacy encoding always fits.
    likely = [each for each in ("utf-8", expected) if each and _fits(sample, each)][:1]
    candidates = chardet.detect_all(
        sample,
        ignore_threshold=True,
        include_encodings=_UNICODE + (likely or _LEGACY),
        no_match_encoding=likely[0] if likely else "utf-8",
        compat_names=False,
    )
    best = max(candidates, key=lambda c: c["confidence"] + _HEAD_START.get(c["encoding"] or "", 0))
    return best["encoding"] or "utf-8"


def _fits(sample: bytes, encoding: str) -> bool:
    text = sample.decode(encoding, "replace")
    return text.count("\ufffd") <= MAX_DAMAGE * (len(text) - len(text.encode("ascii", "ignore")))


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
