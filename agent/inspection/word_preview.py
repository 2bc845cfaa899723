"""The text of a planned Word file as HTML, for its preview."""

from ..base.invisible import reveal_invisible
from ..documents.markdown import word_parser

MAX_CHARS = 8000  # the window lays it out all at once


def document_html(markdown: str) -> str:
    """Gives "" if the text is long, or if formatting would hide some of it, such as an address."""
    if len(markdown) > MAX_CHARS:
        return ""
    html = word_parser().render(markdown).rstrip()
    hides = "<a " in html or "<img" in html or reveal_invisible(html) != html
    return "" if hides else html
