import json
from dataclasses import replace

import pytest
from msgspec.structs import replace as change

from stepglass.config.settings import Limits
from stepglass.tools.mcp import server as server_module
from stepglass.tools.mcp.servers import McpServers


@pytest.fixture
async def servers(home, context, monkeypatch):
    monkeypatch.setattr(server_module, "WAIT_SECONDS", 90)  # for a busy machine
    servers = McpServers(home, context.keys)
    yield servers
    await servers.close()


@pytest.fixture
def start(home, servers):
    async def start(**entries):
        if entries:
            home.mcp.write_text(json.dumps({"mcpServers": entries}))
        return {tool.name: tool for tool in await servers.tools()}

    return start


@pytest.fixture
def approve(context):
    async def approve(tool, seconds=60, **arguments):
        settings = change(context.settings, limits=Limits(tool_seconds=seconds))
        plan = await tool.prepare(arguments, context)
        return await tool.commit(plan, replace(context, settings=settings))

    return approve
