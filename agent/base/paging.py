"""Show a long text a page at a time."""

from .notices import notice
from .tokens import first_tokens

NOTE_TOKENS = 50


def page(text: str, id: str, tokens: int, offset: int = 0) -> str:
    """As much from `offset` as `tokens` allow and, if more remains, how to read on."""
    rest = text[offset : offset + max(tokens, NOTE_TOKENS) * 4 + 1]
    if first_tokens(rest, max(tokens, NOTE_TOKENS)) == rest:
        return rest
    shown = first_tokens(rest, max(tokens - NOTE_TOKENS, 8))
    return f"{shown}\n{notice('more', id=id, size=len(text), offset=offset + len(shown))}"
