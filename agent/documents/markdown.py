"""What the window and a Word file share in how they read a model's Markdown."""

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis

from .markdown_rules import emphasis_roles, keeps_backslash


def is_safe_link(url: str) -> bool:
    return url.lower().startswith(("http://", "https://", "mailto:"))


def word_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
    parser.enable(["table", "strikethrough"]).disable("reference")  # an unused one would be lost
    keep_literal_marks(parser)
    return parser


def keep_literal_marks(parser: MarkdownIt) -> None:
    """Make the parser follow `markdown_rules.py` for asterisks, underscores and backslashes."""
    parser.inline.ruler.before("escape", "backslash", _backslash)
    parser.inline.ruler.at("emphasis", _emphasis)


def _backslash(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] != "\\" or not keeps_backslash(state.src, state.pos):
        return False
    state.pending += "" if silent else "\\"
    state.pos += 1
    return True


def _emphasis(state: StateInline, silent: bool) -> bool:
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    run = state.delimiters[known:]
    roles = emphasis_roles(state.src, start, state.pos, (run[0].open, run[0].close))
    for delimiter in run:
        delimiter.open, delimiter.close = roles
    return True
