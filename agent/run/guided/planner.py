"""The conversation in which the model plans calls and fills in their arguments.

Each request begins with the one before it, so the server reads only a few new tokens.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby
from typing import Literal

from ...base.records import Json
from ...base.tokens import first_tokens
from ...models.json_actions.prompting import describe_tool
from ...models.messages import Message, ToolSpec
from .labels import named_labels
from .turns import Turn
from .wording import wording

MAX_PLANNED_CALLS = 4
BRIEF_REQUEST_TOKENS = 100  # a plan needs only the start and the end of a long text
BRIEF_ANSWER_TOKENS = 40
TURNS_PER_JUMP = 3  # old turns leave together, so that the cached prefix seldom changes
# What the turns in view add: each one's plan, and texts that stand both in brief and in full.
MAX_REPEATED_TOKENS = (TURNS_PER_JUMP + 1) * (BRIEF_REQUEST_TOKENS + BRIEF_ANSWER_TOKENS + 50)

Line = tuple[Literal["system", "user", "assistant"], str]


def fixed_messages(
    tools: Sequence[ToolSpec], described: Collection[str] = ()
) -> tuple[Message, ...]:
    """The instructions and examples, which are the same in every chat with these tools.

    The tools that an agent has `described` anew are left out, since this is saved on disk.
    """
    return _joined(_opening([tool for tool in tools if tool.name not in described], ()))


def opening_messages(tools: Sequence[ToolSpec], described: Collection[str]) -> tuple[Message, ...]:
    """The fixed messages, followed by the agent's own descriptions."""
    return _joined(_opening(tools, described))


def plan_messages(
    tools: Sequence[ToolSpec],
    instructions: str,
    turns: list[Turn],
    filling: ToolSpec | None,
    described: Collection[str] = (),
) -> tuple[Message, ...]:
    """The request for a plan or, if `filling` is given, for that tool's arguments."""
    first = max(len(turns) - 2, 0) // TURNS_PER_JUMP * TURNS_PER_JUMP
    lines = [*_opening(tools, described), ("user", instructions)]
    unread = [each.material for each in turns[:first] if each.attachments][-1:]
    for turn in turns[first:-1]:
        lines += _finished_turn(turn, unread)
    lines += _turn(turns[-1], unread, filling.name if filling else "")
    if filling and turns[-1].built_in(filling.name) == "query_tables":
        overviews = next((each.tables.values() for each in reversed(turns) if each.tables), ())
        if labels := named_labels(turns[-1].request, overviews):
            lines.append(("user", wording().planner.labels.format(labels=" AND ".join(labels))))
    return _joined(lines)


def read_plan(text: str, tools: Sequence[ToolSpec]) -> tuple[str, ...]:
    """The tools that a reply names. Not every server enforces the schema, so any form will do."""
    offered = {tool.name for tool in tools}
    listed = re.search(r"\[[^\]]*", text)
    names = re.findall(r"[\w./-]*\w", listed[0] if listed else text)
    return tuple(name for name in names if name in offered)[:MAX_PLANNED_CALLS]


def _opening(tools: Sequence[ToolSpec], described: Collection[str]) -> list[Line]:
    """Further tools come after the examples, so that adding one keeps most of the cache.

    A `described` tool loses its line and its examples, which would outweigh the description. It
    comes last, so that the model reads only the description again after an edit.
    """
    tools = sorted(tools, key=lambda tool: tool.name in described)
    words = wording().planner
    ours = [x.name for x in tools if not x.replaces_built_in and x.name not in described]
    taught = [name for name in ours if name in words.tools]
    listing = "\n".join(f"- {words.tools[name]}" for name in taught)
    lines: list[Line] = [("system", words.system.format(tools=listing))]
    lines += _examples(lambda called: called <= set(taught))
    if later := [name for name in ours if name in words.later_tools]:
        listing = "\n".join(f"- {words.later_tools[name]}" for name in later)
        lines.append(("user", words.more_tools.format(tools=listing)))
        lines += _examples(lambda called: bool(called) and called <= set(later))[1:]
    if more := [describe_tool(tool) for tool in tools if tool.name not in (*taught, *later)]:
        lines.append(("user", words.more_tools.format(tools="\n".join(more))))
    return lines


def _examples(is_wanted: Callable[[set[str]], bool]) -> list[Line]:
    """The example chats for which `is_wanted` holds, given the tools that they call."""
    new_chat: Line = ("user", wording().planner.new_chat)
    lines, chat = [new_chat], []
    for example in wording().planner.examples:
        chat.append(example.as_turn())
        if example.answer:
            continue
        if is_wanted({action.name for turn in chat for action in turn.actions}):
            lines += [*(line for turn in chat for line in _finished_turn(turn, [])), new_chat]
        chat = []
    return lines


def _finished_turn(turn: Turn, unread: list[str]) -> list[Line]:
    lines = list(_turn(turn, unread, None))
    if turn.answer:
        brief = _brief(turn.answer, BRIEF_ANSWER_TOKENS)
        lines.append(("user", wording().planner.answered.format(answer=brief)))
        unread += [turn.answer] if brief != turn.answer else []
    return lines


def _turn(turn: Turn, unread: list[str], asking: str | None) -> Iterator[Line]:
    """`asking` is a tool to fill in, "" for a plan, or None if the turn is over.

    `unread` holds texts that a plan saw only in brief. The next arguments may need them whole.
    """
    words = wording().planner
    brief = _brief(turn.request, BRIEF_REQUEST_TOKENS)
    unread += [turn.material] if turn.attachments or brief != turn.request else []
    result = ""  # shown only if something more is asked after it
    previous = ""  # the tool that was filled in last in this plan

    def ask(tool: str, again: bool = False) -> Iterator[Line]:
        yield "user", result and words.result.format(result=result)
        while tool and unread:
            yield "user", words.material.format(text=unread.pop(0))
        if tool:
            yield "user", words.fill[_language(turn)].format(tool=tool)
            yield "user", words.fill_another if tool == previous else ""
        elif again:
            yield "user", words.plan_again

    for name in turn.attachments:
        yield (
            "user",
            (words.attached_table if name in turn.tables else words.attached).format(name=name),
        )
    yield "user", words.request.format(request=brief)
    for number, each in enumerate(turn.rounds):
        yield from ask("", again=number > 0)
        yield "assistant", _json({"tools": each.tools})
        previous = ""
        for action in each.actions:
            yield from ask(action.name)
            yield "assistant", _json(action.arguments)
            result, previous = action.result, action.name
    if asking is not None:
        yield from ask(asking, again=bool(turn.rounds))


def _language(turn: Turn) -> str:
    """Unless told, the model writes arguments in the language of whichever example is nearest."""
    is_foreign = any(each.isalpha() and not each.isascii() for each in turn.request[:2000])
    return "other" if turn.language == "en" and is_foreign else turn.language


def _brief(text: str, tokens: int) -> str:
    if first_tokens(text, tokens) == text:
        return text
    end = first_tokens(text[: -tokens * 4 : -1], tokens // 3)[::-1]
    return f"{first_tokens(text, tokens * 2 // 3)} … {end}"


def _json(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)


def _joined(lines: Sequence[Line]) -> tuple[Message, ...]:
    """Neighbouring lines of one role become one message: many chat templates insist."""
    roles = groupby((line for line in lines if line[1]), lambda line: line[0])
    return tuple(Message(role, "\n".join(text for _, text in run)) for role, run in roles)
