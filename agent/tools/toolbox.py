"""Every tool there is, and which of them a chat offers to its model."""

from collections.abc import Collection, Iterable, Sequence

from ..home import Home
from ..keys import Keys
from ..settings import Settings
from ..threads import in_thread
from .calculator import calculate
from .clock import get_current_time
from .delegate import delegate
from .fetch import fetch_url
from .files import edit_file, list_files, read_file, write_file
from .mail import send_email
from .mcp.servers import McpServers
from .notes import append_note, list_notes, read_note, save_note
from .paging import read_result
from .recall import search_memory
from .tool import Tool
from .user import LoadFailure, load_user_tools
from .weather import get_weather
from .web_search import web_search

BUILT_IN: tuple[Tool, ...] = (
    *(get_current_time, calculate, get_weather, save_note, send_email),
    *(list_notes, read_note, append_note, search_memory, read_result, delegate),
    *(list_files, read_file, write_file, edit_file, web_search, fetch_url),
)
# Each tool costs a built-in model time and accuracy, so for it these start switched off.
TOO_MUCH_FOR_A_SMALL_MODEL = (
    list_notes,
    read_note,
    append_note,
    search_memory,
    read_result,
    delegate,
)


class Toolbox:
    def __init__(self, home: Home, keys: Keys, given: Sequence[Tool] = ()) -> None:
        self._home, self._given = home, tuple(given)
        self.mcp = McpServers(home, keys)
        self._user: list[Tool] | None = None
        self._failures: list[LoadFailure] = []

    async def reload(self) -> None:
        """Load the home's tools/ folder again."""
        self._user, self._failures = await in_thread(self._load)

    async def tools(self, *, start_servers: bool = True) -> dict[str, Tool]:
        """All tools by name, switched on or not. Their specs are ready, and cheap to read."""
        if self._user is None:
            await self.reload()
        served = await self.mcp.tools() if start_servers else self.mcp.known_tools()
        found = {tool.name: tool for tool in BUILT_IN}
        for tool in (*(self._user or ()), *served):
            found.setdefault(tool.name, tool)
        return found | {tool.name: tool for tool in self._given}

    def problems(self) -> list[str]:
        """What kept a user's tool or an MCP server from loading."""
        return [*map(str, self._failures), *self.mcp.problems()]

    def _load(self) -> tuple[list[Tool], list[LoadFailure]]:
        for tool in (*BUILT_IN, *self._given):
            _ = tool.spec  # built here, off the event loop, since it imports pydantic
        return load_user_tools(self._home, taken={tool.name for tool in BUILT_IN})


def switched_on(
    tools: Iterable[Tool],
    settings: Settings,
    on: Collection[str],
    off: Collection[str],
    small: bool,
) -> dict[str, Tool]:
    """A chat's own switches come first, then the settings', then the tool's default."""

    def is_on(tool: Tool) -> bool:
        for yes, no in ((on, off), (settings.tools.on, settings.tools.off)):
            if tool.name in yes or tool.name in no:
                return tool.name in yes
        return not (small and tool in TOO_MUCH_FOR_A_SMALL_MODEL)

    return {tool.name: tool for tool in tools if tool.is_set_up(settings) and is_on(tool)}
