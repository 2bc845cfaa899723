"""Hide secrets in a text before it is shown, stored or sent to a model."""

from collections.abc import Iterable

MASK = "[key hidden]"
# An error or a log hides any key of this length. Hiding a key such as "x" would ruin the text.
MIN_SECRET_CHARS = 6


def mask(text: str, secrets: Iterable[str], replacement: str = MASK) -> str:
    """Replace each secret in `text`. Secrets that overlap are replaced as one, so no part shows."""
    spans = []
    for secret in filter(None, secrets):
        start = -1
        while (start := text.find(secret, start + 1)) >= 0:
            spans.append((start, start + len(secret)))
    pieces, hidden_to = [], 0
    for start, end in sorted(spans):
        if start >= hidden_to:
            pieces += [text[hidden_to:start], replacement]
        hidden_to = max(hidden_to, end)
    return "".join([*pieces, text[hidden_to:]])


def is_placeholder(key: str) -> bool:
    """Return whether a key may be an ordinary word, such as "ollama", which a chat must keep."""
    return len(key) < (8 if any(char.isdigit() for char in key) else 11)
