"""After a refusal that names no cause, leave out what the model has not accepted before."""

import hashlib
import re
from collections.abc import Iterator

from msgspec.structs import replace

from ...base.records import Json
from ..messages import FaultKind, Prompt, ToolSpec
from ..wire.json_text import encode
from .dialect import Dialect
from .failures import RequestFailure
from .patterns import patterns

IMAGES, TOOLS, TOOL_RESULTS = "images", "tools", "tool results"

_SET_BY_THE_PERSON = (
    "temperature",
    "reasoning_effort",
    "reasoning",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "tool_choice",
)
_ALWAYS_SENT = ("stream_options", "include")
_GUESSED_STATUSES = (None, 400, 406, 409, 412, 415, 422, 424)


def parts_of(sent: Json, prompt: Prompt, dialect: Dialect) -> set[str]:
    """Name each part of a request that an endpoint might refuse. No name holds a chat's text."""
    parts = {_parameter(sent, name) for name in _SET_BY_THE_PERSON + _ALWAYS_SENT if name in sent}
    if _sends_images(prompt, dialect):
        parts.add(IMAGES)
    if "tools" in sent:
        parts |= {TOOLS, *map(_tool, dialect.offered(prompt.tools))}
        if any(message.call for message in prompt.messages):
            parts.add(TOOL_RESULTS)
    return parts


def may_hide_a_refusal(kind: FaultKind, status: int | None) -> bool:
    """Whether servers also report this failure when they cannot take a part of the request."""
    is_about_access = kind in ("key", "address", "model", "plan", "account")
    return kind in ("refused", "server") or (is_about_access and status in (400, 403, 404))


def guesses(
    failure: RequestFailure, dialect: Dialect, sent: Json, prompt: Prompt, accepted: frozenset[str]
) -> list[Dialect]:
    """The dialects to try: one for each new kind of part, and then one without them all."""
    if failure.kind != "refused" or failure.status not in _GUESSED_STATUSES:
        return []
    found = list(_each_kind(failure, dialect, sent, prompt, accepted))
    together = dialect
    for each in found:
        together = replace(
            together,
            refused=together.refused | each.refused,
            quirks=together.quirks | each.quirks,
            left_out=together.left_out | each.left_out,
        )
    if (
        prompt.after_refusal
        and (parts_of(sent, prompt, dialect) & {TOOLS, TOOL_RESULTS}) - accepted
    ):
        return [*found, together, replace(together, protocol="json")]
    return [*found, together]


def without_additions(dialect: Dialect, prompt: Prompt, accepted: frozenset[str]) -> list[Dialect]:
    """The dialects without images, and without added tools that were never accepted.

    Neither change is stored, so they are safe to try after a failure that may simply pass.
    """
    found = without_images(dialect, prompt)
    offered = dialect.offered(prompt.tools)
    if new := {
        x.name for x in offered if x.name in prompt.added_tools and _tool(x) not in accepted
    }:
        found += [replace(each, left_out=each.left_out | new) for each in (dialect, *found)]
    return found


def without_images(dialect: Dialect, prompt: Prompt) -> list[Dialect]:
    changed = replace(dialect, quirks=dialect.quirks | {"bad_image"})
    return [changed] if _sends_images(prompt, dialect) else []


def _each_kind(
    failure: RequestFailure, dialect: Dialect, sent: Json, prompt: Prompt, accepted: frozenset[str]
) -> Iterator[Dialect]:
    yield from without_images(dialect, prompt)  # each image is new, and any one may be the cause
    offered = dialect.offered(prompt.tools) if "tools" in sent else ()
    new_tools = {
        tool.name
        for tool in offered
        if _tool(tool) not in accepted and (TOOLS in accepted or tool.name in prompt.added_tools)
    }
    if new_tools:
        yield replace(dialect, left_out=dialect.left_out | new_tools)
    # What every request holds is seldom the cause, so it is doubted only when there is a reason.
    doubts_all = prompt.after_refusal or patterns("refusals")["a_parameter"].search(
        failure.detail.lower()
    )
    names = (() if prompt.stage else _SET_BY_THE_PERSON) + (_ALWAYS_SENT if doubts_all else ())
    if new := {_parameter(sent, name) for name in names if name in sent} - accepted:
        refused = {re.sub(r"=[{\[].*", "", each) for each in new}
        yield replace(dialect, refused=dialect.refused | refused)


def _sends_images(prompt: Prompt, dialect: Dialect) -> bool:
    allowed = dialect.quirks.isdisjoint(("no_images", "bad_image"))
    return allowed and any(message.images for message in prompt.messages)


def _parameter(sent: Json, name: str) -> str:
    return f"{name}={sent[name]}"


def _tool(tool: ToolSpec) -> str:
    return hashlib.sha256(encode([tool.name, tool.parameters])).hexdigest()[:12]
