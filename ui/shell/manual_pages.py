"""The manual's Markdown as Qt's rich text. `docs/` is installed as `stepglass/manual`."""

import re
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ... import resources
from ...base.language import current_language

ROOT = resources.ROOT.parent / "manual"


def contents_page() -> Path:
    """In the window's language. The English pages are at the top, the others in folders."""
    translated = ROOT / current_language() / "README.md"
    return translated if translated.is_file() else ROOT / "README.md"


def page_html(page: Path) -> str:
    parser = MarkdownIt().enable("table")
    tokens = parser.parse(page.read_text(encoding="utf-8"))
    for before, token in pairwise(tokens):
        if before.type == "heading_open":
            before.attrSet("id", _anchor(token.content))
        elif token.content.startswith("!["):
            before.attrSet("class", "picture")  # a paragraph's line spacing would stretch it
        _unlink_missing_files(token.children or [], page.parent)
    return str(parser.renderer.render(tokens, parser.options, {})).replace("\n</code>", "</code>")


def _anchor(heading: str) -> str:
    """As GitHub makes it, so that one link serves both."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def _unlink_missing_files(inline: list[Token], folder: Path) -> None:
    """Some links lead to the repository's source files, which an installation does not have."""
    missing = False
    for token in inline:
        if token.type == "link_open":
            path = unquote(str(token.attrs["href"])).partition("#")[0]
            missing = bool(path) and "://" not in path and not _is_page(folder / path)
        if token.type in ("link_open", "link_close"):
            token.hidden = missing


def _is_page(path: Path) -> bool:
    return path.suffix == ".md" and path.is_file()
