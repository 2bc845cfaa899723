"""The append-only log of events that every other part is a view of."""

from typing import TYPE_CHECKING

from ..base.exports import lazy_exports

# The window imports these names from here. Add a new one to both lists.
if TYPE_CHECKING:
    from .entries import Attempt, Call, Entry, Step, SystemNote, UserTurn
    from .history import History
    from .journal import Delta, Update, Waiting
    from .listing import Action, ChatRow, versions
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".entries": ["Attempt", "Call", "Entry", "Step", "SystemNote", "UserTurn"],
            ".history": ["History"],
            ".journal": ["Delta", "Update", "Waiting"],
            ".listing": ["Action", "ChatRow", "versions"],
        },
    )
