"""All the servers of mcp.json. They start on first use and outlive runs."""

import asyncio
from dataclasses import dataclass

import msgspec

from ...base.errors import NotFound, StepglassError
from ...base.language import tr
from ...base.threads import in_thread
from ...config.home import Home
from ...config.keys import Keys
from ..switched_off import SwitchedOff, server_name
from ..tool import Tool
from .config import ConfigFile, ServerConfig, read_entry, read_pasted
from .definition import ReadMarks
from .secrets import hide, keyring_names
from .server import Server, State
from .tool import McpTool


@dataclass(frozen=True)
class ServerStatus:
    name: str
    state: State
    error: str
    log: str  # its last lines, with secrets masked
    tools: tuple[McpTool, ...]


class McpServers:
    def __init__(self, home: Home, keys: Keys) -> None:
        self._home, self._keys = home, keys
        self._marks = ReadMarks(home.root / "mcp-reads.json")
        self._switched_off = SwitchedOff(home)
        self._servers: dict[str, Server] = {}
        self._dropped: list[Server] = []  # no longer in the file, and still to be stopped
        self._entry_errors: dict[str, str] = {}
        self._file_error = ""
        self._unsaved: set[str] = set()  # servers whose secrets no keyring took
        self._file_version: object = None
        self._editing = asyncio.Lock()

    async def tools(self) -> list[Tool]:
        """Start the stopped servers and return all tools. `problems` reports the failures."""
        self._reload()
        await self._stop_dropped()
        idle = [s for s in self._servers.values() if s.state != "ready" and not s.config.disabled]
        await asyncio.gather(*(server.start() for server in idle))
        return self.known_tools()

    def known_tools(self) -> list[Tool]:
        """The tools of the servers that are running."""
        self._reload()
        return [tool for server in self._servers.values() for tool in self._tools_of(server)]

    def statuses(self) -> list[ServerStatus]:
        self._reload()
        return [
            *(
                ServerStatus(name, each.state, each.error, each.log.tail(), self._tools_of(each))
                for name, each in self._servers.items()
            ),
            *(ServerStatus(name, "failed", e, "", ()) for name, e in self._entry_errors.items()),
        ]

    def problems(self) -> list[str]:
        self._reload()
        return [
            *filter(None, [self._file_error]),
            *self._entry_errors.values(),
            *(server.problem() for server in self._servers.values() if server.error),
            *(
                tr("There is no keyring, so the secrets of “{name}” last until you quit.", name=n)
                for n in sorted(self._unsaved & self._servers.keys())
            ),
        ]

    async def add(self, pasted: str) -> list[str]:
        """Add or replace the pasted servers, and give their names. `tools` then starts them."""
        hidden = {name: hide(name, config) for name, config in read_pasted(pasted).items()}
        async with self._editing:
            file = await in_thread(ConfigFile, self._home.mcp)
            for name, (stored, secrets) in hidden.items():
                saved = [await self._keys.save(key, secret) for key, secret in secrets.items()]
                (self._unsaved.discard if all(saved) else self._unsaved.add)(name)
                file.entries[name] = msgspec.to_builtins(stored)
            await self._save(file, {name: stored for name, (stored, _) in hidden.items()})
            self._switched_off.discard(map(server_name, hidden))  # the person wrote these anew
        return list(hidden)

    async def remove(self, name: str) -> None:
        """Stop a server, and forget its entry and its secrets."""
        async with self._editing:
            file = await in_thread(ConfigFile, self._home.mcp)
            if name not in file.entries:
                raise _no_server(name)
            del file.entries[name]
            await self._save(file, {name: ServerConfig()})
            self._switched_off.discard([server_name(name)])

    async def restart(self, name: str) -> None:
        self._reload()
        await self._stop_dropped()
        if name in self._entry_errors:
            raise StepglassError(self._entry_errors[name])
        if (server := self._servers.get(name)) is None:
            raise _no_server(name)
        if server_name(name) in self._switched_off:
            raise StepglassError(self._switched_off.notices()[0])
        await server.stop()
        if not server.config.disabled:
            await server.start()

    def mark_read(self, tool_name: str, read: bool) -> None:
        """Let a tool run without approval for as long as its definition stays as it is now."""
        marks = self._marks.load()
        marks.pop(tool_name, None)
        if read:
            known = {t.name: t for server in self._servers.values() for t in self._tools_of(server)}
            if tool_name not in known:
                raise NotFound(tr("No running MCP server has the tool {tool}.", tool=tool_name))
            marks[tool_name] = known[tool_name].definition.digest
        self._marks.save(marks)

    async def close(self) -> None:
        self._dropped += self._servers.values()
        self._servers, self._file_version = {}, None
        await self._stop_dropped()

    def _tools_of(self, server: Server) -> tuple[McpTool, ...]:
        if server.state != "ready":
            return ()
        marks = self._marks.load()
        tools = tuple(McpTool(server, each, self._marks) for each in server.definitions)
        for tool in tools:
            if marks.get(tool.name) == tool.definition.digest:
                tool.kind = "read"
        return tools

    async def _save(self, file: ConfigFile, changed: dict[str, ServerConfig]) -> None:
        self._reload()
        before = [self._servers[name] for name in changed if name in self._servers]
        await in_thread(file.save)
        for server in before:  # even an entry that reads the same may have new secrets
            self._servers.pop(server.name, None)
            self._dropped.append(server)
            kept = keyring_names(server.name, changed[server.name]).values()
            for secret in set(keyring_names(server.name, server.config).values()) - set(kept):
                await self._keys.save(secret, "")
        self._file_version = object()
        self._reload()
        await self._stop_dropped()

    def _reload(self) -> None:
        """Follow mcp.json, and the list of what is switched off."""
        try:
            stat = self._home.mcp.stat()
            version: object = (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)
        except OSError:
            version = None
        version = version and (version, self._switched_off.names())
        if version == self._file_version:
            return
        self._file_version, self._file_error, self._entry_errors = version, "", {}
        try:
            entries = ConfigFile(self._home.mcp).entries
        except StepglassError as error:
            self._file_error = str(error)
            return  # a typo in the file does not stop the servers that are running
        before, self._servers = self._servers, {}
        for name, entry in entries.items():
            try:
                config = read_entry(name, entry)
            except StepglassError as error:
                self._entry_errors[name] = str(error)
                continue
            if server_name(name) in self._switched_off:
                config = msgspec.structs.replace(config, disabled=True)
            if name in before and before[name].config == config:
                self._servers[name] = before.pop(name)
            else:
                self._servers[name] = Server(name, config, self._home.root, self._keys)
        self._dropped += before.values()

    async def _stop_dropped(self) -> None:
        stopping = list(self._dropped)
        await asyncio.gather(*(server.stop(permanently=True) for server in stopping))
        self._dropped = [server for server in self._dropped if server not in stopping]


def _no_server(name: str) -> NotFound:
    return NotFound(tr("There is no MCP server named “{name}”.", name=name))
