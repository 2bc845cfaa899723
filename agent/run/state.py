"""What a run has at hand, from the moment a chat starts moving until it ends or waits."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from ..config.settings import Limits
from ..context.builder import ContextBuilder
from ..log.history import History, RunUsage
from ..log.journal import Journal
from ..models.messages import Model
from ..tools.builtin.delegate import delegate
from ..tools.tool import Tool, ToolContext


@dataclass
class Run:
    journal: Journal
    context: ContextBuilder
    base: ToolContext
    tools: dict[str, Tool]  # those that are set up and switched on
    model: Callable[[], Awaitable[Model]]  # asked at each step: the person may switch
    waiting: Callable[[str, float | None], None]  # tells the person what for, and how far along
    pausing: bool = False
    about_to_ask: int = 0  # requests that sub-agents have queued but not yet sent
    began: int = field(init=False)  # how many steps came before this run

    def __post_init__(self) -> None:
        self.began = len(self.history.steps)

    @property
    def history(self) -> History:
        return self.journal.history

    @property
    def limits(self) -> Limits:
        return self.base.settings.limits

    @property
    def spent(self) -> RunUsage:
        return replace(self.history.spent, steps=self.history.spent.steps + self.about_to_ask)

    @property
    def workspace(self) -> ToolContext:
        history = self.history
        return replace(
            self.base,
            typed=history.typed,
            found_urls=history.found_urls,
            allowed_hosts=history.allowed_hosts,
            stored_text=history.stored_text,
            page_tokens=self.context.page_tokens,
        )

    @property
    def writes(self) -> set[str]:
        return {name for name, tool in self.tools.items() if tool.kind == "write"}

    def tools_for(self, parent: str) -> dict[str, Tool]:
        """A sub-agent has its parent's tools, except the one to delegate further."""
        return {name: t for name, t in self.tools.items() if not (parent and t is delegate)}
