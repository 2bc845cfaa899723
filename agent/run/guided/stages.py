"""Which stage comes next, and what its reply means. Like the loop, this goes by the log alone."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from msgspec import structs

from ...base.records import Json
from ...config.settings import Profile
from ...context.builder import PromptParts
from ...context.rendering import tokens_of
from ...models.messages import Prompt, RawCall, Reply, ToolSpec
from ...models.repair.lenient_json import find_object
from ...tools.functions import as_text
from . import planner, schemas, speaker
from .answers import as_sentences, instruction_for
from .outcomes import with_outcomes
from .turns import Action, Turn, turns_of

MAX_PLANS = 2  # for one message: the first, and one more after a call has gone wrong
PLAN_TOKENS = 80
PLANNER_SLOT, SPEAKER_SLOT = 0, 1
_ASKS_FOR_A_NOTE = re.compile(
    r"(?i)not[aei]|sav|rem|writ|jot|record|keep|store|log|[记記存写寫]|备忘"
)


@dataclass(frozen=True)
class GuidedStep:
    prompt: Prompt
    turn: Turn
    tools: tuple[ToolSpec, ...]  # those to plan with, or the one to fill in
    writes: Collection[str] = ()

    def read(self, reply: Reply) -> Reply:
        """The reply as the loop needs it. The model's own bytes stay in the log beside it."""
        match self.prompt.stage:
            case "plan":
                planned = planner.read_plan(reply.text, self.tools)
                return structs.replace(reply, text="", planned=planned, problem="")
            case "fill":
                found = None if reply.text.startswith("{") else find_object(reply.text)
                raw = reply.text if found is None else as_text(found)
                call = RawCall(self.tools[0].name, raw, reply.cut_off)
                return structs.replace(reply, text="", calls=(call,), problem="")
        reply = structs.replace(reply, calls=(), problem="" if reply.text else "empty")
        if instruction_for(self.turn, self.writes).fields:
            return structs.replace(reply, text=as_sentences(reply.text, self.turn))
        if not self.prompt.hidden:
            return reply
        text, added = with_outcomes(reply.text, self.turn, self.writes)
        return structs.replace(reply, text=f"{text}\n\n{added}".strip(), added=added, problem="")


def overhead(tools: tuple[ToolSpec, ...], described: Collection[str] = ()) -> int:
    """The most tokens that either conversation takes beside the chat itself."""
    planning = (
        sum(map(tokens_of, planner.opening_messages(tools, described)))
        + planner.MAX_REPEATED_TOKENS
    )
    return max(planning if tools else 0, tokens_of(speaker.system_message(tools)))


def next_step(parts: PromptParts, profile: Profile, writes: Collection[str]) -> GuidedStep:
    """`writes` names the tools that change something."""
    turns = turns_of(parts)
    turn, tools = turns[-1], () if profile.tool_choice == "none" else parts.tools
    offered = {tool.name: tool for tool in tools}
    if tools and _needs_plan(turn):
        forced = offered.get(profile.tool_choice) if not turn.rounds else None
        if forced:
            return GuidedStep(_fill_prompt(parts, turns, forced), turn, (forced,))
        return GuidedStep(_plan_prompt(parts, turns), turn, tools)
    tool = offered.get(_next_tool(turn))
    if tool and _is_called_for(turn.built_in(tool.name), turn, parts):
        return GuidedStep(_fill_prompt(parts, turns, tool), turn, (tool,))
    wrote = any(action.name in writes for action in turn.actions)
    prompt = _speak_prompt(parts, tools, turns, writes)
    schema = schemas.answer_schema(instruction_for(turn, writes).fields)
    return GuidedStep(
        replace(prompt, schema=schema, hidden=wrote or bool(schema)), turn, (), writes
    )


def warm_up_prompts(parts: PromptParts, writes: Collection[str]) -> list[Prompt]:
    """What the two conversations will begin with when the user sends their next message."""
    turns = [*turns_of(parts), Turn("…", message="…")]
    planning = [_plan_prompt(parts, turns)] if parts.tools else []
    return [*planning, _speak_prompt(parts, parts.tools, turns, writes)]


def _needs_plan(turn: Turn) -> bool:
    if not turn.rounds or not turn.rounds[-1].planned:
        return True
    plans = sum(each.planned for each in turn.rounds)
    return plans < MAX_PLANS and any(map(_went_wrong, turn.rounds[-1].actions))


def _went_wrong(action: Action) -> bool:
    """A failure, or a rejection with a reason: another call may then be the right thing."""
    call = action.call
    if call is None or call.effect:  # a write that was begun is never tried again unasked
        return False
    return call.status == "error" or bool(call.decision and call.decision.reason)


def _next_tool(turn: Turn) -> str:
    if not turn.rounds:
        return ""
    current = turn.rounds[-1]
    return next(iter(current.tools[len(current.actions) :]), "")


def _is_called_for(tool: str, turn: Turn, parts: PromptParts) -> bool:
    """Two checks on a plan, for the two writes that a small model plans too readily."""
    if tool == "send_email":  # asked to mail "my boss", it would make an address up
        return bool(schemas.addresses_in(_text_in_view(parts)))
    # It likes to end a plan with a note of what it has found.
    return tool != "save_note" or not turn.actions or bool(_ASKS_FOR_A_NOTE.search(turn.request))


def _text_in_view(parts: PromptParts) -> str:
    messages = (parts.system, *parts.shown(parts.branch.compaction).messages)
    return "\n".join(message.text for message in messages)


def _plan_prompt(parts: PromptParts, turns: list[Turn]) -> Prompt:
    return Prompt(
        planner.plan_messages(parts.tools, parts.instructions, turns, None, parts.described),
        plain=True,
        max_reply_tokens=PLAN_TOKENS,
        fixed=planner.fixed_messages(parts.tools, parts.described),
        stage="plan",
        schema=schemas.plan_schema(parts.tools, turns[-1].request),
        hidden=True,
        slot=PLANNER_SLOT,
    )


def _fill_prompt(parts: PromptParts, turns: list[Turn], tool: ToolSpec) -> Prompt:
    return Prompt(
        planner.plan_messages(parts.tools, parts.instructions, turns, tool, parts.described),
        plain=True,
        fixed=planner.fixed_messages(parts.tools, parts.described),
        stage="fill",
        schema=_arguments_schema(parts, turns, tool),
        hidden=True,
        slot=PLANNER_SLOT,
    )


def _arguments_schema(parts: PromptParts, turns: list[Turn], tool: ToolSpec) -> Json:
    built_in, request = turns[-1].built_in(tool.name), turns[-1].request
    if built_in != "query_tables":
        return schemas.arguments_schema(tool, built_in, request, _text_in_view(parts))
    has_folders = any(each.name == "list_files" for each in parts.tools)
    attached = turns if not has_folders else turns[-1:]
    return schemas.query_schema(tool, request, [*{x: x for turn in attached for x in turn.tables}])


def _speak_prompt(
    parts: PromptParts, tools: tuple[ToolSpec, ...], turns: list[Turn], writes: Collection[str]
) -> Prompt:
    is_ours = parts.agent.instructions is None
    system = speaker.system_message(tools, parts.instructions) if is_ours else parts.system
    return Prompt(
        speaker.speak_messages(system, turns, writes),
        plain=True,
        fixed=(speaker.system_message(tools),) if is_ours else (),
        stage="speak",
        slot=SPEAKER_SLOT,
        stop=speaker.stop_texts(turns[-1]),
        avoid_repeats=speaker.has_nothing_to_copy(turns),
    )
