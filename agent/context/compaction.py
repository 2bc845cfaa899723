"""Make a branch fit its budget: shorten old results, then summarise, and failing that drop.

Each of these frees much room at once. Trimming a little at every step would change the start of
every request, and lose both the provider's prompt cache and our sharing of stored bodies.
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

RESULT_IN_SUMMARY = 300  # how much of each result the summariser reads
SHORT_MESSAGE = 60  # tokens
FRESH_ENTRIES = 2  # the newest results are never shortened


async def fit(parts: PromptParts, journal: Journal, summariser: Summariser) -> None:
    now = parts.branch.compaction
    if parts.shown(now).tokens <= parts.room:
        return
    shortened = max(now.shortened, len(parts.branch.entries) - FRESH_ENTRIES)
    now = _changed(parts, now, shortened=shortened)
    if parts.shown(now).tokens <= parts.room - parts.spare // 4:
        journal.record(now)
    else:
        await summarise(parts, journal, summariser, now, _cut(parts, now))


async def summarise(
    parts: PromptParts, journal: Journal, summariser: Summariser, now: Compacted, cut: int
) -> None:
    """Fold the entries before `cut` into the summary, in pieces that each fit a request."""
    while now.start < cut:
        prompt, end = _piece(parts, journal, now, cut)
        if summary := await summariser(prompt, sum(map(tokens_of, prompt.messages))):
            now = _changed(parts, now, start=end, summary=summary, edited=False)
        else:
            now = _changed(parts, now, start=cut, dropped=now.dropped + cut - now.start)
        now = replace(now, quoted=_quoted(parts, now.start))
        journal.record(now)


def _quoted(parts: PromptParts, start: int) -> tuple[str, ...]:
    """The person's latest short messages. A summary garbles first what they said in passing."""
    ids, left = [], parts.quote_tokens - estimate_tokens(notice("quoted", messages=""))
    for entry in reversed(parts.branch.entries[:start] if not parts.branch.parent else []):
        if (
            isinstance(entry, UserTurn)
            and (size := estimate_tokens(entry.text[:400]) + 2) <= SHORT_MESSAGE
        ):
            if (left := left - size) < 0:
                break
            ids.append(entry.id)
    return tuple(reversed(ids))


def _changed(parts: PromptParts, compaction: Compacted, **changes: object) -> Compacted:
    return replace(compaction, at=time.time(), parent=parts.branch.parent, **changes)


def _cut(parts: PromptParts, now: Compacted) -> int:
    """Where to cut so that half the room comes free. The newest entry stays if it possibly can."""
    entries = parts.branch.entries
    most = parts.spare - max(parts.summary_tokens, estimate_tokens(now.summary) * now.edited) - 60
    most -= parts.quote_tokens
    cut, kept = len(entries), 0
    while cut > now.start:
        if entries[cut - 1] is not parts.branch.goal:
            allowed = most - parts.spare // 2 if kept else most
            kept += parts.entry(cut - 1, now).tokens
            if kept > allowed:
                break
        cut -= 1
    return cut


def _piece(parts: PromptParts, journal: Journal, now: Compacted, cut: int) -> tuple[Prompt, int]:
    goal = parts.goal.messages[0].text if parts.goal.messages else ""
    earlier = first_tokens(now.summary, parts.spare // 2)
    lines = [notice("summary", summary=earlier)] if earlier else []
    # No tools are offered, so their room goes to the transcript.
    room = parts.fixed + parts.room - tokens_of(parts.system) - 20
    room -= estimate_tokens(notice("summarise", transcript="".join(lines), goal=goal))
    sizes, end = TokenLimits(RESULT_IN_SUMMARY, max(room, 0), RESULT_IN_SUMMARY), now.start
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
    asking = notice("summarise", transcript="\n".join(filter(None, lines)), goal=goal)
    messages = (parts.system, Message("user", asking))
    return Prompt(messages, plain=True, max_reply_tokens=parts.summary_tokens), end
