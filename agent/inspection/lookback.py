"""Finds the neighbours of a step without reading the whole chat, which may be very long."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from ..log.entries import Call, Entry, Step, UserTurn
from ..log.history import History

LOOKBACK_STEPS = 200  # how many steps or entries we look back


def entries_before(history: History, step: Step, limit: int = LOOKBACK_STEPS) -> Iterator[Entry]:
    """What came before a step in its own branch, the nearest first."""
    entries = history.branches[step.parent].entries
    end = bisect_left(entries, step.seq, key=attrgetter("seq"))
    return (entries[at] for at in range(end - 1, max(end - limit, 0) - 1, -1))


def steps_before(history: History, step: Step) -> list[Step]:
    """The steps of every branch before this one, the nearest first."""
    return history.steps[max(step.number - 1 - LOOKBACK_STEPS, 0) : step.number - 1][::-1]


def turn_before(history: History, step: Step) -> Iterator[Step]:
    """Yield the earlier steps for the same user message, the nearest first."""
    turn = takewhile(lambda entry: not isinstance(entry, UserTurn), entries_before(history, step))
    return (entry for entry in turn if isinstance(entry, Step))


def previous_reply(history: History, step: Step) -> Step | None:
    """Return the previous step of the same conversation that sent a request."""
    earlier = (each for each in entries_before(history, step) if isinstance(each, Step))
    return next((each for each in earlier if each.attempts and same_conversation(each, step)), None)


def same_conversation(one: Step, other: Step) -> bool:
    """The guided protocol holds two conversations, whose requests cannot be compared."""
    return (one.stage in ("plan", "fill")) == (other.stage in ("plan", "fill"))


def goal_of(history: History, step: Step, limit: int = LOOKBACK_STEPS) -> UserTurn | None:
    earlier = entries_before(history, step, limit)
    return next((each for each in earlier if isinstance(each, UserTurn)), None)


def messages_before(history: History, step: Step) -> list[UserTurn]:
    """Return the user messages between the previous step and this one. A summary has none."""
    if step.purpose == "summary":
        return []
    since = takewhile(lambda entry: not isinstance(entry, Step), entries_before(history, step))
    return [entry for entry in since if isinstance(entry, UserTurn)][::-1]


def unanswered(history: History) -> list[UserTurn]:
    """The messages at the end of the chat that no step has followed."""
    since = takewhile(lambda entry: not isinstance(entry, Step), reversed(history.main.entries))
    return [entry for entry in since if isinstance(entry, UserTurn)][::-1]


class ForkPoint(NamedTuple):
    step: int  # the fork holds all that came before this step
    goal: UserTurn | None  # the user message that the model is answering at that point
    calls: list[Call]  # those whose results the model is about to read


def fork_point(history: History, step: Step, call: Call | None) -> ForkPoint:
    """A fork from a call begins just after it. A sub-agent's step stands for its delegate call."""
    if step.parent:
        call = history.calls[step.parent]
        step = history.step_of(call)
    if call is None:
        last = next(entries_before(history, step), None)
        calls = last.calls if isinstance(last, Step) else []
        return ForkPoint(step.number, goal_of(history, step, history.length), calls)
    following = next((each for each in history.steps[step.number :] if not each.parent), None)
    if following is None:
        return ForkPoint(len(history.steps) + 1, history.main.goal, step.calls)
    return ForkPoint(following.number, goal_of(history, following, history.length), step.calls)
