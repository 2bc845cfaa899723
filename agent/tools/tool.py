"""What a tool is. `functions.py` makes one from a typed function."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.records import Json
from ..config.home import Home
from ..config.keys import Keys
from ..config.settings import Settings
from ..models.messages import ToolSpec
from .plan import Outcome, Plan
from .sources import Found

Kind = Literal["read", "network", "write"]


class AttachedFile(NamedTuple):
    name: str
    data: bytes  # the file as it was when the user attached it


@dataclass(frozen=True)
class ToolContext:
    """Everything that a built-in tool can use. To get it, declare a parameter of this type."""

    home: Home
    settings: Settings
    keys: Keys
    typed: Sequence[str] = ()  # the messages that the user typed in this chat
    found_urls: frozenset[str] = frozenset()  # what searches in this chat returned
    allowed_hosts: frozenset[str] = frozenset()  # what the user allowed for this chat
    page_tokens: int = 2000  # how much of a long text the model can be shown at once
    stored_text: Callable[[str], str | None] = lambda _: None  # a result or attachment, by id
    attachment_names: Sequence[str] = ()  # of this chat's attachments, the oldest first
    attachment_ids: Mapping[str, str] = field(default_factory=dict)  # by name, if bytes were kept
    # By name or id; None if there is none, or its bytes were not kept. Call it in a thread.
    attachment: Callable[[str], AttachedFile | None] = lambda _: None
    recall: Callable[[str], Awaitable[str]] | None = None  # search notes and other chats
    search_files: Callable[[str], Awaitable[Found]] | None = None  # search the granted folders


class Tool(ABC):
    """What `run/approval.py` needs from a tool. To write a tool, use `@tool`, not a subclass.

    `prepare` is called first. If it returns no plan, `run` follows at once. If it returns a plan,
    `commit` follows once the user approves. Any of them may raise: the model then reads the error
    as the call's result.
    """

    name: str
    kind: Kind
    source: str = "built-in"  # or "user", or "mcp:SERVER"
    instructions: str = ""  # for the system prompt; the tools of one MCP server share them
    reads_attached_tables = False  # if so, a chat with an attached table offers it, set up or not

    @property
    @abstractmethod
    def spec(self) -> ToolSpec: ...

    def is_set_up(self, settings: Settings) -> bool:
        return True

    def is_available(self, settings: Settings, has_table: bool) -> bool:
        """Whether a chat can offer it. `has_table` says that a table is attached to that chat."""
        return self.is_set_up(settings) or (has_table and self.reads_attached_tables)

    @abstractmethod
    async def prepare(self, arguments: Json, context: ToolContext) -> Plan | None:
        """Say what the call would do, and change nothing. None means that it needs no approval."""

    @abstractmethod
    async def run(self, arguments: Json, context: ToolContext) -> Outcome: ...

    @abstractmethod
    async def commit(self, plan: Plan, context: ToolContext) -> Outcome:
        """Do what the plan says, if it still holds. Raise OutcomeUnknown if you cannot tell."""

    async def undo(self, receipt: Json, context: ToolContext) -> str:
        """Revert a commit, and say what was done. The receipt is its Outcome's `undo`."""
        raise StepglassError(tr("This action cannot be undone."))
