"""Choose the tools that a chat offers, and give them what they need to run."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import partial

from ..base.errors import NotFound, StepglassError
from ..base.records import Json
from ..config.home import Home
from ..config.keys import Keys
from ..config.settings import Profile
from ..log.entries import Call
from ..log.history import History
from ..run import approval
from ..tools.plan import Outcome, Plan
from ..tools.registry import ToolRegistry, enabled_tools
from ..tools.sources import Found
from ..tools.tool import Tool, ToolContext
from ..tools.tracebacks import format_traceback
from .live_settings import LiveSettings


class ToolProvider:
    def __init__(
        self,
        registry: ToolRegistry,
        home: Home,
        settings: LiveSettings,
        keys: Keys,
        search_memory: Callable[[str], Callable[[str], Awaitable[str]]],
        search_files: Callable[[str, str], Awaitable[Found]],
    ) -> None:
        """`search_memory` takes a chat's id, and returns the search that this chat may use.
        `search_files` takes a chat's id and a query."""
        self.registry = registry
        self._home, self._settings, self._keys = home, settings, keys
        self._search_memory, self._search_files = search_memory, search_files

    async def enabled(
        self, history: History, profile: Profile | None, *, start_servers: bool = True
    ) -> dict[str, Tool]:
        """The tools that are set up and switched on for a chat in this state."""
        options = history.options
        tools = await self.registry.tools(start_servers=start_servers)
        small = bool(profile and profile.is_small)
        settings = self._settings.current
        on, off = set(options.tools_on), set(options.tools_off)
        if options.agent and options.agent.tools is not None:  # The chat's own switches win.
            on |= set(options.agent.tools) - off
            off = tools.keys() - on
        return enabled_tools(tools.values(), settings, on, off, small, history.has_table)

    async def require_switched_on(self, calls: Iterable[Call]) -> None:
        """A restored call must not fail as unknown only because its tool is still switched off."""
        needed = {call.name for call in calls if call.restored}
        notices = self.registry.switched_off.notices() if needed else []
        if notices and not needed <= (await self.registry.tools()).keys():
            raise StepglassError(notices[0])

    def context(self, chat: str = "") -> ToolContext:
        recall, files = self._search_memory(chat), partial(self._search_files, chat)
        return ToolContext(
            self._home, self._settings.current, self._keys, recall=recall, search_files=files
        )

    async def try_tool(self, name: str, arguments: Json) -> Outcome | Plan:
        """Run a tool outside any chat. If it needs approval, only return its plan."""
        settings, tools = self._settings.require(), await self.registry.tools(start_servers=False)
        tools = tools if name in tools else await self.registry.tools()
        usable = [each.name for each in tools.values() if each.is_set_up(settings)]
        if name not in usable:
            raise NotFound(
                " ".join([approval.unknown_tool(name, usable), *self.registry.problems()])
            )
        # The user typed these arguments, so a URL among them is their own.
        typed = [value for value in arguments.values() if isinstance(value, str)]
        context = replace(self.context(), typed=typed)
        try:
            plan = await tools[name].prepare(arguments, context)
            return plan or await tools[name].run(arguments, context)
        except Exception as error:
            traceback = self._keys.mask(format_traceback(error))
            return Outcome(approval.describe_error(error), ok=False, traceback=traceback)
