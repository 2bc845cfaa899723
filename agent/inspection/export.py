"""Exports a chat as Markdown or HTML. All of the chat's content is escaped."""

import base64
import hashlib
import re
import time
from collections.abc import Iterator
from html import escape
from string import Template

from .. import resources
from ..base.invisible import escape_controls
from ..base.language import current_language, tr
from ..base.text import one_line
from ..chats.attachment_view import attachment_warnings
from ..chats.chat import LiveChat
from ..log.entries import UserTurn
from ..log.history import History
from ..models.messages import Reply
from .diagnosis import diagnose
from .lookback import unanswered
from .loop_html import loop_html
from .reply_extras import cited_sources, image_addresses
from .result_table import shown_table, table_html
from .rows import Row, rows_of
from .sections import Section, sections_of
from .spans import TimeAxis
from .timeline import overview


def as_markdown(chat: LiveChat) -> str:
    history = chat.history
    blocks = [f"# {escape_markdown(history.title)}", escape_markdown(overview(history))]
    for row, sections in _rows_with_sections(history):
        if not isinstance(row.item, UserTurn):
            facts = " · ".join(filter(None, [row.title, row.mark.word]))
            blocks.append(f"{'#' * (2 + row.depth)} {escape_markdown(facts)}")
        blocks += map(_fenced, sections)
        blocks += extras_markdown(row.step.reply) if row.item is row.step else []
    blocks += map(_fenced, _closing_sections(history))
    return escape_controls("\n\n".join(blocks) + "\n")


def as_html(chat: LiveChat) -> str:
    """One page with no script. Its policy lets a browser fetch nothing and apply only our style."""
    history, now = chat.history, time.time()
    turns: list[list[tuple[Row, list[Section]]]] = [[]]
    for part in _rows_with_sections(history):
        if isinstance(part[0].item, UserTurn):
            turns.append([])
        turns[-1].append(part)
    body = [line for turn in turns for line in _turn_html(history, turn, now)]
    style = resources.read("export/page.css")
    page = Template(resources.read("export/page.html")).substitute(
        language=current_language(),
        title=escape(history.title),
        overview=escape(overview(history)),
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        body="\n".join([*body, *map(_section_html, _closing_sections(history))]),
    )
    return escape_controls(page)


def _rows_with_sections(history: History) -> Iterator[tuple[Row, list[Section]]]:
    for row in rows_of(history, history.steps):
        found = diagnose(history, row.step) if row.item is row.step else []
        notes = [Section(f"⚠ {each.title}", f"{each.cause}\n{each.remedy}") for each in found]
        if row.item is row.step and row.step.reply.cut_off:
            cut = tr("The reply was cut off at the token limit.")
            notes.append(Section(f"⚠ {tr('Incomplete reply')}", cut))
        files = row.item.attachments if isinstance(row.item, UserTurn) else ()
        left_out = "\n".join(attachment_warnings(history, files))
        warnings = [Section(f"⚠ {tr('Notes on the attached files')}", left_out)] if left_out else []
        yield row, [*notes, *sections_of(row), *warnings]


def _closing_sections(history: History) -> list[Section]:
    """Return the messages that got no reply, and the error that ended the run."""
    sections = [Section(tr("Your message"), message.text) for message in unanswered(history)]
    return sections + ([Section(tr("Error"), history.error)] if history.error else [])


# Markdown


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#&~|!$:@]", r"\\\g<0>", one_line(text, 300))


def code_fence(text: str) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(longest + 1, 3)
    return f"{fence}text\n{text}\n{fence}"


def extras_markdown(reply: Reply) -> list[str]:
    """The blocks for a reply's generated images and its sources."""
    blocks = [f"![{tr('Generated image')}]({address})" for address in image_addresses(reply)]
    lines = []
    for source in cited_sources(reply):
        title, url = escape_markdown(source.title), source.url.replace("&", "&amp;")
        link = f"[{title}]({url}) · {escape_markdown(source.host)}" if url else title
        lines.append(f"{source.number}. {link}")
    if lines:
        blocks += [f"**{tr('Sources that the model names')}**", "\n".join(lines)]
    return blocks


def _fenced(section: Section) -> str:
    return f"**{escape_markdown(section.title)}**\n\n{code_fence(section.text)}"


# HTML


def _turn_html(
    history: History, parts: list[tuple[Row, list[Section]]], now: float
) -> Iterator[str]:
    """A message, the picture of its steps, and their timeline with every text in full."""
    axis = TimeAxis(span for row, _ in parts for span in row.spans(now))
    steps = [row.step for row, _ in parts if row.item is row.step]
    for row, sections in parts:
        blocks = "".join(map(_section_html, sections))
        if isinstance(row.item, UserTurn):
            yield f'<div class="said">{blocks}</div>'
            continue
        if row.item is row.step:
            blocks += "".join(_extras_html(row.step.reply))
        if table := row.call and shown_table(row.call):
            others = (each for each in sections if row.call and each.text != row.call.result)
            blocks = "".join([*map(_section_html, others), *table_html(table)])
        if row.item is steps[0]:
            yield from loop_html(history, steps)
        warned = any(section.title.startswith("⚠") for section in sections)
        answer = row.item is row.step and row.step.is_answer and not row.depth
        sign, name = row.mark, "code" if row.call else "b"
        yield (
            f"<details{' open' * bool(warned or answer or table)}><summary>"
            f'<span class="{sign.tone}" title="{escape(sign.word)}">{sign.sign}</span>'
            f'<{name} class="depth{row.depth}">{escape(row.title)}'
            f"{' ✎' * row.edited}{' ⚠' * warned}</{name}>"
            f'<svg aria-hidden="true">{"".join(_bars_svg(row, axis, now))}</svg>'
            f"<small>{escape(row.time(now))}</small><small>{escape(row.tokens)}</small>"
            f"</summary>{blocks}</details>"
        )


def _extras_html(reply: Reply) -> Iterator[str]:
    for address in image_addresses(reply):
        yield f'<img class="generated" alt="{escape(tr("Generated image"))}" src="{address}">'
    if sources := cited_sources(reply):
        yield f"<h2>{escape(tr('Sources that the model names'))}</h2><ol>"
        for _, title, url, host in sources:
            link = f'<a href="{escape(url)}" rel="noreferrer">{escape(title)}</a>'
            yield f"<li>{link} <small>{escape(host)}</small>" if url else f"<li>{escape(title)}"
            yield "</li>"
        yield "</ol>"


def _bars_svg(row: Row, axis: TimeAxis, now: float) -> Iterator[str]:
    for span in row.spans(now):
        start, end = axis.place(span)
        place = f'x="{start * 0.99:.2%}" width="{max((end - start) * 0.99, 0.01):.2%}"'
        yield f'<rect class="{span.kind}" {place} height="100%" rx="2"/>'


def _section_html(section: Section) -> str:
    kind = "code" if section.code else "text"
    # A browser drops one line break after <pre>, so the text keeps its own.
    return f'<h2>{escape(section.title)}</h2><pre class="{kind}">\n{escape(section.text)}</pre>'
