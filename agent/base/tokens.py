"""Count tokens without a tokenizer. The provider's own counts correct this as a chat goes on."""

_DIGITS = b"0123456789"
_PUNCTUATION = b"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\n"


def estimate_tokens(text: str) -> int:
    """Estimate on the high side: one token for each Chinese character, or for 3.5 letters."""
    data = text.encode(errors="replace")
    ascii_text = text.encode("ascii", "ignore")
    letters = len(ascii_text.translate(None, _DIGITS + _PUNCTUATION))
    symbols = len(ascii_text) - letters
    return int(letters / 3.5 + symbols * 0.7 + (len(data) - len(ascii_text)) / 3 + 0.99)


def first_tokens(text: str, tokens: int) -> str:
    """Return as much of the start of `text` as fits in `tokens`."""
    start = text[: max(tokens, 0) * 4]
    while (size := estimate_tokens(start)) > tokens and start:
        start = start[: min(len(start) * tokens // size, len(start) - 1)]
    return start
