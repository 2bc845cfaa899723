"""Load the agent that a chat is to use, and refuse one that could not work."""

from ..base.errors import UsageError
from ..base.language import tr
from ..config.agent import Agent
from ..config.agent_files import AgentFiles
from ..tools.registry import ToolRegistry
from .live_settings import LiveSettings


class AgentProvider:
    def __init__(self, files: AgentFiles, settings: LiveSettings, registry: ToolRegistry) -> None:
        self._files, self._settings, self._registry = files, settings, registry

    async def resolve(self, agent: Agent | str | None) -> Agent | None:
        """Take an agent or its name, and check it. None and "" stand for no agent."""
        if not agent:
            return None
        agent = self._files.load(agent) if isinstance(agent, str) else agent
        self._check_profile(agent)
        await self._check_tools(agent)
        return agent

    def latest(self, agent: Agent) -> Agent:
        """What the agent's file says now. If the file is gone, the chat keeps the last values."""
        return self._files.find(agent.name) or agent

    def _check_profile(self, agent: Agent) -> None:
        known = self._settings.require().profiles
        if agent.profile and agent.profile not in known:
            raise UsageError(
                tr(
                    "The agent “{agent}” names the profile “{name}”, which does not exist. "
                    "Choose from: {names}.",
                    agent=agent.name,
                    name=agent.profile,
                    names=", ".join(known) or "—",
                )
            )

    async def _check_tools(self, agent: Agent) -> None:
        """A tool that is only not set up, or whose server is down, is no mistake in the agent."""
        named = [*(agent.tools or ()), *agent.descriptions]
        if not named:
            return
        known = await self._registry.tools(start_servers=False)
        if any("__" in name and name not in known for name in named):
            known = await self._registry.tools()
        down = [each.name for each in self._registry.mcp.statuses() if each.state != "ready"]
        for name in named:
            if name not in known and not any(name.startswith(_prefix(each)) for each in down):
                message = tr(
                    "The agent “{agent}” names the tool “{name}”, which does not exist. "
                    "Choose from: {names}.",
                    agent=agent.name,
                    name=name,
                    names=", ".join(known),
                )
                raise UsageError(" ".join([message, *self._registry.problems()]))


def _prefix(server: str) -> str:
    from ..tools.mcp.tool import tool_name  # imported late, for a faster start

    return tool_name(server, "")
