"""Look around a step without walking the whole chat, which may hold ten thousand."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile
from operator import attrgetter

from ..log.entries import Entry, Said, Step
from ..log.history import History

REACH = 200  # how many steps or entries we look back


def entries_before(history: History, step: Step) -> Iterator[Entry]:
    """What came before a step in its own branch, the nearest first."""
    entries = history.branches[step.parent].entries
    end = bisect_left(entries, step.seq, key=attrgetter("seq"))
    return (entries[at] for at in range(end - 1, max(end - REACH, 0) - 1, -1))


def steps_before(history: History, step: Step) -> list[Step]:
    """The steps of every branch before this one, the nearest first."""
    return history.steps[max(step.number - 1 - REACH, 0) : step.number - 1][::-1]


def turn_before(history: History, step: Step) -> Iterator[Step]:
    """Its branch's steps since the message that it works on, the nearest first."""
    turn = takewhile(lambda entry: not isinstance(entry, Said), entries_before(history, step))
    return (entry for entry in turn if isinstance(entry, Step))


def previous_reply(history: History, step: Step) -> Step | None:
    earlier = entries_before(history, step)
    return next((each for each in earlier if isinstance(each, Step) and each.attempts), None)


def goal_of(history: History, step: Step) -> Said | None:
    return next((each for each in entries_before(history, step) if isinstance(each, Said)), None)


def messages_before(history: History, step: Step) -> list[Said]:
    """What was said between the step before and this one. A summary answers no message."""
    if step.purpose == "summary":
        return []
    since = takewhile(lambda entry: not isinstance(entry, Step), entries_before(history, step))
    return [entry for entry in since if isinstance(entry, Said)][::-1]


def unanswered(history: History) -> list[Said]:
    """The messages at the end of the chat that no step has followed."""
    since = takewhile(lambda entry: not isinstance(entry, Step), reversed(history.main.entries))
    return [entry for entry in since if isinstance(entry, Said)][::-1]
