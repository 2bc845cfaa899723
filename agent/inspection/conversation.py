"""Exports only what was said in a chat, as Markdown that keeps the answers' formatting."""

import re

from markdown_it import MarkdownIt

from ..base.invisible import escape_controls
from ..base.language import tr
from ..chats.attachment_view import attachment_warnings
from ..chats.chat import LiveChat
from ..log.entries import Step, UserTurn
from .diagnosis import diagnose
from .export import code_fence, escape_markdown, extras_markdown

# Code spans and escapes are matched so that they are passed over.
_HTML_OR_PICTURE = re.compile(r"(`+).+?\1|\\.|(<(?=[A-Za-z/!?])|!(?=\[))")
_UNSAFE = {"html_block", "html_inline", "image"}


def as_conversation(chat: LiveChat) -> str:
    history, speaker = chat.history, ""
    blocks = [f"# {escape_markdown(history.title)}"]
    for entry in history.main.entries:
        if isinstance(entry, UserTurn):
            who = tr("You")
            files = [tr("File: {name}", name=each.name) for each in entry.attachments]
            said = [_inert(entry.text), *map(escape_markdown, files)]
            warnings = attachment_warnings(history, entry.attachments)
            said += [f"> ⚠ {escape_markdown(each)}" for each in warnings]
        elif isinstance(entry, Step) and (entry.text.strip() or entry.reply.images):
            who = tr("Assistant")
            claims = (each for each in diagnose(history, entry) if each.kind == "false_claim")
            said = [_inert(entry.text), *(f"> ⚠ {escape_markdown(x.cause)}" for x in claims)]
            if entry.reply.cut_off:
                said.append(f"> ⚠ {tr('The reply was cut off at the token limit.')}")
            said += extras_markdown(entry.reply)
        else:
            continue
        blocks += [f"## {who}"] * (who != speaker) + said
        speaker = who
    return escape_controls("\n\n".join(filter(None, blocks)) + "\n")


def _inert(text: str) -> str:
    """Markdown in which HTML stays text and no picture loads, whichever program shows it."""
    parser = MarkdownIt("commonmark").disable(["html_block", "inline"])
    lines = re.split(r"\r\n?|\n", text.strip())
    code = {
        number
        for token in parser.parse("\n".join(lines))
        if token.type in ("fence", "code_block") and token.map
        for number in range(*token.map)
    }
    escaped = "\n".join(
        line if number in code else _HTML_OR_PICTURE.sub(_escape, line)
        for number, line in enumerate(lines)
    )
    return escaped if _is_inert(escaped) else code_fence(text)


def _escape(found: re.Match[str]) -> str:
    return f"\\{found[0]}" if found[2] else found[0]


def _is_inert(text: str) -> bool:
    """An open code fence also fails, since it would swallow the messages after it."""
    tokens = MarkdownIt("commonmark").enable("table").parse(f"{text}\n\n---")
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    return tokens[-1].type == "hr" and not kinds & _UNSAFE
