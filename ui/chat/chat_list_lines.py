"""The chat list as lines: by day, the newest first, with forks folded under their origin."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date

from ...base.language import tr
from ...log import ChatRow


@dataclass(slots=True)
class Line:
    text: str
    chat: str = ""  # "" for a heading
    status: str = "answered"
    waiting: int = 0
    forks: int = 0
    unfolded: bool = False
    is_fork: bool = False
    passage: str = ""  # a search's hit, and the event that holds it
    seq: int = 0


def lines_for(
    chats: list[ChatRow], unfolded: Collection[str], today: date, changes: Mapping[str, int] = {}
) -> list[Line]:
    """`chats` is sorted oldest first. A group of forks is open if any is in `unfolded`.

    `changes` says how many wait in a chat, where that is more than the one call that is stored.
    """

    def waiting(chat: ChatRow) -> int:
        return chat.waiting and max(chat.waiting, changes.get(chat.id, 0))

    families: dict[str, list[ChatRow]] = {}  # by each member
    for chat in chats:
        families[chat.id] = families.get(chat.origin, [])  # a fork outlives its origin
        families[chat.id].append(chat)
    dated = [
        (max(x.updated for x in family), family)
        for id, family in families.items()
        if family[0].id == id
    ]
    lines, last_day = list[Line](), None
    for updated, (root, *forks) in sorted(dated, key=lambda pair: -pair[0]):
        day = date.fromtimestamp(min(max(updated, 86_400), 2**32))
        if day != last_day:
            lines.append(Line(_day(day, today)))
        last_day = day
        line = Line(root.title, root.id, root.status, waiting(root), len(forks))
        line.unfolded = any(each.id in unfolded for each in (root, *forks))
        lines.append(line)
        for fork in forks:
            if line.unfolded:
                lines.append(
                    Line(_fork_title(fork, root), fork.id, fork.status, waiting(fork), is_fork=True)
                )
            else:
                line.waiting += waiting(fork)
    return lines


def _fork_title(fork: ChatRow, root: ChatRow) -> str:
    same = fork.title == root.title
    return tr("fork at step {step}", step=fork.fork_step) if same else fork.title


def _day(day: date, today: date) -> str:
    match (today - day).days:
        case 0:
            return tr("Today")
        case 1:
            return tr("Yesterday")
    return day.isoformat()
