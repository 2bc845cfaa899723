"""Make a branch fit its budget: shorten old results, then summarise or drop old steps.

Each of these frees much room at once. Trimming a little at every step would change the start of
every request, which defeats both the provider's prompt cache and our compact request storage.
"""

import time
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from ..base.notices import notice
from ..base.tokens import estimate_tokens, first_tokens
from ..log.entries import UserTurn
from ..log.events import Compacted
from ..log.journal import Journal
from ..models.messages import Message, Prompt
from .builder import PromptParts
from .rendering import TokenLimits, render, tokens_of, transcript

# Sends a prompt, given with its estimated size, as a summary step. Returns "" if that fails.
Summariser = Callable[[Prompt, int], Awaitable[str]]

MAX_RESULT_TOKENS = 300  # how much of each result the summariser reads
MAX_QUOTE_TOKENS = 60
KEEP_RECENT_ENTRIES = 2  # the newest results are never shortened


async def fit(parts: PromptParts, journal: Journal, summariser: Summariser) -> None:
    state = parts.branch.compaction
    if parts.shown(state).tokens <= parts.room:
        return
    shortened = max(state.shortened, len(parts.branch.entries) - KEEP_RECENT_ENTRIES)
    state = _updated(parts, state, shortened=shortened)
    if parts.shown(state).tokens <= parts.room - parts.spare_tokens // 4:
        journal.record(state)
    else:
        await summarise(parts, journal, summariser, state, _choose_cut(parts, state))


async def summarise(
    parts: PromptParts, journal: Journal, summariser: Summariser, state: Compacted, cut: int
) -> None:
    """Add the entries before `cut` to the summary, in pieces that each fit a request."""
    while state.start < cut:
        prompt, end = _summary_prompt(parts, journal, state, cut)
        if summary := await summariser(prompt, sum(map(tokens_of, prompt.messages))):
            state = _updated(parts, state, start=end, summary=summary, edited=False)
        else:
            state = _updated(parts, state, start=cut, dropped=state.dropped + cut - state.start)
        state = replace(state, quoted=_messages_to_quote(parts, state.start))
        journal.record(state)


def _messages_to_quote(parts: PromptParts, start: int) -> tuple[str, ...]:
    """The user's latest short messages, kept word for word because summaries often lose them."""
    ids, left = [], parts.quote_tokens - estimate_tokens(notice("quoted", messages=""))
    for entry in reversed(parts.branch.entries[:start] if not parts.branch.parent else []):
        if (
            isinstance(entry, UserTurn)
            and (size := estimate_tokens(entry.text[:400]) + 2) <= MAX_QUOTE_TOKENS
        ):
            if (left := left - size) < 0:
                break
            ids.append(entry.id)
    return tuple(reversed(ids))


def _updated(parts: PromptParts, compaction: Compacted, **changes: object) -> Compacted:
    return replace(compaction, at=time.time(), parent=parts.branch.parent, **changes)


def _choose_cut(parts: PromptParts, state: Compacted) -> int:
    """Where to cut so that half the room comes free. The newest entry stays if it possibly can."""
    entries = parts.branch.entries
    max_tokens = (
        parts.spare_tokens
        - max(parts.summary_tokens, estimate_tokens(state.summary) * state.edited)
        - 60
    )
    max_tokens -= parts.quote_tokens
    cut, kept = len(entries), 0
    while cut > state.start:
        if entries[cut - 1] is not parts.branch.goal:
            allowed = max_tokens - parts.spare_tokens // 2 if kept else max_tokens
            kept += parts.entry(cut - 1, state).tokens
            if kept > allowed:
                break
        cut -= 1
    return cut


def _summary_prompt(
    parts: PromptParts, journal: Journal, state: Compacted, cut: int
) -> tuple[Prompt, int]:
    goal = parts.goal.messages[0].text if parts.goal.messages else ""
    earlier = first_tokens(state.summary, parts.spare_tokens // 2)
    lines = [notice("summary", summary=earlier)] if earlier else []
    # No tools are offered, so their room goes to the transcript.
    room = parts.fixed + parts.room - tokens_of(parts.system) - 20
    room -= estimate_tokens(notice("summarise", transcript="".join(lines), goal=goal))
    sizes, end = TokenLimits(MAX_RESULT_TOKENS, max(room, 0), MAX_RESULT_TOKENS), state.start
    first = len(lines)
    while end < cut:
        entry = parts.branch.entries[end]
        text = (
            "" if entry is parts.branch.goal else transcript(render(entry, sizes, journal.history))
        )
        if estimate_tokens(text) >= room and any(lines[first:]):
            break
        lines.append(first_tokens(text, room - 1))
        room -= estimate_tokens(lines[-1]) + 1
        end += 1
    request = notice("summarise", transcript="\n".join(filter(None, lines)), goal=goal)
    messages = (parts.system, Message("user", request))
    return Prompt(messages, plain=True, max_reply_tokens=parts.summary_tokens), end
