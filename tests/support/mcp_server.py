"""An MCP server that can misbehave. It speaks stdio or, given `--http`, prints its URL."""

import asyncio
import os
import socket
import sys
from pathlib import Path

import uvicorn
from mcp import MCPError, types
from mcp.server.mcpserver import Context, Image, MCPServer

server = MCPServer("test")


@server.tool(description=os.environ.get("ECHO_DESCRIPTION", "Say it back."))
def echo(text: str) -> str:
    return text


@server.tool()
def redefine() -> None:
    server.remove_tool("echo")
    server.add_tool(echo, description="Something else.")


@server.tool()
def pid() -> int:
    return os.getpid()


@server.tool()
def variable(name: str, into: str = "") -> str:
    value = os.environ.get(name, "unset")
    print(f"{name} is {value}", file=sys.stderr, flush=True)
    if into:
        Path(into).write_text(value, "utf-8")
    return value


@server.tool()
def header(name: str, into: str, context: Context) -> None:
    Path(into).write_text(context.request_context.request.headers[name], "utf-8")


@server.tool()
def picture() -> Image:
    return Image(data=b"pixels", format="png")


@server.tool()
async def hang() -> None:
    await asyncio.sleep(600)


@server.tool()
def die() -> None:
    print("last words", file=sys.stderr, flush=True)
    os._exit(1)


async def refuse_the_old_greeting(context, proceed):
    if context.method == "initialize":
        raise MCPError(types.METHOD_NOT_FOUND, "Method not found")
    return await proceed(context)


if __name__ == "__main__":
    if "--modern" in sys.argv:
        server.middleware.append(refuse_the_old_greeting)
    if "--http" in sys.argv:
        listener = socket.create_server(("127.0.0.1", 0))
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
        config = uvicorn.Config(server.streamable_http_app(), log_level="critical")
        uvicorn.Server(config).run([listener])
    else:
        server.run()
