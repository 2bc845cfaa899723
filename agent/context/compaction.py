"""Make a branch fit its budget: shorten old results, then summarise old steps.

Each of these frees much room at once. Trimming a little at every step would change the start of
every request, which defeats both the provider's prompt cache and our compact request storage.

If a summary fails, the old steps are left out of the request, but `Compacted.covered` stays where
it was. A later summary starts from there, so nothing is lost.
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
from .builder import SUMMARY_NOTICE_TOKENS, PromptParts
from .rendering import TokenLimits, render, tokens_of, transcript
from .withheld import as_sent

# Sends a prompt, given with its estimated size, as a summary step. Returns "" if that fails.
Summariser = Callable[[Prompt, int], Awaitable[str]]

MAX_RESULT_TOKENS = 300  # how much of each result the summariser reads
MAX_QUOTE_TOKENS = 60
KEEP_RECENT_ENTRIES = 2  # the newest results are never shortened
MAX_THINKING_TOKENS = 8000  # kept free in a summary's request, on top of the room for any reply
MAX_RETRY_ENTRIES = 32  # the longest wait for the next try after a failed summary
MAX_RETRY_ENTRIES_AT_MESSAGE = 4  # a new message from the user shortens the wait to this


async def fit(parts: PromptParts, journal: Journal, summariser: Summariser) -> None:
    state = _current(parts, journal)
    may_ask, cut = _may_ask(parts, state), state.start
    if parts.shown(state).tokens > parts.room:
        shortened = max(state.shortened, len(parts.branch.entries) - KEEP_RECENT_ENTRIES)
        state = _updated(parts, state, shortened=shortened)
        if parts.shown(state).tokens <= parts.room - parts.spare_tokens // 4:
            journal.record(state)
        else:
            cut = _choose_cut(parts, state)
    while cut > state.start or (may_ask and _covered(state) < cut):
        if may_ask:
            state = await _summarise(parts, journal, summariser, state, cut)
        if _covered(state) < cut:
            if may_ask:
                state = replace(
                    state, failures=state.failures + 1, failed_at=len(parts.branch.entries)
                )
            state, may_ask = _moved(parts, state, cut, _covered(state)), False
            journal.record(state)
        if parts.shown(state).tokens > parts.room:  # the summary is longer than we planned for
            cut = _choose_cut(parts, state)


async def summarise_all(parts: PromptParts, journal: Journal, summariser: Summariser) -> bool:
    """Add every entry to the summary. Returns whether that worked. A failure leaves nothing out."""
    end = len(parts.branch.entries)
    state = await _summarise(parts, journal, summariser, _current(parts, journal), end)
    return _covered(state) == end


async def _summarise(
    parts: PromptParts, journal: Journal, summariser: Summariser, state: Compacted, cut: int
) -> Compacted:
    """Add the entries before `cut` to the summary, in pieces that each fit, until one fails."""
    while _covered(state) < cut:
        prompt, end = _summary_prompt(parts, journal, state, cut)
        summary = await summariser(prompt, sum(map(tokens_of, prompt.messages)))
        if not summary or estimate_tokens(summary) > parts.max_summary_tokens:
            break  # Cutting a long summary would lose its end.
        state = replace(state, summary=summary, edited=False, failures=0, failed_at=0)
        state = _moved(parts, state, max(state.start, end), end)
        journal.record(state)
    return state


def _current(parts: PromptParts, journal: Journal) -> Compacted:
    """The branch's state. If it came from a release that lost steps, they count as left out."""
    state = parts.branch.compaction
    if state.since != parts.first:  # keep_turns has moved the start, so the summary begins anew
        start, first = max(state.start, parts.first), parts.first
        state = replace(state, summary="", edited=False, quoted=(), since=first)
        return replace(state, start=start, covered=first, dropped=start - first)
    if state.covered is not None or not state.start:
        return state
    # That release did not record where its gaps are, and it kept summaries that were cut off.
    was_cut_off = not state.edited and any(
        step.purpose == "summary" and step.parent == state.parent and step.reply.cut_off
        for step in journal.history.steps
    )
    covered = 0 if state.dropped or was_cut_off else state.start
    return replace(state, covered=covered, dropped=state.start - covered)


def _covered(state: Compacted) -> int:
    return min(max(state.covered or 0, 0), state.start)  # an imported chat may hold any number


def _may_ask(parts: PromptParts, state: Compacted) -> bool:
    """Whether to ask for a summary. Each failure in a row doubles the wait for the next try."""
    if state.failures <= 0:
        return True
    at_message = parts.branch.last is parts.branch.goal
    longest = MAX_RETRY_ENTRIES_AT_MESSAGE if at_message else MAX_RETRY_ENTRIES
    wait = min(2 ** min(state.failures, longest), longest)
    return len(parts.branch.entries) - state.failed_at >= wait


def _moved(parts: PromptParts, state: Compacted, start: int, covered: int) -> Compacted:
    quoted = () if state.edited and start == state.start else _messages_to_quote(parts, start)
    return _updated(
        parts, state, start=start, covered=covered, dropped=start - covered, quoted=quoted
    )


def _messages_to_quote(parts: PromptParts, start: int) -> tuple[str, ...]:
    """The user's latest short messages, kept word for word because summaries often lose them."""
    ids, left = [], parts.quote_tokens - estimate_tokens(notice("quoted", messages=""))
    for entry in reversed(
        parts.branch.entries[parts.first : start] if not parts.branch.parent else []
    ):
        if (
            isinstance(entry, UserTurn)
            and entry.withheld != "all"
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
    summary_tokens = min(estimate_tokens(state.summary), parts.max_summary_tokens)
    max_tokens = parts.spare_tokens - max(parts.summary_tokens, summary_tokens)
    max_tokens -= parts.quote_tokens + SUMMARY_NOTICE_TOKENS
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
    # The current message stays in the chat, so the summariser need not read its files again.
    brief = TokenLimits(0, parts.sizes.message, MAX_RESULT_TOKENS)
    turn = parts.branch.goal
    goal = render(as_sent(turn), brief, journal.history)[0].text if turn else ""
    words = max(parts.summary_tokens // 2, 20)
    # No tools are offered, so their room goes to the transcript.
    room = parts.fixed + parts.room - tokens_of(parts.system) - 20
    room -= estimate_tokens(notice("summarise", transcript="", goal=goal, words=words))
    earlier = first_tokens(state.summary, max(room * 3 // 4, 0))
    lines = [notice("summary", summary=earlier)] if earlier else []
    room -= estimate_tokens("".join(lines)) + 1
    room -= min(max(room, 0) // 4, MAX_THINKING_TOKENS)
    sizes, end = TokenLimits(MAX_RESULT_TOKENS, max(room, 0), MAX_RESULT_TOKENS), _covered(state)
    first = len(lines)
    while end < cut:
        entry = parts.branch.entries[end]
        text = (
            ""
            if entry is parts.branch.goal
            else transcript(render(as_sent(entry), sizes, journal.history))
        )
        if estimate_tokens(text) >= room and any(lines[first:]):
            break
        lines.append(first_tokens(text, room - 1))
        room -= estimate_tokens(lines[-1]) + 1
        end += 1
    text = "\n".join(filter(None, lines))
    request = notice("summarise", transcript=text, goal=goal, words=words)
    # The reply gets no token limit of its own, since a model's thinking would count against it.
    return Prompt((parts.system, Message("user", request)), plain=True), end
