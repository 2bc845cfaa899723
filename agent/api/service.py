"""The HTTP service: the public API's chats behind a bearer token."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from ..base.errors import Busy, NotFound, StepglassError, UsageError
from ..base.language import tr
from .assistant import Assistant, Chat
from .events import Event
from .report import Report, as_json

MAX_BODY_BYTES = 1024 * 1024
MAX_RUNS = 256  # running, or queued for their endpoint
MAX_STREAMS = 256

_STATUSES = ((UsageError, 400), (NotFound, 404), (Busy, 409))

T = TypeVar("T")


class RunBody(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    step: bool = False
    wait: bool = True  # if not, the answer is 202 as soon as the run has begun


class SendBody(RunBody):
    text: str
    agent: str | None = None  # by default, the chat keeps its agent; "" stands for none


class ResumeBody(RunBody):
    approve: str | None = None
    arguments: dict[str, Any] | None = None
    reject: str | None = None
    reason: str = ""


class Service:
    def __init__(self, assistant: Assistant, token: str) -> None:
        self._assistant = assistant
        self._runs: set[asyncio.Future[Report]] = set()
        self._streams = 0
        self.app = Starlette(
            routes=[
                Route("/chats", self._send, methods=["POST"]),
                Route("/chats/{chat}", self._show, methods=["GET"]),
                Route("/chats/{chat}/messages", self._send, methods=["POST"]),
                Route("/chats/{chat}/resume", self._resume, methods=["POST"]),
                Route("/chats/{chat}/stop", self._stop, methods=["POST"]),
                Route("/chats/{chat}/events", self._events, methods=["GET"]),
            ],
            middleware=[Middleware(_require_token, token)],
            exception_handlers={StepglassError: _error_response, HTTPException: _error_response},
        )

    def _chat(self, request: Request) -> Chat:
        id = request.path_params.get("chat")
        return self._assistant.chat(id) if id else self._assistant.new_chat()

    async def _show(self, request: Request) -> Response:
        return JSONResponse(as_json(self._chat(request).report()))

    async def _stop(self, request: Request) -> Response:
        return JSONResponse(as_json(await self._chat(request).stop()))

    async def _send(self, request: Request) -> Response:
        chat, body = self._chat(request), await _parse_body(request, SendBody)
        if body.agent is not None:
            await chat.use_agent(body.agent)
        return await self._run(chat, body, lambda: chat.send(body.text, step=body.step))

    async def _resume(self, request: Request) -> Response:
        chat, body = self._chat(request), await _parse_body(request, ResumeBody)
        calls = [call for call in (body.approve, body.reject) if call is not None]
        if len(calls) > 1 or (not calls and (body.arguments is not None or body.reason)):
            raise UsageError(tr("Name one call, either to approve or to reject."))

        def work() -> Awaitable[Report]:
            if not calls:
                return chat.resume(step=body.step)
            return chat.decide(
                calls[0],
                approve=body.approve is not None,
                arguments=body.arguments,
                reason=body.reason,
                step=body.step,
            )

        return await self._run(chat, body, work)

    async def _run(
        self, chat: Chat, body: RunBody, work: Callable[[], Awaitable[Report]]
    ) -> Response:
        if len(self._runs) >= MAX_RUNS:
            message = tr("{most} chats are running already. Try again shortly.", most=MAX_RUNS)
            raise HTTPException(429, message, {"Retry-After": "1"})
        events = None if body.wait else chat.events()
        run = asyncio.ensure_future(work())  # a run outlives a client that hangs up
        self._runs.add(run)
        run.add_done_callback(self._runs.discard)
        if events:
            begun = asyncio.ensure_future(anext(events))
            await asyncio.wait([run, begun], return_when=asyncio.FIRST_COMPLETED)
            begun.cancel()
            if not run.done():
                return JSONResponse(as_json(chat.report()), 202)
        return JSONResponse(as_json(await asyncio.shield(run)))

    async def _events(self, request: Request) -> Response:
        if self._streams >= MAX_STREAMS:
            message = tr("{most} event streams are open already. Close one.", most=MAX_STREAMS)
            raise HTTPException(429, message)
        seen = request.headers.get("Last-Event-ID", "")[:18]
        events = self._chat(request).events(after=int(seen) if seen.isdecimal() else 0)
        headers = {"Cache-Control": "no-store"}
        return StreamingResponse(self._lines(events), 200, headers, "text/event-stream")

    async def _lines(self, events: AsyncIterator[Event]) -> AsyncIterator[str]:
        self._streams += 1
        try:
            async for event in events:
                id = f"id: {event.seq}\n" if event.seq else ""
                yield f"{id}data: {json.dumps(vars(event))}\n\n"
        finally:
            self._streams -= 1


def _require_token(app: ASGIApp, token: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, given = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer" and secrets.compare_digest(given.strip(), token.encode()):
            return await app(scope, receive, send)
        error = tr("Send the service's token as “Authorization: Bearer TOKEN”.")
        refusal = JSONResponse({"error": error}, 401, {"WWW-Authenticate": "Bearer"})
        return await refusal(scope, receive, send)

    return guarded


async def _parse_body(request: Request, kind: type[T]) -> T:
    too_large = HTTPException(
        413, tr("A request's body can hold {most:,} bytes.", most=MAX_BODY_BYTES)
    )
    if int(request.headers.get("Content-Length", 0)) > MAX_BODY_BYTES:
        raise too_large
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise too_large
    try:
        return msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf") or b"{}", type=kind)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(
            tr("The body is not the JSON that this route takes: {cause}", cause=error)
        ) from error


async def _error_response(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    status = next((code for kind, code in _STATUSES if isinstance(error, kind)), 500)
    return JSONResponse({"error": str(error)}, status)
