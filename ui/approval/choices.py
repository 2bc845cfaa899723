"""What the user has ticked in a list of changes. It outlives the widgets that show it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...chats import Change, Decision


@dataclass(eq=False)
class Choice:
    """A change with items, such as a batch of moves, has a tick for each. Any other has one."""

    change: Change
    unticked: frozenset[int] = frozenset()
    allow_host: bool = False
    smaller: dict[frozenset[int], Change] = field(default_factory=dict)  # by what is unticked

    @classmethod
    def of(cls, change: Change, earlier: "Choice | None") -> "Choice":
        """Only what can be undone starts ticked, and what was unticked stays so."""
        if earlier and earlier.change == change:
            return earlier
        choice = cls(change)
        if not change.plan.undoable or (earlier and not earlier.ticked):
            choice.tick_all(False)
        elif earlier and (items := earlier.change.plan.items):
            dropped = {items[index] for index in earlier.unticked}
            choice.unticked = frozenset(i for i, x in enumerate(change.plan.items) if x in dropped)
        return choice

    @property
    def size(self) -> int:
        return len(self.change.plan.items) or 1

    @property
    def ticked(self) -> int:
        return self.size - len(self.unticked)

    @property
    def approved(self) -> Change | None:
        """The plan of just what is ticked, once it has been made."""
        return self.smaller.get(self.unticked) if self.unticked else self.change

    @property
    def needs_plan(self) -> bool:
        return bool(self.ticked) and self.approved is None

    def tick_all(self, ticked: bool) -> None:
        self.unticked = frozenset(() if ticked else range(self.size))


@dataclass
class Choices:
    all: Sequence[Choice]
    selected: Choice  # the one whose whole preview is open
    left_out: int = 0  # writes of the same reply that have no plan yet
    keep_open: bool = False  # the user chose or edited `selected`, so it is never folded for room
    is_folded: bool = False  # no preview is open

    @property
    def can_fold(self) -> bool:
        is_free = not self.keep_open and not self.is_folded
        return is_free and len(self.all) > 1 and self.selected.change.plan.undoable

    @property
    def ticked(self) -> int:
        return sum(each.ticked for each in self.all)

    @property
    def can_approve(self) -> bool:
        return bool(self.ticked) and not any(each.needs_plan for each in self.all)

    def decisions(self, approve: bool) -> list[Decision]:
        return [Decision(x.change, x.approved if approve else None, x.allow_host) for x in self.all]
