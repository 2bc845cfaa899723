"""Build the messages that the model is sent, and count their tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from .. import resources
from ..base.errors import StepglassError
from ..base.language import tr
from ..base.notices import notice
from ..base.paging import NOTE_TOKENS
from ..base.tokens import estimate_tokens, first_tokens
from ..config.agent import NO_AGENT
from ..config.settings import Profile
from ..log.entries import Branch, Entry, Step, UserTurn
from ..log.events import Attachment, Compacted, Portion
from ..log.history import History
from ..models.messages import Message, Model, ToolSpec
from .attachments import IMAGE_TOKENS, MAX_PICTURES
from .budget import Budget, budget_for
from .rendering import MESSAGE_TOKENS, TokenLimits, render, tokens_of, user_message
from .withheld import as_sent

MAX_PAGE_TOKENS = 8000
OLD_RESULT_TOKENS = NOTE_TOKENS + 30  # what is left of an old result
MIN_CHAT_TOKENS = 200
USUAL_FIXED_TOKENS = 1500  # of the system prompt and tools, for an estimate before they are known
SUMMARY_NOTICE_TOKENS = 60  # our own words around a summary
ACTION_TOKENS = 90  # the JSON action protocol's words around each result

estimate_once = lru_cache(8)(estimate_tokens)


@dataclass(frozen=True)
class Rendered:
    messages: tuple[Message, ...]
    tokens: int
    portions: tuple[Portion, ...] = ()  # of a user message's attachments


@lru_cache(8)
def system_message(instructions: str = "", own_prompt: str | None = None) -> Message:
    """`own_prompt` is an agent's, and takes the place of ours. `instructions` follow either."""
    start = resources.read("prompts/system.md").strip() if own_prompt is None else own_prompt
    return Message("system", "\n\n".join(filter(None, [start, instructions])))


def first_kept(branch: Branch, keep_turns: int | None) -> int:
    """The position from which entries are sent, if only the user's last messages are kept."""
    if keep_turns is None:
        return 0
    first = len(branch.entries)
    while keep_turns and first:
        first -= 1
        keep_turns -= isinstance(branch.entries[first], UserTurn)
    return first


def expected_portions(
    history: History, profile: Profile, text: str, files: Sequence[Attachment]
) -> tuple[Portion, ...]:
    """What a new message would hold of its files. It is an estimate, so that nothing need start."""
    budget = budget_for(profile, profile.context_tokens, history.steps, len(history.steps))
    sizes = _message_limits(max(budget.room(USUAL_FIXED_TOKENS), MIN_CHAT_TOKENS))
    return user_message(UserTurn(0, 0, "", text, tuple(files)), sizes)[1]


def _message_limits(room: int) -> TokenLimits:
    """A message and its attachments leave a fifth of the room, for tool calls and a summary."""
    return TokenLimits(0, room * 4 // 5, room * 4 // 5)


def _instructions(custom: str, sub_agent: bool) -> str:
    parts = [notice("instructions", text=custom.strip())] if custom.strip() else []
    return "\n\n".join([*parts, notice("sub_agent")] if sub_agent else parts)


class ContextBuilder:
    """Keeps each entry's messages from step to step, so that a step renders only what is new."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.page_tokens = 1000
        self.cache: dict[str, tuple[object, dict[tuple[int, bool], Rendered]]] = {}
        self.goals: dict[str, tuple[object, Rendered]] = {}  # a long file is slow to measure
        self.has_images = False  # whether any message so far has held one

    def prompt_parts(
        self,
        branch: Branch,
        model: Model,
        tools: tuple[ToolSpec, ...],
        steps_before: int,
        overhead: int,
        described: frozenset[str] = frozenset(),
        advice: tuple[str, ...] = (),
    ) -> "PromptParts":
        """`overhead` is the tokens that the tools and their protocol add to every request."""
        budget = budget_for(model.profile, model.context_tokens, self.history.steps, steps_before)
        parts = PromptParts(self, branch, model, tools, budget, overhead, described, advice)
        self.page_tokens = parts.sizes.result
        return parts


class PromptParts:
    """The system prompt, tools and messages of one branch, with their sizes for one model."""

    def __init__(
        self,
        context: ContextBuilder,
        branch: Branch,
        model: Model,
        tools: tuple[ToolSpec, ...],
        budget: Budget,
        overhead: int,
        described: frozenset[str],
        advice: tuple[str, ...],
    ) -> None:
        self.branch, self.budget, self._history = branch, budget, context.history
        self.tools, self._context = tools, context
        self.described = described  # the tools whose descriptions the agent has changed
        self.agent = self._history.options.agent or NO_AGENT
        self.first = first_kept(branch, self.agent.keep_turns)
        custom = self._history.options.instructions
        if custom is None:
            custom = model.profile.instructions if self.agent.instructions is None else ""
        self.instructions = _instructions(custom, bool(branch.parent))
        if advice and self.agent.instructions is None:  # MCP servers share a tenth of the window
            shares = (first_tokens(each, budget.window // 10 // len(advice)) for each in advice)
            self.instructions = "\n\n".join(filter(None, [*shares, self.instructions]))
        self.system = system_message(self.instructions, self.agent.instructions)
        self.fixed = estimate_once(self.system.text) + MESSAGE_TOKENS + overhead  # in every request
        self.room = budget.room(self.fixed)  # the tokens left for the chat
        if self.room < MIN_CHAT_TOKENS:
            raise self.too_small()
        limits = _message_limits(self.room)
        self.goal = self._render_goal(limits)
        self.spare_tokens = self.room - self.goal.tokens  # left after the current message
        for_result = min(self.room // 4, self.spare_tokens // 2)
        pictures = min(for_result // IMAGE_TOKENS, MAX_PICTURES) * IMAGE_TOKENS
        self.sizes = TokenLimits(
            min(MAX_PAGE_TOKENS, for_result), limits.message, limits.attachment, pictures
        )
        self.summary_tokens = min(1000, self.spare_tokens // 5)  # the size that we ask for
        self.quote_tokens = self.summary_tokens // 2
        beside_quotes = self.spare_tokens - self.quote_tokens - SUMMARY_NOTICE_TOKENS
        self.max_summary_tokens = max(
            self.summary_tokens, min(self.spare_tokens // 2, beside_quotes)
        )
        latest = self._history.steps[-1].request if self._history.steps else None
        uses_json_actions = model.profile.protocol in ("json", "guided") or (
            latest and latest.protocol == "json"
        )
        self._per_call = ACTION_TOKENS if uses_json_actions else 0
        cache_key = (self.sizes, self._history.revisions, branch.compaction, self._per_call)
        if context.cache.get(branch.parent, (None,))[0] != cache_key:
            context.cache[branch.parent] = (cache_key, {})
        self._cache = context.cache[branch.parent][1]
        self._shown: tuple[object, Rendered] | None = None

    def too_small(self) -> StepglassError:
        return StepglassError(
            tr(
                "The system prompt and tools alone take about {fixed} of the model's {window} "
                "tokens, which leaves no room for this message. "
                "Switch off some tools, or raise the context size in Settings.",
                fixed=int(self.fixed * self.budget.scale),
                window=self.budget.window,
            )
        )

    def chat_messages(self) -> tuple[Message, ...]:
        """The messages that follow the system prompt. Raises an error if they do not fit."""
        shown = self.shown(self.branch.compaction)
        if shown.tokens > self.room:
            raise self.too_small()
        return shown.messages

    def entry(self, position: int, compaction: Compacted) -> Rendered:
        entry = self.branch.entries[position]
        if entry is self.branch.goal:
            return self._cache.setdefault((position, False), self.goal)
        key = (position, position < compaction.shortened)
        if key not in self._cache:
            short = TokenLimits(
                OLD_RESULT_TOKENS, self.sizes.message, OLD_RESULT_TOKENS + NOTE_TOKENS
            )
            rendered = self._render(entry, short if key[1] else self.sizes, self._per_call)
            if isinstance(entry, Step) and (entry.status == "running" or entry.open_calls):
                return rendered
            self._cache[key] = rendered
        return self._cache[key]

    def rendered_entries(self, compaction: Compacted) -> list[tuple[Entry | None, Rendered]]:
        """The summary, the user's current message, and every entry since the summary."""
        entries, goal = self.branch.entries, self.branch.goal
        parts: list[tuple[Entry | None, Rendered]] = [
            (entries[at], self.entry(at, compaction))
            for at in range(max(compaction.start, self.first), len(entries))
        ]
        if compaction.start > self.first:
            if goal and goal.seq <= entries[compaction.start - 1].seq:
                parts.insert(0, (goal, self.goal))
            parts.insert(0, (None, self._summary(compaction)))
        return parts

    def shown(self, compaction: Compacted) -> Rendered:
        """A step asks for this several times, so the latest answer is kept."""
        key = compaction, self.first, self._history.length
        if self._shown is None or self._shown[0] != key:
            parts = [part for _, part in self.rendered_entries(compaction)]
            messages = tuple([message for part in parts for message in part.messages])
            self._shown = key, Rendered(messages, sum([part.tokens for part in parts]))
        return self._shown[1]

    def holds_images(self) -> bool:
        if not self._context.has_images:
            return False
        return any(message.images for message in self.shown(self.branch.compaction).messages)

    def changed_portions(self, without_images: bool) -> tuple[Portion, ...]:
        """What the request holds of each attachment, where the log does not say so already."""
        if self.branch.parent or not self._history.attachments:
            return ()
        known = {id: sent[-1][1] for id, sent in self._history.portions.items()}
        held = {id: Portion(id, 0, 0, without_notes=True) for id in known}
        for _, part in self.rendered_entries(self.branch.compaction):
            for each in part.portions:
                refused = without_images and each.pictures > 0
                held[each.attachment] = replace(each, pictures_refused=refused)
        return tuple(each for id, each in held.items() if each != known.get(id))

    def _render_goal(self, limits: TokenLimits) -> Rendered:
        goal, goals = self.branch.goal, self._context.goals
        key = (goal and goal.seq, self._history.revisions, limits)
        if goals.get(self.branch.parent, (None,))[0] != key:
            goals[self.branch.parent] = key, self._render(goal, limits)
        return goals[self.branch.parent][1]

    def _summary(self, compaction: Compacted) -> Rendered:
        if compaction.since < self.first:  # It tells of messages that are no longer kept.
            compaction = Compacted()
        summary = first_tokens(compaction.summary, self.max_summary_tokens)
        parts = [notice("summary", summary=summary)] if summary else []
        if compaction.dropped or not parts:
            parts.append(notice("forgotten"))
        turns = (self._history.messages[id] for id in compaction.quoted)
        if quotes := "\n".join(f"- {each.text}" for each in turns if each is not self.branch.goal):
            parts.append(first_tokens(notice("quoted", messages=quotes), self.quote_tokens))
        message = Message("user", "\n".join(parts), correction=True)
        return Rendered((message,), tokens_of(message))

    def _render(self, entry: Entry | None, sizes: TokenLimits, per_call: int = 0) -> Rendered:
        entry = entry and as_sent(entry)
        portions: tuple[Portion, ...] = ()
        if isinstance(entry, UserTurn):
            message, portions = user_message(entry, sizes)
            messages: tuple[Message, ...] = (message,)
        else:
            messages = render(entry, sizes, self._history) if entry else ()
        self._context.has_images |= any(each.images for each in messages)
        tokens = sum(map(tokens_of, messages))
        if isinstance(entry, Step):
            tokens += per_call * len(entry.calls)
            tokens += estimate_tokens(entry.reply.reasoning) if entry.reply.opaque else 0
        return Rendered(messages, tokens, portions)
