"""All the servers of mcp.json. They start on first use and outlive runs."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

import msgspec

from ...base.errors import NotFound, StepglassError, UsageError
from ...base.language import tr
from ...base.threads import in_thread
from ...config.home import Home
from ...config.keys import Keys
from ..switched_off import SwitchedOff, server_name
from ..tool import Tool
from .config import ConfigFile, ServerConfig, read_entry, read_pasted, set_disabled
from .definition import ReadMarks
from .secrets import carry_secrets, hide, keyring_names
from .server import Server, State
from .tool import McpTool


@dataclass(frozen=True)
class ServerStatus:
    name: str
    state: State
    error: str
    log: str  # its last lines, with secrets masked
    tools: tuple[McpTool, ...]
    disabled: bool = False
    missing: tuple[str, ...] = ()  # the placeholders that it needs values for
    needs_sign_in: bool = False
    is_signed_in: bool = False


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
            *map(self._status, self._servers.values()),
            *(ServerStatus(name, "failed", e, "", ()) for name, e in self._entry_errors.items()),
        ]

    def problems(self) -> list[str]:
        self._reload()
        return [
            *filter(None, [self._file_error]),
            *self._entry_errors.values(),
            *(server.problem() for server in self._servers.values() if server.error),
            *(
                tr(
                    "MCP server “{name}”: these tools are left out, because their definitions "
                    "are not valid: {tools}.",
                    name=name,
                    tools=", ".join(server.left_out[:10]),
                )
                for name, server in self._servers.items()
                if server.left_out and server.state == "ready"
            ),
            *(
                tr("There is no keyring, so the secrets of “{name}” last until you quit.", name=n)
                for n, server in self._servers.items()
                if n in self._unsaved or server.answers.is_unsaved or server.tokens.is_unsaved
            ),
        ]

    async def add(self, pasted: str) -> list[str]:
        """Add or replace the pasted servers, and give their names. `tools` then starts them."""
        return await self._put(read_pasted(pasted))

    def entry_text(self, name: str) -> str:
        """A server's entry as mcp.json holds it, for the user to edit."""
        entries = ConfigFile(self._home.mcp).entries
        if name not in entries:
            raise _no_server(name)
        return json.dumps({name: entries[name]}, indent=2, ensure_ascii=False)

    async def edit(self, name: str, text: str) -> list[str]:
        """Replace a server's entry. A secret that is left as `${keyring}` is kept."""
        configs = read_pasted(text)
        self._reload()
        stored = self._servers[name].config if name in self._servers else ServerConfig()
        for new_name, config in configs.items():
            configs[new_name] = await carry_secrets(name, stored, config, self._keys)
        return await self._put(configs, replaces=name)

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
        server = self._server(name)
        await self._stop_dropped()
        if server_name(name) in self._switched_off:
            raise StepglassError(self._switched_off.notices()[0])
        await server.stop()
        if not server.config.disabled:
            await server.start()

    async def set_enabled(self, name: str, enabled: bool) -> None:
        """Switch a server, and so all its tools, on or off. Its secrets and marks stay."""
        async with self._editing:
            self._server(name)
            if enabled and server_name(name) in self._switched_off:
                raise StepglassError(self._switched_off.notices()[0])
            file = await in_thread(ConfigFile, self._home.mcp)
            file.entries[name] = set_disabled(file.entries[name], not enabled)
            await self._save(file, {})
        if enabled:
            await self._server(name).start()

    async def give_values(self, name: str, values: Mapping[str, str]) -> None:
        """Save the values of a server's placeholders in the keyring, and start it."""
        await self._server(name).save_answers(values)
        await self.restart(name)

    async def sign_in(self, name: str, open_url: Callable[[str], Awaitable[object]]) -> None:
        """Have `open_url` show the server's sign-in page, wait for the user, and start it."""
        await self._server(name).sign_in(open_url)
        await self.restart(name)

    async def sign_out(self, name: str) -> None:
        await self._server(name).sign_out()
        await self.restart(name)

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

    def _server(self, name: str) -> Server:
        self._reload()
        if name in self._entry_errors:
            raise StepglassError(self._entry_errors[name])
        if name not in self._servers:
            raise _no_server(name)
        return self._servers[name]

    def _status(self, server: Server) -> ServerStatus:
        return ServerStatus(
            *(server.name, server.state, server.error, server.log.tail(), self._tools_of(server)),
            disabled=server.config.disabled,
            missing=server.missing,
            needs_sign_in=server.needs_sign_in,
            is_signed_in=server.is_signed_in,
        )

    async def _put(self, configs: dict[str, ServerConfig], replaces: str = "") -> list[str]:
        hidden = {name: hide(name, config) for name, config in configs.items()}
        changed = {name: stored for name, (stored, _) in hidden.items()}
        async with self._editing:
            file = await in_thread(ConfigFile, self._home.mcp)
            if replaces and replaces not in configs:  # it is renamed
                if taken := configs.keys() & file.entries.keys():
                    raise UsageError(
                        tr("There is already a server named “{name}”.", name=taken.pop())
                    )
                file.entries.pop(replaces, None)
                changed[replaces] = ServerConfig()
            for name, (stored, secrets) in hidden.items():
                saved = [await self._keys.save(key, secret) for key, secret in secrets.items()]
                (self._unsaved.discard if all(saved) else self._unsaved.add)(name)
                file.entries[name] = msgspec.to_builtins(stored)
            await self._save(file, changed)
            self._switched_off.discard(map(server_name, changed))  # the user wrote these anew
        return list(configs)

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
            await server.answers.write("")
            if server.config.url and server.config.url != changed[server.name].url:
                await server.tokens.write("")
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
