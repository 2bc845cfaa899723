"""Choose how to change a refused request. The patterns are in `resources/provider_errors.toml`."""

from collections.abc import Iterator
from typing import cast

from msgspec.structs import replace

from ...base.language import tr
from ...base.records import Json
from ..messages import Prompt
from ..wire.formats import FORMATS
from .dialect import Dialect, Quirk
from .failures import RequestFailure, context_sizes
from .patterns import patterns

# Another value of these may well be accepted, so only the refused one is left out.
_REPLY_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_REFUSED_BY_VALUE = ("reasoning_effort", *_REPLY_LIMITS)


def adaptations(
    failure: RequestFailure, dialect: Dialect, sent: Json, prompt: Prompt
) -> Iterator[Dialect]:
    """Yield the dialects that may avoid this refusal, the most likely first."""
    error_text = failure.error_text

    def says(name: str) -> bool:
        return bool(patterns("refusals")[name].search(error_text))

    if failure.kind == "context":
        yield from _without_reply_limit(failure, dialect, sent)
    is_permanent = failure.kind == "server" and says("permanent_rule")
    if not (is_permanent or failure.kind in ("refused", "address", "model")):
        return
    if patterns("errors")["bad_generation"].search(error_text):
        return
    if dialect.api == "chat" and says("use_responses"):
        yield replace(dialect, api="responses")
    if dialect.api == "responses" and (failure.kind == "address" or says("use_chat")):
        yield replace(dialect, api="chat")
    if "tools" in sent and says("tools_disabled"):
        yield replace(dialect, protocol="json")
    for name, pattern in patterns("quirks").items():
        quirk = cast(Quirk, name)
        if pattern.search(error_text) and _applies(quirk, sent, prompt):
            yield replace(dialect, quirks=dialect.quirks | {quirk})
    for name, pattern in patterns("optional_parameters").items():
        if name.partition(".")[0] in sent and pattern.search(error_text):
            by_value = name in _REFUSED_BY_VALUE and (
                str(sent[name]) in error_text or not says("whole_parameter")
            )
            refused = f"{name}={sent[name]}" if by_value else name
            yield replace(dialect, refused=dialect.refused | {refused})
    if "tools" in sent and says("no_tools"):
        yield replace(dialect, protocol="json")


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
        case "no_images" | "bad_image":
            return any(each.images for each in messages)
        case "no_opaque" | "bad_opaque":
            return any(each.opaque or any(call.opaque for call in each.calls) for each in messages)
        case "needs_reasoning" | "needs_signature":
            return any(each.role == "assistant" for each in messages)
    return True


def differences(old: Dialect, new: Dialect) -> list[str]:
    """Describe for the person what `new` does differently."""
    quirks: dict[Quirk, str] = {
        "max_completion_tokens": tr("Sending max_completion_tokens in place of max_tokens."),
        "no_system": tr("Sending the system prompt as a user message."),
        "no_images": tr("Leaving images out: the model cannot see them."),
        "no_opaque": tr("Leaving the model's earlier reasoning out."),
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
    return lines + [quirks[quirk] for quirk in sorted(new.quirks - old.quirks)]
