"""Show a long text a page at a time."""

from .notices import notice
from .tokens import first_tokens

NOTE_TOKENS = 50


def page(text: str, id: str, tokens: int, offset: int = 0) -> str:
    """Return the page that starts at `offset`. If more follows, a note says how to get it."""
    rest = text[offset : offset + max(tokens, NOTE_TOKENS) * 4 + 1]
    if first_tokens(rest, max(tokens, NOTE_TOKENS)) == rest:
        return rest
    shown = first_tokens(rest, max(tokens - NOTE_TOKENS, 8))
    return f"{shown}\n{notice('more', id=id, size=len(text), offset=offset + len(shown))}"
