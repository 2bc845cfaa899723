"""Choose how to change a refused request. The patterns are in `resources/provider_errors.toml`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from msgspec.structs import replace

from ...base.language import tr
from ...base.records import Json
from ...base.text import one_line
from ..messages import Prompt, ToolSpec
from ..wire.formats import FORMATS
from ..wire.strict_history import wire_name
from .dialect import Dialect, Quirk
from .failures import RequestFailure, context_sizes, stated_number
from .patterns import patterns
from .smaller_images import has_large_image

MIN_USEFUL_REPLY_TOKENS = 1000

# Another value of these may well be accepted, so only the refused one is left out.
_REPLY_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_REFUSED_BY_VALUE = ("reasoning_effort", *_REPLY_LIMITS)
_FEWER_IMAGE_BYTES: tuple[Quirk, ...] = ("small_images", "old_images", "bad_image")


@dataclass(frozen=True)
class Change:
    dialect: Dialect
    is_clear: bool = True  # the error says plainly that the model always needs it


def adaptations(
    failure: RequestFailure, dialect: Dialect, sent: Json, prompt: Prompt
) -> Iterator[Change]:
    """Yield the changes that may avoid this refusal, the most likely first."""
    match failure.kind:
        case "context":
            yield from map(Change, _without_reply_limit(failure, dialect, sent))
        case "billing":
            yield from map(Change, _within_credit(failure, dialect, sent))
        case "body_size":
            yield from _with_quirks(_FEWER_IMAGE_BYTES, dialect, sent, prompt)
        case "filtered" if patterns("quirks")["bad_image"].search(failure.error_text):
            yield from _with_quirks(("old_images", "bad_image"), dialect, sent, prompt)
        case "server" if not _says(failure, "permanent_rule"):
            pass
        case "refused" | "address" | "model" | "server" if not failure.says("bad_generation"):
            yield from _for_named_part(failure, dialect, sent, prompt)


def _says(failure: RequestFailure, name: str) -> bool:
    return bool(patterns("refusals")[name].search(failure.error_text))


def _for_named_part(
    failure: RequestFailure, dialect: Dialect, sent: Json, prompt: Prompt
) -> Iterator[Change]:
    error_text = failure.error_text
    tools = dialect.offered(prompt.tools) if "tools" in sent else ()
    if dialect.api == "chat" and _says(failure, "use_responses"):
        yield Change(replace(dialect, api="responses"))
    if dialect.api == "responses" and (failure.kind == "address" or _says(failure, "use_chat")):
        yield Change(replace(dialect, api="chat"))
    if tools and _says(failure, "tools_disabled"):
        yield Change(replace(dialect, protocol="json"))
    if len(tools) > 1 and failure.says("too_many_tools"):
        yield Change(replace(dialect, left_out=dialect.left_out | _excess(failure, tools, prompt)))
    named = (name for name, pattern in patterns("quirks").items() if pattern.search(error_text))
    yield from _with_quirks(cast(tuple[Quirk, ...], tuple(named)), dialect, sent, prompt)
    for name, pattern in patterns("optional_parameters").items():
        if name.partition(".")[0] in sent and pattern.search(error_text):
            by_value = name in _REFUSED_BY_VALUE and (
                str(sent[name]) in error_text or not _says(failure, "whole_parameter")
            )
            refused = f"{name}={sent[name]}" if by_value else name
            yield Change(replace(dialect, refused=dialect.refused | {refused}))
    if blamed := _blamed_tools(failure, tools):
        yield Change(replace(dialect, left_out=dialect.left_out | blamed))
    if tools and _says(failure, "no_tools"):
        is_clear = _says(failure, "plainly_unsupported") and not _says(failure, "one_detail")
        yield Change(replace(dialect, protocol="json"), is_clear)
    if dialect.api == "chat" and failure.kind == "address" and failure.status in (404, 405):
        yield Change(replace(dialect, api="responses"))


def _with_quirks(
    quirks: tuple[Quirk, ...], dialect: Dialect, sent: Json, prompt: Prompt
) -> Iterator[Change]:
    for quirk in quirks:
        if _applies(quirk, sent, prompt):
            yield Change(replace(dialect, quirks=dialect.quirks | {quirk}))


def _within_credit(failure: RequestFailure, dialect: Dialect, sent: Json) -> Iterator[Dialect]:
    """Some providers check the credit against the longest reply that the request allows."""
    limit = (stated_number(failure, "affordable_tokens") or 0) * 9 // 10  # the credit may shrink
    if limit >= MIN_USEFUL_REPLY_TOKENS and all(
        limit < sent[x] for x in _REPLY_LIMITS if x in sent
    ):
        yield replace(dialect, reply_limit=limit)


def _excess(failure: RequestFailure, tools: tuple[ToolSpec, ...], prompt: Prompt) -> set[str]:
    """The tools past the endpoint's limit. Those in use and the built-in ones go last."""
    numbers = map(int, re.findall(r"(?<![\w.\[-])\d{1,4}(?![\w\]-])", failure.detail, re.ASCII))
    limit = max((each for each in numbers if 0 < each < len(tools)), default=len(tools) // 2)
    used = {call.name for message in prompt.messages for call in message.calls}
    ranked = sorted(tools, key=lambda x: (x.name not in used, x.name in prompt.added_tools))
    return {tool.name for tool in ranked[limit:]}


def _blamed_tools(failure: RequestFailure, tools: tuple[ToolSpec, ...]) -> set[str]:
    """The tools whose definition the error names, by their place in the list or by name."""
    error_text = failure.error_text
    places = {int(each) for each in patterns("numbers")["tool_index"].findall(error_text)}
    if len(places) == len(tools) or (places == {0} and _says(failure, "no_tools")):
        places = set()  # that is about tools as such
    quoted = re.findall(r"(?:function|tool):? [`'\"]?([\w-]+)", error_text)
    names = quoted if patterns("quirks")["simple_schemas"].search(error_text) else []
    return {
        tool.name
        for place, tool in enumerate(tools)
        if place in places or wire_name(tool.name).lower() in names
    }


def _without_reply_limit(
    failure: RequestFailure, dialect: Dialect, sent: Json
) -> Iterator[Dialect]:
    """Drop the reply's token limit if that causes the overflow: a shorter history cannot help."""
    limit, prompt_tokens = context_sizes(failure)
    for name in sent.keys() & _REPLY_LIMITS:
        if sent[name] * 2 > limit if limit else name in failure.error_text and not prompt_tokens:
            yield replace(dialect, refused=dialect.refused | {f"{name}={sent[name]}"})


def _applies(quirk: Quirk, sent: Json, prompt: Prompt) -> bool:
    messages = prompt.messages
    match quirk:
        case "max_completion_tokens":
            return "max_tokens" in sent
        case "simple_schemas":
            return "tools" in sent
        case "small_images":
            return any(map(has_large_image, messages))
        case "old_images":
            return sum(bool(each.images) for each in messages) > 1
        case "no_images" | "bad_image":
            return any(each.images for each in messages)
        case "no_opaque" | "bad_opaque":
            return any(each.opaque or any(call.opaque for call in each.calls) for each in messages)
        case "needs_reasoning" | "needs_signature":
            return any(each.role == "assistant" for each in messages)
    return True


def differences(old: Dialect, new: Dialect) -> list[str]:
    """Describe for the user what `new` does differently."""
    quirks: dict[Quirk, str] = {
        "max_completion_tokens": tr("Sending max_completion_tokens in place of max_tokens."),
        "no_system": tr("Sending the system prompt as a user message."),
        "no_images": tr("Leaving images out: the model cannot see them."),
        "no_opaque": tr("Leaving the model's earlier reasoning out."),
        "small_images": tr("Sending smaller copies of the images."),
        "old_images": tr("Leaving out all images but the latest."),
        "bad_image": tr("Leaving images out of this request."),
        "bad_opaque": tr("Leaving the model's earlier reasoning out."),
        "simple_schemas": tr("Describing the tools with simpler schemas."),
        "alternate": tr("Joining consecutive messages that have the same role."),
        "needs_reasoning": tr("Adding a blank reasoning_content to other models' messages."),
        "needs_signature": tr("Adding a placeholder thought signature to other models' calls."),
    }
    lines = []
    if new.api != old.api:
        lines.append(tr("Using the {name} API.", name=FORMATS[new.api].label))
    if new.protocol != old.protocol:
        lines.append(tr("Using the JSON action protocol in place of native tool calls."))
    lines += [tr("Leaving out {name}.", name=name) for name in sorted(new.refused - old.refused)]
    if tools := sorted(new.left_out - old.left_out):
        names = one_line(", ".join(tools), 300)
        lines.append(
            tr(
                "Leaving out these tools ({count}): {names}. You can switch tools off on the "
                "Tools page.",
                count=len(tools),
                names=names,
            )
        )
    if new.reply_limit != old.reply_limit:
        lines.append(
            tr("Limiting the reply to {count:,} tokens, to fit the credit.", count=new.reply_limit)
        )
    return lines + [quirks[quirk] for quirk in sorted(new.quirks - old.quirks)]
