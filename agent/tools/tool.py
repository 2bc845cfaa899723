"""What a tool is. `functions.py` makes one from a typed function."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.records import Json
from ..config.home import Home
from ..config.keys import Keys
from ..config.settings import Settings
from ..models.messages import ToolSpec
from .plan import Outcome, Plan

Kind = Literal["read", "network", "write"]


@dataclass(frozen=True)
class ToolContext:
    """All that a built-in tool can reach. A tool gets it by a parameter named `context`."""

    home: Home
    settings: Settings
    keys: Keys
    typed: Sequence[str] = ()  # the person's own messages in this chat, and nobody else's words
    found_urls: frozenset[str] = frozenset()  # what searches in this chat returned
    allowed_hosts: frozenset[str] = frozenset()  # what the person allowed for this chat
    page_tokens: int = 2000  # how much of a long text the model can be shown at once
    stored_text: Callable[[str], str | None] = lambda _: None  # a result or attachment, by id
    recall: Callable[[str], Awaitable[str]] | None = None  # search notes and other chats


class Tool(ABC):
    """The gate calls `prepare`, and then `run` if there is no plan or `commit` once it is approved.

    Any of them may raise: the model then reads the error as the call's result.
    """

    name: str
    kind: Kind
    source: str = "built-in"  # or "user", or "mcp:SERVER"

    @property
    @abstractmethod
    def spec(self) -> ToolSpec: ...

    def is_set_up(self, settings: Settings) -> bool:
        return True

    @abstractmethod
    async def prepare(self, arguments: Json, context: ToolContext) -> Plan | None:
        """Change nothing, and say what the call would do; None if it may run unasked."""

    @abstractmethod
    async def run(self, arguments: Json, context: ToolContext) -> Outcome: ...

    @abstractmethod
    async def commit(self, plan: Plan, context: ToolContext) -> Outcome:
        """Do what the plan says, if it still holds. Raise OutcomeUnknown if you cannot tell."""

    async def undo(self, receipt: Json, context: ToolContext) -> str:
        """Take an effect back, given its outcome's `undo`, and say what was done."""
        raise StepglassError(tr("This action cannot be undone."))
