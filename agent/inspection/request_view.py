"""What the model saw at a step, read from the bytes that were sent and never rebuilt."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from .. import resources
from ..base.language import tr
from ..base.notices import notice
from ..base.text import one_line
from ..log.entries import Attempt, Step, UserTurn
from ..log.events import Compacted, ModelRequested
from ..log.history import History
from .lookback import goal_of, previous_reply
from .stored_bodies import SentMessage, read_request
from .totals import request_size

RequestPart = Literal["instructions", "tools", "examples", "chat", "results"]
REQUEST_PARTS: tuple[RequestPart, ...] = ("instructions", "tools", "examples", "chat", "results")

_TOOL_ACTION = re.compile(r'^\{"action": "(?!finish")', re.MULTILINE)
_PAGED = re.compile(r'read_result\(call_id="\w+", offset=\d+\)')


@dataclass(frozen=True)
class RequestItem:
    message: SentMessage
    part: RequestPart
    tokens: int
    new: bool  # it was not in the previous request
    cut: bool  # it holds only the start of a longer text
    summary: bool  # it is the summary that replaces the earlier chat
    preview: str  # its text, less the line of ours that ends the examples


@dataclass(frozen=True)
class RequestView:
    """Its items' tokens are estimates. They are not scaled, so a text has one count everywhere."""

    items: list[RequestItem]
    shares: dict[RequestPart, int]
    total: int
    estimated: bool
    budget: int
    since: int  # the step that `new` and `gone` refer to; 0 if there is none
    gone: list[SentMessage]  # the messages of that step that are now shortened or left out


def view_request(
    history: History, step: Step, attempt: Attempt, body: Callable[[str], bytes]
) -> RequestView:
    request = attempt.requested
    messages = _messages(request, body)
    before = previous_reply(history, step) if step.purpose == "reply" else None
    old = Counter(_messages(before.request, body) if before and before.request else ())
    total, estimated = request_size(step)
    if attempt is not step.attempts[-1]:
        total, estimated = round(request.sizing.estimate * request.sizing.scale), True
    examples = _examples_end(messages, request)
    parts = _parts(messages, examples, json_actions=request.protocol == "json")
    items, shares = [], dict.fromkeys(REQUEST_PARTS, 0)
    for at, (message, part) in enumerate(zip(messages, parts, strict=True)):
        tokens, new = message.tokens, bool(before) and old[message] < 1
        old[message] -= 1
        cut = part in ("chat", "results") and bool(_PAGED.search(message.text))
        summary = step.purpose == "reply" and part == "chat" and _is_summary(message, step)
        preview = message.preview
        if examples and at == examples:
            preview = preview.removeprefix(_protocol_markers()[1])
            preview = preview.removeprefix(_guided_marker())
        items.append(RequestItem(message, part, tokens, new, cut, summary, preview))
        shares[part] += tokens
    since, budget = before.number if before else 0, request.sizing.budget
    return RequestView(items, shares, total, estimated, budget, since, list(old.elements()))


def omitted_lines(history: History, step: Step) -> list[str]:
    """A line for each message and step that this request left out."""
    entries = history.branches[step.parent].entries
    goal, lines = goal_of(history, step, history.length), []
    for entry in entries[: step.compaction.start]:
        if isinstance(entry, UserTurn) and entry is not goal:
            lines.append(f"› {one_line(entry.text, 200)}")
        elif isinstance(entry, Step):
            calls = (f"{call.name} → {one_line(call.result, 80)}" for call in entry.calls)
            lines.append(" ".join([str(entry.number), one_line(entry.text, 200), *calls]))
    return lines


def describe_changes(view: RequestView, step: Step) -> str:
    """One or two sentences on what is new, and on what was trimmed."""
    trimmed, words = step.compaction, []
    if view.since:
        words.append(tr("+ marks what is new since step {step}.", step=view.since))
    if step.purpose == "reply" and trimmed.summary:
        words.append(
            tr("Your corrected summary replaces the earlier chat.")
            if trimmed.edited
            else tr("A summary replaces the earlier chat.")
        )
    if step.purpose == "reply" and trimmed.dropped:
        words.append(tr("A summary failed, so some steps are left out for now."))
    if any(item.cut for item in view.items):
        words.append(tr("✂ marks a text that was shortened for the model."))
    elif not trimmed.start:
        words.append(tr("Nothing was trimmed."))
    return " ".join(words)


def describe_compaction(history: History) -> str:
    """What the model is sent in place of the part of the chat above the summary's marker."""
    branch = history.main
    trimmed, goal = branch.compaction, branch.goal
    words = [_describe_summary(trimmed)]
    quoted = [id for id in trimmed.quoted if not goal or id != goal.id]
    if len(quoted) == 1:
        words.append(tr("It also sees one of your short messages, word for word."))
    elif quoted:
        words.append(
            tr("It also sees {count} of your short messages, word for word.", count=len(quoted))
        )
    if goal and trimmed.start and goal.seq <= branch.entries[trimmed.start - 1].seq:
        words.append(tr("Your latest message is still sent."))
    return " ".join(words)


def _describe_summary(trimmed: Compacted) -> str:
    if trimmed.dropped and trimmed.summary:
        return tr(
            "The model sees a summary of the start of this chat. "
            "The last summary failed, so the rest of what is above is left out for now."
        )
    if trimmed.dropped:
        return tr("A summary failed, so what is above is left out for now.")
    if not trimmed.summary:
        return tr("What is above is left out, and the summary is empty.")
    if trimmed.edited:
        return tr("The model sees your corrected summary of what is above.")
    return tr("The model sees a summary of what is above.")


def _messages(request: ModelRequested, body: Callable[[str], bytes]) -> list[SentMessage]:
    """The request's messages, with its tools as an item of their own after the first."""
    messages, tools = read_request(body(request.request))
    if request.protocol == "json" and messages and messages[0].role in ("system", "developer"):
        prompt, marker, rules = messages[0].text.partition(_protocol_markers()[0])
        if marker:  # this protocol lists the tools at the end of the system message
            messages[0] = replace(messages[0], text=prompt)
            tools = SentMessage("tools", marker + rules)
    return [*messages[:1], tools, *messages[1:]] if tools else messages


def _examples_end(messages: list[SentMessage], request: ModelRequested) -> int:
    """The position of the first message that is not one of our examples; 0 if there are none."""
    if request.stage in ("plan", "fill"):  # each example begins a new chat, and so does this one
        start = _guided_marker()
        return max(
            (at for at, each in enumerate(messages) if each.text.startswith(start)), default=0
        )
    json_actions = request.protocol == "json"
    return next(
        (
            at
            for at, each in enumerate(messages)
            if json_actions and _protocol_markers()[1] in each.text
        ),
        0,
    )


def _parts(messages: list[SentMessage], examples: int, json_actions: bool) -> list[RequestPart]:
    """Classify each message. Without native tool calls, results are sent as user messages."""
    parts: list[RequestPart] = []
    for at, message in enumerate(messages):
        if message.role == "tools":
            parts.append("tools")
        elif message.role in ("system", "developer"):
            parts.append("instructions")
        elif at < examples:
            parts.append("examples")
        elif message.role == "tool" or (
            json_actions and at > examples and _TOOL_ACTION.search(messages[at - 1].text)
        ):
            parts.append("results")
        else:
            parts.append("chat")
    return parts


def _is_summary(message: SentMessage, step: Step) -> bool:
    marks = notice("summary", summary=""), notice("forgotten")
    return bool(step.compaction.start) and any(mark in message.text for mark in marks)


def _guided_marker() -> str:
    """How each chat begins in a request of the guided protocol."""
    from ..run.guided.wording import wording  # imported late: only guided chats need it

    return wording().planner.new_chat


@cache
def _protocol_markers() -> tuple[str, str]:
    """How the action protocol's rules begin, and how its examples end."""
    wording = tomllib.loads(resources.read("prompts/actions.toml"))
    return wording["rules"].strip()[:24], wording["examples_end"]
