"""Markdown as Qt's rich text. A model's HTML stays text, and its pictures are never loaded."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from ...documents.markdown import is_safe_link, keep_literal_marks
from ...documents.markdown_rules import DISPLAYED, match_formula
from .markdown_blocks import Piece, Table, next_piece

Formula = Callable[[str, bool], str]  # from LaTeX, and whether it stands alone, to rich text

_BAR = re.compile(r"(?<!\\)\|")
_CODE = re.compile(r"`[^`]+`")
_URL = re.compile(r"(https?://[A-Za-z0-9._~:/?#@!$&*+,;=%-]*[A-Za-z0-9/=_#-])")


def plain_html(text: str) -> str:
    lines = (escape(line) or "&nbsp;" for line in text.split("\n"))
    return "".join(f"<p class='typed'>{line}</p>" for line in lines)


def to_html(piece: Piece, formula: Formula) -> str:
    if isinstance(piece.within, Table):
        return _table(piece.text, piece.within, formula)
    # On one line, so that a row of a formula that begins with a minus starts no list.
    text = re.sub(DISPLAYED, lambda found: found[0].replace("\n", " "), piece.text)
    return str(_parser().render(text, {"formula": formula})).replace(">\n", ">")


def clipboard_html(text: str) -> str:
    """A whole answer as ordinary HTML, for other programs. A formula stays LaTeX."""
    env = {"formula": lambda latex, alone: escape(f"$${latex}$$" if alone else f"${latex}$")}
    html = str(_parser(tables=True).render(_with_escaped_bars(text), env))
    return html.replace("<table>", '<table border="1" cellspacing="0" cellpadding="4">')


def _with_escaped_bars(text: str) -> str:
    """Escape each bar that is within a table's cell, so that markdown-it finds the same cells."""
    parts: list[str] = []
    start, within = 0, None
    while start < len(text):
        piece = next_piece(text, start, within)
        part = text[start : piece.end]
        if isinstance(piece.within, Table):
            columns = len(_cells(piece.within.start.split("\n")[1]))
            part = "\n".join(_protect_bars(line, columns) for line in part.split("\n"))
        parts.append(part)
        start, within = piece.end, None if piece.closes else piece.within
        if not piece.settled:
            break
    return "".join(parts) + text[start:]


def _protect_bars(row: str, columns: int) -> str:
    """In a row with too many cells, a bar in a formula or in code divides nothing."""
    extra, at = len(_split_row(row)) - columns, 0
    while extra > 0 and at < len(row):
        found = _CODE.match(row, at) or match_formula(row, at, len(row))
        if found and (bars := len(_BAR.findall(found[0]))) <= extra:
            whole = _BAR.sub(r"\\|", found[0])
            row, at, extra = row[:at] + whole + row[found.end() :], at + len(whole), extra - bars
        else:
            at += 1
    return row


def _split_row(row: str) -> list[str]:
    return _BAR.split(re.sub(r"^\||(?<!\\)\|$", "", row.strip()))


def _cells(row: str, columns: int = 0) -> list[str]:
    cells = _split_row(_protect_bars(row, columns) if columns else row)
    return [cell.strip().replace("\\|", "|") for cell in cells]


def _table(text: str, table: Table, formula: Formula) -> str:
    """Every piece of a table has the same columns, so that together they look like one."""
    lines = f"{table.start}\n".split("\n")
    columns = len(_cells(lines[1]))
    head, rule, *first = (_cells(line, columns) for line in lines)
    sample = [row + [""] * len(head) for row in (head, *first)]
    sizes = [
        max(len(row[at].encode("gbk", "replace")) for row in sample) for at in range(len(head))
    ]
    weights = [min(size, 40) + 6 for size in sizes]
    sides = ["center" if x[:1] == x[-1:] == ":" else "right" if x[-1:] == ":" else "" for x in rule]
    sides += [""] * len(head)

    def row_html(cells: list[str], tag: str) -> str:
        cells = [*cells[: len(head) - 1], " | ".join(cells[len(head) - 1 :]), *[""] * len(head)]
        drawn = (
            f"<{tag} width='{100 * weight / sum(weights):.1f}%' align='{side or 'left'}'>"
            + _parser().renderInline(re.sub(r"<br ?/?>", "\n", cell), {"formula": formula})
            for cell, weight, side in zip(cells, weights, sides, strict=False)
        )
        return f"<tr>{f'</{tag}>'.join(drawn)}</{tag}></tr>"

    rows = [_cells(line, columns) for line in text.split("\n") if line.strip()]
    begins = rows[:2] == [head, rule]
    body = "".join(row_html(cells, "td") for cells in rows[2 * begins :])
    top = row_html(head, "th") if begins else ""
    opening = f"<table width='100%' cellspacing='0' style='margin-top: {8 * begins}px'>"
    return f"{opening}{top}{body}</table>" if top or body else ""


@cache
def _parser(tables: bool = False) -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True, "maxNesting": 16}).disable(
        ["image", "code", "lheading", *["table"] * (not tables)]
    )
    parser.validateLink = is_safe_link  # type: ignore[method-assign]
    parser.inline.ruler.before("escape", "formula", _formula)
    keep_literal_marks(parser)
    parser.add_render_rule("formula", _draw_formula)
    parser.add_render_rule("text", _draw_text)
    return parser


def _formula(state: StateInline, silent: bool) -> bool:
    found = match_formula(state.src, state.pos, state.posMax)
    if found and not silent:
        token = state.push("formula", "", 0)
        token.content = next(filter(None, found.groups()))
        token.meta["alone"] = bool(found[1] or found[2])
    state.pos = found.end() if found else state.pos
    return bool(found)


def _draw_formula(_: object, tokens: Sequence[Token], at: int, __: object, env: Any) -> str:
    return str(env["formula"](tokens[at].content.strip(), tokens[at].meta["alone"]))


def _draw_text(_: object, tokens: Sequence[Token], at: int, __: object, ___: object) -> str:
    """A bare address becomes a link."""
    parts = [escape(part) for part in _URL.split(tokens[at].content)]
    if not at or tokens[at - 1].type != "link_open":
        parts[1::2] = [f'<a href="{url}">{url}</a>' for url in parts[1::2]]
    return "".join(parts)
