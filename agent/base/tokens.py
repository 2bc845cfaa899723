"""Count tokens without a tokenizer. The provider's own counts correct this as a chat goes on."""

_DIGITS = b"0123456789"
_SIGNS = b"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\n"


def estimate_tokens(text: str) -> int:
    """Errs on the high side: a Chinese character is a token, as are three letters and a half."""
    data = text.encode(errors="replace")
    narrow = text.encode("ascii", "ignore")
    words = len(narrow.translate(None, _DIGITS + _SIGNS))
    dense = len(narrow) - words
    return int(words / 3.5 + dense * 0.7 + (len(data) - len(narrow)) / 3 + 0.99)


def first_tokens(text: str, tokens: int) -> str:
    """A start of `text`, about as long as `tokens` allow."""
    start = text[: max(tokens, 0) * 4]
    while (size := estimate_tokens(start)) > tokens and start:
        start = start[: min(len(start) * tokens // size, len(start) - 1)]
    return start
