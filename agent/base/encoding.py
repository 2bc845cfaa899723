"""Which encoding a text is in: one call of chardet, on the words that are not ASCII."""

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
_MEANT = {"ascii": "cp1252", "iso8859-1": "cp1252", "shift_jis_2004": "cp932", "euc_kr": "cp949"}

_WORD = re.compile(rb"[\x80-\xff][0-9@-\xff]*")  # holds every later byte of a character
MAX_SAMPLE_WORDS = 5000


def detect_encoding(data: bytes, *expected: str) -> str:
    """The name of a Python codec: Unicode, or else one of `expected`, if any is given."""
    named = [_MEANT.get(name, name) for name in map(lookup_encoding, expected) if name]
    usual = named[0] if named else "utf-8"
    candidates = chardet.detect_all(
        _sample(data),
        ignore_threshold=True,
        include_encodings=_UNICODE + (named or _LEGACY),
        no_match_encoding=usual,
        empty_input_encoding=usual,
        compat_names=False,
    )
    best = max(candidates, key=lambda c: c["confidence"] + _HEAD_START.get(c["encoding"] or "", 0))
    return best["encoding"] or "utf-8"


def _sample(data: bytes) -> bytes:
    """Given a whole file, chardet takes a few Chinese words among English ones for Windows-1252."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data
    words = itertools.islice(_WORD.finditer(data), MAX_SAMPLE_WORDS)
    return b"".join(dict.fromkeys(data[max(x.start() - 1, 0) : x.end()] + b" " for x in words))
