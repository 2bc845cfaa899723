"""Which stage comes next, and what its reply means. Like the loop, this goes by the log alone."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from msgspec import structs

from ...config.settings import Profile
from ...context.builder import PromptParts
from ...context.rendering import tokens_of
from ...models.messages import Prompt, RawCall, Reply, ToolSpec
from ...models.repair.lenient_json import find_object
from ...tools.functions import as_text
from . import planner, speaker
from .outcomes import with_outcomes
from .turns import Action, Turn, turns_of

MAX_PLANS = 2  # for one message: the first, and one more after a call has gone wrong
PLAN_TOKENS = 80
PLANNER_SLOT, SPEAKER_SLOT = 0, 1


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
        if not self.prompt.hidden:
            return reply
        text, added = with_outcomes(reply.text, self.turn, self.writes)
        return structs.replace(reply, text=f"{text}\n\n{added}".strip(), added=added, problem="")


def overhead(tools: tuple[ToolSpec, ...]) -> int:
    """The most tokens that either conversation takes beside the chat itself."""
    planning = sum(map(tokens_of, planner.fixed_messages(tools))) + planner.MAX_REPEATED_TOKENS
    return max(planning if tools else 0, tokens_of(speaker.system_message(tools)))


def next_step(frame: PromptParts, profile: Profile, writes: Collection[str]) -> GuidedStep:
    """`writes` names the tools that change something."""
    turns = turns_of(frame)
    turn, tools = turns[-1], () if profile.tool_choice == "none" else frame.tools
    offered = {tool.name: tool for tool in tools}
    if tools and _needs_plan(turn):
        forced = offered.get(profile.tool_choice) if not turn.rounds else None
        if forced:
            return GuidedStep(_fill_prompt(frame, turns, forced), turn, (forced,))
        return GuidedStep(_plan_prompt(frame, turns), turn, tools)
    tool = offered.get(_next_tool(turn))
    if tool and (tool.name != "send_email" or _has_address(frame)):
        return GuidedStep(_fill_prompt(frame, turns, tool), turn, (tool,))
    wrote = any(action.name in writes for action in turn.actions)
    prompt = _speak_prompt(frame, tools, turns, writes)
    return GuidedStep(replace(prompt, hidden=wrote), turn, (), writes)


def warm_up_prompts(frame: PromptParts, writes: Collection[str]) -> list[Prompt]:
    """What the two conversations will begin with when the person sends their next message."""
    turns = [*turns_of(frame), Turn("…", message="…")]
    planning = [_plan_prompt(frame, turns)] if frame.tools else []
    return [*planning, _speak_prompt(frame, frame.tools, turns, writes)]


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


def _has_address(frame: PromptParts) -> bool:
    """Asked to mail "my boss", a small model would make an address up."""
    messages = (frame.system, *frame.shown(frame.branch.compaction).messages)
    return any("@" in message.text or "＠" in message.text for message in messages)


def _plan_prompt(frame: PromptParts, turns: list[Turn]) -> Prompt:
    return Prompt(
        planner.plan_messages(frame.tools, frame.instructions, turns, None),
        plain=True,
        max_reply_tokens=PLAN_TOKENS,
        fixed=planner.fixed_messages(frame.tools),
        stage="plan",
        schema=planner.plan_schema(frame.tools),
        hidden=True,
        slot=PLANNER_SLOT,
    )


def _fill_prompt(frame: PromptParts, turns: list[Turn], tool: ToolSpec) -> Prompt:
    return Prompt(
        planner.plan_messages(frame.tools, frame.instructions, turns, tool),
        plain=True,
        fixed=planner.fixed_messages(frame.tools),
        stage="fill",
        schema=planner.closed(tool.parameters),
        hidden=True,
        slot=PLANNER_SLOT,
    )


def _speak_prompt(
    frame: PromptParts, tools: tuple[ToolSpec, ...], turns: list[Turn], writes: Collection[str]
) -> Prompt:
    return Prompt(
        speaker.speak_messages(tools, frame.instructions, turns, writes),
        plain=True,
        fixed=(speaker.system_message(tools),),
        stage="speak",
        slot=SPEAKER_SLOT,
    )
