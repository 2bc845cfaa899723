"""Everything that one run needs. A run lasts until the chat answers, waits or stops."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from ..config.agent import NO_AGENT, Agent
from ..config.keys import Keys
from ..config.settings import Limits, Profile
from ..context.builder import ContextBuilder
from ..log.entries import Branch
from ..log.events import ToolFinished
from ..log.history import History, RunUsage
from ..log.journal import Journal
from ..log.originals import read_original
from ..models.compat.dialect import Dialect
from ..models.messages import Model
from ..tools.builtin.delegate import delegate
from ..tools.tool import AttachedFile, Tool, ToolContext


@dataclass
class Run:
    journal: Journal
    context: ContextBuilder
    base_tool_context: ToolContext
    tools: dict[str, Tool]  # those that are set up and switched on
    model: Callable[[], Awaitable[Model]]  # called at each step, since the user may switch models
    report_wait: Callable[[str, float | None], None]  # shows what the run waits for, and progress
    pausing: bool = False
    given_up: asyncio.Event = field(default_factory=asyncio.Event)  # wait for no write any longer
    effects: list[ToolFinished] = field(default_factory=list)  # kept in case the disk is full
    adapted: dict[Profile, Dialect] = field(default_factory=dict)  # what its requests have needed
    steps_before: int = field(init=False)  # how many steps the chat had when this run started
    _reserved_steps: set[str] = field(init=False, default_factory=set)  # by `Branch.parent`

    def __post_init__(self) -> None:
        self.steps_before = len(self.history.steps)

    @property
    def history(self) -> History:
        return self.journal.history

    @property
    def agent(self) -> Agent:
        return self.history.options.agent or NO_AGENT

    @property
    def limits(self) -> Limits:
        return self.base_tool_context.settings.limits

    @property
    def keys(self) -> Keys:
        return self.base_tool_context.keys

    @property
    def usage(self) -> RunUsage:
        """What counts against the limits, including steps that are reserved but not yet sent."""
        spent = self.history.spent
        return replace(spent, steps=spent.steps + len(self._reserved_steps))

    @contextmanager
    def reserve_step(self, branch: Branch) -> Iterator[None]:
        """Count a step before it is sent, or parallel sub-agents could all take the last one."""
        self._reserved_steps.add(branch.parent)
        try:
            yield
        finally:
            self.release_step(branch)

    def release_step(self, branch: Branch) -> None:
        self._reserved_steps.discard(branch.parent)

    @property
    def tool_context(self) -> ToolContext:
        history = self.history
        return replace(
            self.base_tool_context,
            typed=history.typed,
            found_urls=history.found_urls,
            allowed_hosts=history.allowed_hosts,
            stored_text=history.stored_text,
            page_tokens=self.context.page_tokens,
            attachment_names=tuple(dict.fromkeys(each.name for each in history.attachments)),
            attachment_ids={each.name: each.id for each in history.attachments if each.original},
            attachment=self._attached_file,
        )

    def _attached_file(self, name_or_id: str) -> AttachedFile | None:
        if (file := self.history.attachment(name_or_id)) is None:
            return None
        data = read_original(self.journal.store.database.path, self.journal.chat, file)
        return None if data is None else AttachedFile(file.name, data)

    @property
    def writes(self) -> set[str]:
        return {name for name, tool in self.tools.items() if tool.kind == "write"}

    def tools_for(self, parent: str) -> dict[str, Tool]:
        """A sub-agent has its parent's tools, except the one to delegate further."""
        return {name: t for name, t in self.tools.items() if not (parent and t is delegate)}
