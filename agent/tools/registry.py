"""Collects the built-in, user and MCP tools, and decides which of them a chat offers."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ..base.threads import in_thread
from ..config.home import Home
from ..config.keys import Keys
from ..config.settings import Settings
from .functions import FunctionTool
from .switched_off import SwitchedOff
from .tool import Tool
from .user import LoadFailure, load_user_tools

if TYPE_CHECKING:
    from .mcp.servers import McpServers

# Each tool costs a built-in model time and accuracy, so for it these start switched off.
OFF_FOR_SMALL_MODELS = (
    "list_notes",
    "read_note",
    "append_note",
    "search_memory",
    "read_result",
    "delegate",
    "move_files",
    "delete_files",
    "save_table",
)


class ToolRegistry:
    def __init__(self, home: Home, keys: Keys, extra: Sequence[Tool] = ()) -> None:
        self._home, self._keys, self._extra = home, keys, tuple(extra)
        self._loaded: list[Tool] | None = None  # the built-in tools, then the user's
        self.switched_off = SwitchedOff(home)
        self._off_at_load: list[str] = []
        self._first_load = asyncio.Lock()
        self._failures: list[LoadFailure] = []

    @cached_property
    def mcp(self) -> "McpServers":
        from .mcp.servers import McpServers  # imported late, for a faster start

        return McpServers(self._home, self._keys)

    async def reload(self) -> None:
        """Load the home's tools/ folder again."""
        off = self.switched_off.names()
        self._loaded, self._failures = await in_thread(self._load)
        self._off_at_load = off

    async def tools(self, *, start_servers: bool = True) -> dict[str, Tool]:
        """All tools by name, switched on or not. Their specs are ready, and cheap to read."""
        async with self._first_load:  # so that concurrent callers run the user's files only once
            if self._loaded is None or self._off_at_load != self.switched_off.names():
                await self.reload()
        from_servers = await self.mcp.tools() if start_servers else self.mcp.known_tools()
        found: dict[str, Tool] = {}
        for tool in (*(self._loaded or ()), *from_servers):
            found.setdefault(tool.name, tool)
        return found | {tool.name: tool for tool in self._extra}

    def problems(self) -> list[str]:
        """What kept a user's tool or an MCP server from loading."""
        return [*map(str, self._failures), *self.mcp.problems(), *self.switched_off.notices()]

    def _load(self) -> tuple[list[Tool], list[LoadFailure]]:
        """Slow imports happen here, off the event loop: the tools, and pydantic for their specs."""
        from .builtin.catalogue import BUILT_IN

        for tool in (*BUILT_IN, *self._extra):
            _ = tool.spec
        own, failures = load_user_tools(self._home, BUILT_IN)
        by_name = {tool.name: tool for tool in BUILT_IN}
        for tool in (*own, *self._extra):
            if isinstance(tool, FunctionTool) and by_name.get(tool.name, tool) is not tool:
                tool.mark_as_replacement()
        return list((by_name | {tool.name: tool for tool in own}).values()), failures


def enabled_tools(
    tools: Iterable[Tool],
    settings: Settings,
    on: Collection[str],
    off: Collection[str],
    small: bool,
    has_table: bool = False,
) -> dict[str, Tool]:
    """The tools to offer. A chat's switches override the settings, which override the default."""

    def is_on(tool: Tool) -> bool:
        for yes, no in ((on, off), (settings.tools.on, settings.tools.off)):
            if tool.name in yes or tool.name in no:
                return tool.name in yes
        return tool.spec.replaces_built_in or not (small and tool.name in OFF_FOR_SMALL_MODELS)

    return {x.name: x for x in tools if x.is_available(settings, has_table) and is_on(x)}
