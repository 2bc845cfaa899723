"""Turn a chat's entries into messages for a model."""

import itertools
from dataclasses import dataclass

from ..base.notices import notice
from ..base.paging import NOTE_TOKENS, page
from ..base.records import Json
from ..base.tokens import estimate_tokens, first_tokens
from ..log import events as e
from ..log.entries import Call, Entry, Step, SystemNote, UserTurn
from ..log.history import History
from ..models.messages import Message, ToolCall
from ..tools.functions import as_text
from .attachments import IMAGE_TOKENS, attachment_text, pictures_left_out, share_room

MESSAGE_TOKENS = 8  # the role and the markers around each message and call


@dataclass(frozen=True)
class TokenLimits:
    """The maximum number of tokens for each kind of text in a chat."""

    result: int
    message: int
    attachment: int
    pictures: int = 0  # of one result


def render(entry: Entry, sizes: TokenLimits, history: History) -> tuple[Message, ...]:
    match entry:
        case UserTurn():
            return (user_message(entry, sizes)[0],)
        case SystemNote():
            return (
                Message(
                    "user", first_tokens(_note_text(entry, history), sizes.message), correction=True
                ),
            )
        case Step():
            return _step_messages(entry, sizes)


def tokens_of(message: Message) -> int:
    calls = sum(estimate_tokens(f"{c.id} {c.name} {as_text(c.arguments)}") for c in message.calls)
    markers = MESSAGE_TOKENS * (1 + len(message.calls) + bool(message.call))
    return estimate_tokens(message.text) + calls + markers + IMAGE_TOKENS * len(message.images)


def transcript(messages: tuple[Message, ...]) -> str:
    """Messages as plain lines, for a summary."""
    lines = []
    for message in messages:
        if message.text:
            lines.append(f"{message.call.name if message.call else message.role}: {message.text}")
        lines += [f"assistant calls {c.name} {as_text(c.arguments)}" for c in message.calls]
    return "\n".join(lines)


def user_message(turn: UserTurn, sizes: TokenLimits) -> tuple[Message, tuple[e.Portion, ...]]:
    """The message, and how much of each attachment it holds."""
    fits = len(turn.text) <= sizes.message * 4 and estimate_tokens(turn.text) <= sizes.message
    words = turn.text if fits else page(turn.text, turn.id, sizes.message // 2)
    if not (files := turn.attachments):
        return Message("user", words), ()
    portions = share_room(files, sizes.message - estimate_tokens(words), sizes.attachment)
    text = "\n\n".join(filter(None, [words, *map(attachment_text, files, portions)]))
    pairs = zip(files, portions, strict=True)
    images = tuple(image for file, portion in pairs for image in file.images[: portion.pictures])
    return Message("user", text, images), portions


def _step_messages(step: Step, sizes: TokenLimits) -> tuple[Message, ...]:
    reply = step.reply
    sent = [
        ToolCall(
            call.id,
            call.name,
            _truncate_arguments(call.arguments or {}, sizes.message // (len(step.calls) + 1)),
            call.asked.opaque if call.asked else None,
        )
        for call in step.calls
    ]
    messages = []
    text = f"{reply.text}\n\n{notice('generated_image')}".strip() if reply.images else reply.text
    if text.strip() or sent:
        messages.append(Message("assistant", text, calls=tuple(sent), opaque=reply.opaque))
    share = sizes.result * 2 // max(len(sent), 2)  # all results share two pages
    pictures = sizes.pictures // IMAGE_TOKENS // max(sum(map(_has_images, step.calls)), 1)
    messages += [
        _tool_message(*pair, share, pictures) for pair in zip(step.calls, sent, strict=True)
    ]
    if reply.problem:
        messages.append(Message("user", notice(reply.problem), correction=True))
    return tuple(messages)


def _truncate_arguments(arguments: Json, tokens: int) -> Json:
    """Cut long texts and lists, or one big write would push out its whole step and result."""
    max_tokens = max(tokens, NOTE_TOKENS * 4)

    def cut(value: object) -> object:
        if isinstance(value, str) and (start := first_tokens(value, max_tokens)) != value:
            return f"{start}\n{notice('argument_cut', size=len(value))}"
        if isinstance(value, list):  # such as hundreds of files to move
            sizes = itertools.accumulate(estimate_tokens(as_text(each)) + 1 for each in value)
            kept = len(list(itertools.takewhile(lambda size: size <= max_tokens, sizes)))
            if kept < len(value):
                return [*value[:kept], notice("list_cut", count=len(value))]
        return value

    return {name: cut(value) for name, value in arguments.items()}


def _has_images(call: Call) -> bool:
    return bool(call.outcome and call.outcome.images)


def _tool_message(call: Call, sent: ToolCall, tokens: int, max_pictures: int) -> Message:
    text = page(call.result, call.id, tokens)
    parts = [(text or notice("no_output")) if call.status == "ok" else ""]
    if call.status in ("error", "rejected", "skipped", "cancelled", "unknown"):
        parts.append(notice(call.status, result=text))
    if call.decision and call.decision.reason:
        parts.append(
            notice(
                "reason", reason=first_tokens(call.decision.reason, max(tokens, NOTE_TOKENS * 4))
            )
        )
    if call.edited is not None:
        parts.append(notice("edited", arguments=first_tokens(as_text(call.edited), tokens)))
    if call.reading and call.reading.dropped:
        parts.append(notice("dropped", names=", ".join(call.reading.dropped)))
    if call.supplied:
        parts.append(notice("supplied"))
    images = call.outcome.images if call.outcome else ()
    if len(images) > max_pictures:
        parts.append(pictures_left_out(max_pictures, len(images)))
        images = images[:max_pictures]
    text = "\n".join(filter(None, parts))
    return Message("tool", text, images, call=sent, ok=call.status == "ok")


def _note_text(note: SystemNote, history: History) -> str:
    match note.event:
        case e.Undone(call=call, text=text):
            return notice("undone", tool=history.calls[call].name, text=text)
        case e.Settled(call=call, happened=happened):
            name = "happened" if happened else "did_not_happen"
            return notice(name, tool=history.calls[call].name)
        case e.Inherited(later_effects=effects):
            return notice("later_effects", effects="\n".join(f"- {each}" for each in effects))
