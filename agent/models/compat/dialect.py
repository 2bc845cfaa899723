"""How one model wants to be asked, and how a refusal changes that."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from ...base.language import tr
from ...base.records import Json, Record
from ...config.settings import Profile
from ..messages import Prompt
from .failures import BAD_GENERATION, RequestFailure, any_of, context_sizes

Quirk = Literal[
    "max_completion_tokens",
    "no_system",
    "no_images",
    "bad_image",
    "no_opaque",
    "bad_opaque",
    "simple_schemas",
    "alternate",
    "needs_reasoning",
    "needs_signature",
]
# These say that something in one chat is bad, and nothing about the model.
PER_CHAT_QUIRKS: frozenset[Quirk] = frozenset({"bad_image", "bad_opaque"})


class Dialect(Record, frozen=True):
    api: Literal["chat", "responses"] = "chat"
    protocol: Literal["native", "json"] = "native"
    refused: frozenset[str] = frozenset()  # parameters: "name", or "name=value" for that value
    quirks: frozenset[Quirk] = frozenset()

    def under(self, profile: Profile) -> "Dialect":
        """What a person has set outranks what was learned."""
        # The guided protocol's own requests are plain. Any other, such as the Test button's, is
        # for a model without native calls.
        chosen = "json" if profile.protocol == "guided" else profile.protocol
        return replace(
            self,
            api=self.api if profile.api == "auto" else profile.api,
            protocol=self.protocol if chosen == "auto" else chosen,
        )

    def accepted(self, parameters: Json) -> Json:
        return {
            name: value
            for name, value in parameters.items()
            if value not in (None, "", [], {})
            and name not in self.refused
            and not (isinstance(value, str | int) and f"{name}={value}" in self.refused)
        }


_CANNOT = (
    r"(not (\w+ ){0,2}(support|allow|permit|enabled|accept)"
    r"|n't (support|accept)|can(not|'t) (use|call)|unsupported|不支持)"
)
_NO = rf"({_CANNOT}|unrecognized|unknown|unexpected|not available)"
# A server's passing trouble may name anything, so a 5xx must read like a rule to count.
_RULE = any_of(_CANNOT, r"requires|\bmust\b|only support|mmproj|missing data required")
_TOOLS = r"(\btools?\b(?![ _]choice|\.|\[)|function.?call|\bfunctions\b|tool_calls|工具|函数调用)"
_NO_TOOLS = any_of(
    rf"{_TOOLS}[^.]{{0,40}}{_NO}|{_NO}[^.]{{0,40}}{_TOOLS}|不支持.{{0,4}}tools",
    r"--jinja|enable-auto-tool-choice|support tool use|body\.tools: extra",
)
_TO_RESPONSES = any_of(
    r"v1/responses|\bresponses.? (api|endpoint)|(use|via|in|to) (the )?.?/responses",
    rf"unsupported_api_for_model|{_NO}.{{0,40}}chat.?completions|chatcompletion operation does not",
)
_TO_CHAT = any_of(rf"use.{{0,12}}chat.?completions|{_NO}.{{0,30}}responses")
_DEMANDED = r"(missing|must be (passed|provided|sent|included)|required|缺少|必须)"
_OPAQUE = r"(reasoning_(content|details)|extra_content|thought.?signature)"
_IMAGES = r"(image|\bvision\b|multi.?modal|图[片像])"
_QUIRKS: dict[Quirk, re.Pattern[str]] = {
    "needs_reasoning": any_of(
        rf"reasoning_content.{{0,60}}{_DEMANDED}|{_DEMANDED}.{{0,30}}reasoning_content"
    ),
    "needs_signature": any_of(
        rf"thought.?signature.{{0,60}}{_DEMANDED}|{_DEMANDED}.{{0,30}}(thought.?signature|extra_content)"
    ),
    "no_opaque": any_of(
        rf"{_OPAQUE}.{{0,40}}({_NO}|extra)|{_NO}.{{0,60}}{_OPAQUE}",
        r"messages\S*\.reasoning|(property|field|type) .reasoning\b|input\S*\.phase",
    ),
    "bad_opaque": any_of(_OPAQUE, r"encrypted.content|invalid .?signature|item with id|\brs_\w"),
    "simple_schemas": any_of(
        r"invalid (json )?schema for (function|tool)|function_declarations|\$(ref|defs|schema)",
        r"tools\S*\.parameters|json schema conversion failed",
    ),
    "max_completion_tokens": any_of("max_completion_tokens"),
    "no_system": any_of(
        rf"(system|developer).? ?(role|message|prompt|instruction|角色)[^.]{{0,30}}{_NO}",
        rf"{_NO}[^.]{{0,30}}system|only user and assistant roles|role.{{0,12}}system.{{0,20}}{_NO}",
    ),
    "alternate": any_of(r"(must|should) (be )?alternat|(successive|consecutive) .?user|交替"),
    "no_images": any_of(
        rf"{_IMAGES}.{{0,40}}({_CANNOT}|only supported)",
        rf"(unknown variant|\bsupport\b|不支持).{{0,20}}{_IMAGES}",
        r"not an? (multi.?modal|vision|vlm)|mmproj|at most 0 image|content.{0,30}must be a string",
    ),
    "bad_image": any_of(_IMAGES),
}
# Parameters that a request can do without, and the words by which errors name them.
_OPTIONAL = {
    "stream_options": any_of("stream_options|include_usage"),
    "temperature": any_of("temperature|温度"),
    "tool_choice": any_of("tool.?choice"),
    "reasoning_effort": any_of(
        r"reasoning.?effort|thinking.?(level|budget)|support thinking|redacted_thinking"
    ),
    "reasoning.summary": any_of(r"reasoning.summar"),
    "reasoning": any_of(r"reasoning.effort|.reasoning. is not|param=reasoning\b"),
    "include": any_of(r"encrypted.content is not supported|param=include|.include[`'\"]"),
    "max_tokens": any_of("max_tokens"),
    "max_completion_tokens": any_of("max_completion_tokens"),
    "max_output_tokens": any_of("max_output_tokens"),
    "response_format": any_of("response_format|json_schema|grammar"),
    "text": any_of(r"text\.format|json_schema"),
    "store": any_of(r"param=store|[`'\".]store\b"),
    "stream": any_of(
        r"param=stream\b|only support\w* non.?stream",
        rf"{_CANNOT}.{{0,20}}(\bstream(ing)?\b|流式)|\bstream(ing)?\b.{{0,20}}{_CANNOT}",
    ),
}
# Another value of these may well be accepted, so only the refused one is left out.
_REPLY_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_BY_VALUE = ("reasoning_effort", *_REPLY_LIMITS)


def adaptations(
    failure: RequestFailure, dialect: Dialect, sent: Json, prompt: Prompt
) -> Iterator[Dialect]:
    """Other ways to ask that the refusal points to, likeliest first."""
    evidence = failure.evidence
    if failure.kind == "context":
        yield from _without_reply_limit(failure, dialect, sent)
    ruled = failure.kind == "server" and _RULE.search(evidence)
    if not (ruled or failure.kind in ("refused", "address", "model")):
        return
    if BAD_GENERATION.search(evidence):
        return
    if dialect.api == "chat" and _TO_RESPONSES.search(evidence):
        yield replace(dialect, api="responses")
    if dialect.api == "responses" and (failure.kind == "address" or _TO_CHAT.search(evidence)):
        yield replace(dialect, api="chat")
    if "tools" in sent and "enable-auto-tool-choice" in evidence:
        yield replace(dialect, protocol="json")
    for quirk, pattern in _QUIRKS.items():
        if pattern.search(evidence) and _applies(quirk, sent, prompt):
            yield replace(dialect, quirks=dialect.quirks | {quirk})
    for name, pattern in _OPTIONAL.items():
        if name.partition(".")[0] in sent and pattern.search(evidence):
            by_value = name in _BY_VALUE and (
                str(sent[name]) in evidence or not re.search(f"{_NO}|extra", evidence)
            )
            refused = f"{name}={sent[name]}" if by_value else name
            yield replace(dialect, refused=dialect.refused | {refused})
    if "tools" in sent and _NO_TOOLS.search(evidence):
        yield replace(dialect, protocol="json")


def _without_reply_limit(
    failure: RequestFailure, dialect: Dialect, sent: Json
) -> Iterator[Dialect]:
    """If the room asked for the reply is what overflows, a shorter history would not help."""
    limit, prompt_tokens = context_sizes(failure)
    for name in sent.keys() & _REPLY_LIMITS:
        if sent[name] * 2 > limit if limit else name in failure.evidence and not prompt_tokens:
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
    """What `new` does differently, for a person."""
    quirks: dict[Quirk, str] = {
        "max_completion_tokens": tr("Sending max_completion_tokens in place of max_tokens."),
        "no_system": tr("Sending the system prompt as a user message."),
        "no_images": tr("Leaving images out: the model cannot see them."),
        "no_opaque": tr("Leaving the model's earlier reasoning out."),
        "bad_image": tr("Leaving images out of this request."),
        "bad_opaque": tr("Leaving the model's earlier reasoning out."),
        "simple_schemas": tr("Describing the tools with plainer schemas."),
        "alternate": tr("Joining neighbouring messages of one role."),
        "needs_reasoning": tr("Adding a blank reasoning_content to other models' messages."),
        "needs_signature": tr("Adding a stand-in thought signature to other models' calls."),
    }
    lines = []
    if new.api != old.api:
        name = "Responses" if new.api == "responses" else "Chat Completions"
        lines.append(tr("Using the {name} API.", name=name))
    if new.protocol != old.protocol:
        lines.append(tr("Using the JSON action protocol in place of native tool calls."))
    lines += [tr("Leaving out {name}.", name=name) for name in sorted(new.refused - old.refused)]
    return lines + [quirks[quirk] for quirk in sorted(new.quirks - old.quirks)]
