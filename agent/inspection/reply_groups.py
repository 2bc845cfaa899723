"""Group the replies to a step that was tried again: first by decision, then by exact words."""

import json
from collections.abc import Callable, Hashable, Iterable, Sequence

from ..base.language import tr
from ..base.text import one_line
from ..chats.try_step import AskedCall, StepReply

MAX_LINE_CHARS = 200


def decision_of(tried: StepReply) -> Hashable:
    """Replies make the same decision if they ask for the same tools, or if both answer."""
    names = tuple(call.name for call in tried.calls)
    return bool(tried.error), tried.stage == "plan", "" if names else tried.reply.problem, names


def content_of(tried: StepReply) -> Hashable:
    """Replies are the same if their calls and their words are. Reasoning does not count."""
    arguments = json.dumps([call.arguments for call in tried.calls], sort_keys=True)
    text = " ".join(tried.reply.text.split())
    return decision_of(tried), arguments, tried.error or text


def group_replies(
    replies: Iterable[StepReply], key: Callable[[StepReply], Hashable]
) -> list[list[StepReply]]:
    """The largest group comes first."""
    groups: dict[Hashable, list[StepReply]] = {}
    for each in replies:
        groups.setdefault(key(each), []).append(each)
    return sorted(groups.values(), key=lambda group: -len(group))


def describe_replies(group: Sequence[StepReply]) -> str:
    """One line for replies that make the same decision. What differs among them is left out."""
    first = group[0]
    alike = len(set(map(content_of, group))) == 1
    if first.error:
        line = tr("Failed: {error}", error=first.error) if alike else tr("Failed")
    elif first.stage == "plan":
        names = " → ".join(call.name for call in first.calls)
        line = tr("Chose {tools}", tools=names) if names else tr("Chose no tool")
    elif first.calls:
        line = ", ".join(map(_describe_calls, zip(*(each.calls for each in group), strict=True)))
    elif first.reply.problem:
        line = tr("Gave neither an answer nor a readable call")
    elif alike:
        line = tr("Answered “{text}”", text=one_line(first.reply.text, MAX_LINE_CHARS - 20))
    else:
        line = tr("Answered, in different words")
    return one_line(line, MAX_LINE_CHARS)


def describe_variant(variant: StepReply, group: Sequence[StepReply]) -> str:
    """One line with what sets a reply apart from the others that make the same decision."""
    if variant.error:
        return one_line(variant.error, MAX_LINE_CHARS)
    parts = [
        f"{name}={one_line(_json(value), 60)}"
        for at, call in enumerate(variant.calls)
        for name, value in (call.arguments or {}).items()
        if any((each.calls[at].arguments or {}).get(name) != value for each in group)
    ]
    if (text := variant.reply.text) and any(each.reply.text != text for each in group):
        parts.append(f"“{one_line(text, MAX_LINE_CHARS - 2)}”")
    return one_line(", ".join(parts), MAX_LINE_CHARS) or describe_replies([variant])


def reply_as_text(tried: StepReply) -> str:
    """The whole of a reply, for reading."""
    reply = tried.reply
    if tried.error:
        return f"{tried.error}\n\n{reply.text}".strip()
    calls = [
        f"{call.name} {raw.raw if call.arguments is None else _json(call.arguments, 2)}"
        for call, raw in zip(tried.calls, reply.calls, strict=False)
    ]
    decided = describe_replies([tried]) if tried.stage == "plan" or reply.problem else ""
    cut_off = tr("The model ran out of tokens here.") if reply.cut_off else ""
    reasoning = reply.reasoning and f"{tr('Reasoning')}\n{reply.reasoning}"
    return "\n\n".join(filter(None, [decided, reply.text, *calls, cut_off, reasoning]))


def _describe_calls(calls: Sequence[AskedCall]) -> str:
    """The same call in several replies. An argument that differs among them is an ellipsis."""
    if all(call.arguments is None for call in calls):
        return tr("{tool}, with unreadable arguments", tool=calls[0].name)
    given = [call.arguments or {} for call in calls]
    shown = []
    for name in dict.fromkeys(name for each in given for name in each):
        values = {_json(each[name]) if name in each else "" for each in given}
        shown.append(f"{name}={one_line(values.pop(), 60) if len(values) == 1 else '…'}")
    return f"{calls[0].name}({', '.join(shown)})"


def _json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
