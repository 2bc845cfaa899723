"""The connection to one MCP server. It imports `mcp`, which is slow to load."""

import asyncio
import base64
import logging
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError
from pydantic import ValidationError

from ...base.errors import OutcomeUnknown, StepglassError
from ...base.language import tr
from ...base.records import Image, Json
from ...base.text import one_line, storable
from ...base.threads import in_thread
from ..builtin.web import http
from ..functions import as_text
from ..plan import Outcome
from . import launch, message_limit
from .config import ServerConfig
from .definition import Definition, digest
from .repair import adds_to, usable_tool
from .server_log import ServerLog
from .sign_in import SignIn

MAX_TOOLS = 1000
MAX_RESULT = 10_000_000  # characters
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
# With any other error, a gateway's 502 among them, the call may have been carried out.
_REJECTED_CODES = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
_NOT_THE_TRANSPORT = (401, 403, 407, 408, 429)  # any other 4xx may mean the wrong transport

# The package logs what servers send, secrets included. We report its failures ourselves.
for _logger in map(logging.getLogger, ("mcp", "client")):
    _logger.addHandler(logging.NullHandler())
    _logger.propagate = False


class Connection:
    """`serve` holds it open, in one task from start to end; any task may call it meanwhile."""

    _client: Client

    def __init__(
        self,
        config: ServerConfig,
        identity: str,
        home: Path,
        log: ServerLog,
        sign_in: SignIn | None,
    ) -> None:
        self._sign_in = sign_in
        self.instructions = ""  # the server's advice to the model
        self.left_out: list[str] = []  # the tools whose definitions are of no use
        self._config, self._identity, self._home, self._log = config, identity, home, log
        self._scope = anyio.CancelScope()  # unlike Task.cancel, it lets the child's shutdown end
        self._refresh_tools = asyncio.Event()
        self._http_status = 0
        self._is_cut_off = self._uses_sse = self._lost_message = False

    async def serve(self, on_tools: Callable[[list[Definition]], None], seconds: float) -> None:
        """Connect within `seconds`, and pass on each list of tools, until `close` or a failure."""
        self._scope.deadline = anyio.current_time() + seconds
        message_limit.on_too_long.set(self._cut_off)
        try:
            with self._scope:
                async with AsyncExitStack() as stack:
                    await self._open(stack)
                    self.instructions = storable(self._client.instructions or "")
                    while True:
                        on_tools(await self.definitions(seconds))
                        self._scope.deadline = math.inf
                        await self._refresh_tools.wait()
                        await asyncio.sleep(0.1)  # or a flood of notifications would be a busy loop
                        self._refresh_tools.clear()
                        if self._is_cut_off:
                            raise _too_long()
        except Exception as error:
            raise self._failure(error) from error
        if self._lost_message:
            raise self._failure(ConnectionError())
        if anyio.current_time() >= self._scope.deadline:
            raise StepglassError(self._explain(TimeoutError()))

    def close(self) -> None:
        self._scope.cancel()

    def _cut_off(self) -> None:
        self._is_cut_off = True
        self._refresh_tools.set()  # wakes `serve`, which then ends

    async def definitions(self, seconds: float) -> list[Definition]:
        tools: list[types.Tool] = []
        cursor = None
        try:
            with anyio.fail_after(seconds):
                while self._client.server_capabilities.tools is not None:
                    page = await self._client.list_tools(cursor=cursor)
                    tools += page.tools
                    if len(tools) > MAX_TOOLS:
                        raise StepglassError(tr("It offers over {limit} tools.", limit=MAX_TOOLS))
                    if not (cursor := page.next_cursor):
                        break
        except Exception as error:
            raise self._failure(error) from error
        return list({tool.name: self._definition(tool) for tool in tools}.values())

    async def call(self, name: str, arguments: Json, seconds: float) -> Outcome:
        """Raises OutcomeUnknown if the call went out and no clear answer came."""
        try:
            with anyio.fail_after(seconds):
                result = await self._client.call_tool(name, arguments)
        except Exception as error:
            if self._sign_in and (refusal := self._sign_in.refusal(error)):
                raise refusal from error
            if isinstance(error, MCPError) and error.code in _REJECTED_CODES:
                return Outcome(storable(error.message), ok=False)
            if isinstance(error, ConnectionClosedError):
                self._refresh_tools.set()
            raise OutcomeUnknown(self._explain(error)) from error
        return await in_thread(_outcome, result)

    async def _open(self, stack: AsyncExitStack) -> None:
        if self._config.url:
            await self._open_http(stack)
            return
        # We try the old handshake first, since the new one crashes or stalls older servers.
        try:
            await self._connect(stack, await self._program(), "legacy")
        except Exception as error:
            cause = _first_error(error)
            if not isinstance(cause, MCPError) or isinstance(cause, ConnectionClosedError):
                raise
            await self._connect(stack, await self._program(), "auto")

    async def _open_http(self, stack: AsyncExitStack) -> None:
        """An entry may name no transport or the wrong one, so after a refusal we try the other."""
        named_sse = self._config.type == "sse"
        try:
            await self._connect_http(stack, named_sse)
        except Exception as error:
            status = self._http_status
            if not 400 <= status < 500 or status in _NOT_THE_TRANSPORT:
                raise
            try:
                await self._connect_http(stack, not named_sse)
            except Exception:
                if self._http_status in _NOT_THE_TRANSPORT:
                    raise
                self._http_status = status
                raise error from None

    async def _connect_http(self, stack: AsyncExitStack, sse: bool) -> None:
        url, self._uses_sse = self._config.url, sse
        web = await http.client(url, math.inf)
        stack.push_async_callback(web.aclose)
        web.headers.update({name: value.strip() for name, value in self._config.headers.items()})
        web.event_hooks = {"response": [self._on_response]}
        if self._sign_in:
            web.auth = self._sign_in.auth
        # For an event of many lines. One long line meets our own limit first.
        limit = (message_limit.MAX_MEGABYTES + 1) * 2**20
        if sse:
            events = sse_client(
                url, httpx_client_factory=lambda *_, **__: web, max_sse_event_size=limit
            )
            await self._connect(stack, events, "legacy")
        else:
            streams = streamable_http_client(
                url, http_client=web, keep_open_on_network_error=True, max_sse_event_size=limit
            )
            await self._connect(stack, streams, "auto")

    async def _program(self) -> Any:
        cwd = await in_thread(launch.folder, self._config, self._home)
        (program, *args), env = await in_thread(launch.command_line, self._config, cwd)
        child = StdioServerParameters(
            command=program, args=args, cwd=cwd, env=env, encoding=message_limit.LIMITED_UTF8
        )
        return self._spawn(child)

    async def _connect(self, stack: AsyncExitStack, transport: Any, mode: str) -> None:
        client = Client(
            transport,
            mode=mode,
            message_handler=self._on_message,
            middleware=[self._repair_tools],
            cache=None,
            validate_tool_results=False,
        )
        self._client = await stack.enter_async_context(client)

    @asynccontextmanager
    async def _spawn(self, child: StdioServerParameters) -> AsyncIterator[Any]:
        with self._log.pipe(self._refresh_callback()) as errors:
            async with stdio_client(child, errors) as streams:
                errors.close()  # now only the child holds the pipe, and we notice when it exits
                yield streams

    def _refresh_callback(self) -> Callable[[], None]:
        loop = asyncio.get_running_loop()

        def wake() -> None:
            with suppress(RuntimeError):  # the loop has ended
                loop.call_soon_threadsafe(self._refresh_tools.set)

        return wake

    async def _on_response(self, response: httpx2.Response) -> None:
        message_limit.limit_response(response, self._cut_off)
        is_post = response.request.method == "POST"
        if is_post or self._uses_sse:
            self._http_status = response.status_code
        if is_post and self._uses_sse and response.is_error:
            may_renew = self._sign_in and response.status_code == 401
            if not may_renew:  # the package would go on waiting for the answer
                self._lost_message = True
                self.close()

    async def _repair_tools(self, message: Any, send: Callable[[Any], Awaitable[Json]]) -> Json:
        result = await send(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        tools = [(listed, usable_tool(listed)) for listed in result["tools"]]
        unusable = [x.get("name") if isinstance(x, dict) else x for x, tool in tools if not tool]
        earlier = self.left_out if message.params.get("cursor") else []
        self.left_out = [*earlier, *(one_line(str(name or "?"), 64) for name in unusable)]
        return {**result, "tools": [tool for _, tool in tools if tool]}

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._refresh_tools.set()
        elif isinstance(message, ValidationError):  # a line of its output that is not MCP
            self._log.add(f"{message.errors()[0]['input']}\n".encode(errors="replace"))

    def _definition(self, tool: types.Tool) -> Definition:
        hints = tool.annotations.model_dump(exclude_none=True) if tool.annotations else {}
        return Definition(
            tool.name,
            tool.description or tool.title or "",
            {"type": "object", "properties": {}, **tool.input_schema},
            bool(hints.get("read_only_hint")),
            digest(self._identity, tool.name, tool.description, tool.input_schema, hints),
        )

    def _failure(self, error: BaseException) -> StepglassError:
        error = _first_error(error)
        refusal = self._sign_in.refusal(error) if self._sign_in else None
        return refusal or StepglassError(self._explain(error))

    def _explain(self, error: BaseException) -> str:
        match error := _first_error(error):
            case _ if self._is_cut_off:
                return str(_too_long())
            case StepglassError():
                return str(error)
            case TimeoutError() | RequestTimeoutError():
                return tr("It did not answer in time.")
            case ConnectionClosedError() if not self._config.url:
                return tr("Its program has ended.")
            case ConnectionClosedError() | httpx2.TransportError() if not self._lost_message:
                cause = error.__cause__ or error
                return tr("The connection failed: {cause}", cause=str(cause) or repr(cause))
            case _ if self._http_status >= 400:
                return tr(
                    "It answered HTTP {status}. Check its address and headers.",
                    status=self._http_status,
                )
        return str(error) or repr(error)


def _too_long() -> StepglassError:
    return StepglassError(
        tr(
            "It sent a message of over {limit} MB, so it was cut off. "
            "Ask it for less at a time, or check that it is an MCP server.",
            limit=message_limit.MAX_MEGABYTES,
        )
    )


def _first_error(error: BaseException) -> BaseException:
    return _first_error(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _outcome(result: types.CallToolResult) -> Outcome:
    texts, images = [], []
    for part in result.content:
        match part:
            case types.TextContent(text=text):
                texts.append(text)
            case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
                texts.append(text)
            case types.ResourceLink():
                texts.append(f"{part.name}: {part.uri}")
            case types.ImageContent() if part.mime_type in _IMAGES and (image := _image(part)):
                images.append(image)
                texts.append(f"[{part.mime_type}]")
            case _:
                texts.append(tr("[{kind} content that cannot be shown]", kind=part.type))
    if (structured := result.structured_content) is not None:
        parts = [
            x.model_dump(mode="json", by_alias=True, exclude_none=True) for x in result.content
        ]
        if not any(texts) or adds_to(structured, parts):
            texts.append(as_text(structured))
    text = "\n".join(texts) or (
        tr("The tool failed and gave no reason.") if result.is_error else tr("Done.")
    )
    if len(text) > MAX_RESULT:
        text = text[:MAX_RESULT] + "\n" + tr("[cut off at {limit} characters]", limit=MAX_RESULT)
    return Outcome(storable(text), ok=not result.is_error, images=tuple(images))


def _image(part: types.ImageContent) -> Image | None:
    with suppress(ValueError):
        if len(part.data) <= MAX_RESULT:
            return Image(part.mime_type, base64.b64decode(part.data))
    return None
