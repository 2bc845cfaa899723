"""Ask a model at an endpoint. After a failure, adapt the request, retry it or give up."""

import asyncio
from dataclasses import dataclass, field, replace

from msgspec import structs

from ..base.records import Json
from ..config.settings import Profile
from .compat.dialect import Dialect
from .compat.explain import explain
from .compat.failures import RequestFailure
from .compat.guesses import parts_of
from .compat.learned import LearnedStore, model_id
from .compat.learning import learn
from .compat.recovery import Recovery
from .compat.smaller_images import with_smaller_images
from .http import attempt
from .http.client import Clients, route
from .json_actions import prompting
from .messages import (
    Channel,
    ModelError,
    Prompt,
    Reply,
    Request,
    RequestObserver,
    ToolProtocol,
    ToolSpec,
)
from .wire import request_body
from .wire.formats import FORMATS
from .wire.json_text import encode
from .wire.reply_reader import ReplyReader


def apply_tool_choice(prompt: Prompt, profile: Profile) -> Prompt:
    """Apply tool_choice by offering fewer tools, because the JSON action protocol lacks it."""
    if profile.tool_choice == "none":
        return replace(prompt, tools=())
    named = tuple(tool for tool in prompt.tools if tool.name == profile.tool_choice)
    return replace(prompt, tools=named) if named and prompt.first else prompt


@dataclass(frozen=True)
class RemoteModel:
    profile: Profile
    _key: str = field(repr=False)
    _clients: Clients
    _queue: asyncio.Semaphore
    _learned: LearnedStore
    waits_for_rate_limit: bool = True  # a per-minute limit; the Test button does not wait

    @property
    def context_tokens(self) -> int:
        learned, size = self._learned.get(self.profile), self.profile.context_tokens
        return min(size, learned.context_limit or size) if learned.context_setting == size else size

    @property
    def dialect(self) -> Dialect:
        return self._learned.get(self.profile).dialect.with_profile(self.profile)

    def overhead(self, tools: tuple[ToolSpec, ...]) -> str:
        if self.dialect.protocol == "json":
            return prompting.action_overhead(tools)
        definitions = [request_body.tool_definition(tool, self.dialect) for tool in tools]
        return encode(definitions).decode() if definitions else ""

    async def ask(self, prompt: Prompt, observer: RequestObserver) -> Reply:
        first = prompt.adapted.get(self.profile) or self.dialect
        accepted = self._learned.get(self.profile).accepted
        recovery = Recovery(self.profile, prompt, first, accepted, self.waits_for_rate_limit)
        while True:
            dialect, shown = recovery.dialect, prompt
            if "small_images" in dialect.quirks:
                shown = replace(prompt, messages=await with_smaller_images(prompt.messages))
            sent, request = self._build_request(shown, dialect)
            try:
                reply = await self._attempt(prompt, request, observer)
            except RequestFailure as error:
                failure = error
            else:
                await self._learn(first, recovery, sent, prompt)
                return reply
            retry = recovery.after(failure, sent)
            fault = explain(failure, self.profile, self._key)
            if retry is None:
                observer.failed(fault, None, "")
                await self._learn_limit(fault.context_limit)
                raise ModelError(fault)
            observer.failed(fault, retry.wait, retry.change)
            await asyncio.sleep(retry.wait)

    def request_for(self, prompt: Prompt) -> Request:
        return self._build_request(prompt, self.dialect)[1]

    async def post(self, url: str, body: Json) -> bool:
        """Send a command to the model's server, and return whether it succeeded."""
        try:
            client = await self._clients.get(self.profile)
            await attempt.fetch(client, self.profile, self._key, url, encode(body))
        except RequestFailure:
            return False
        return True

    def _build_request(self, prompt: Prompt, dialect: Dialect) -> tuple[Json, Request]:
        profile, messages, schema = self.profile, prompt.messages, prompt.schema
        if dialect.left_out:
            prompt = replace(prompt, tools=dialect.offered(prompt.tools))
        uses_actions = dialect.protocol == "json" and not prompt.plain
        if uses_actions:
            narrowed = apply_tool_choice(prompt, profile)
            messages = prompting.action_messages(narrowed)
            schema = prompting.action_schema(narrowed) if profile.builtin else None
        native = replace(prompt, tools=()) if uses_actions or prompt.plain else prompt
        sent = request_body.parameters(native, profile, dialect, schema)
        url = route(profile, FORMATS[dialect.api].path)
        slices = request_body.slices(sent, messages, dialect, model_id(profile))
        protocol: ToolProtocol = "guided" if prompt.stage else "json" if uses_actions else "native"
        return sent, Request(url, dialect.api, protocol, slices)

    async def _attempt(self, prompt: Prompt, request: Request, observer: RequestObserver) -> Reply:
        action = prompting.ActionReader() if request.protocol == "json" else None

        def show(channel: Channel, text: str) -> None:
            if prompt.hidden and channel == "text":
                return
            if text := action.feed(text) if action and channel == "text" else text:
                observer.streamed(channel, text)

        reader = ReplyReader(show, observer.reading)
        async with self._queue:
            observer.requested(request)
            client = await self._clients.get(self.profile)
            await attempt.stream(
                client, self.profile, self._key, request, reader, observer.received
            )
        reply = reader.finish(
            () if action or prompt.plain else prompt.tools, model_id(self.profile)
        )
        return action.finish(reply) if action else reply

    async def _learn(self, first: Dialect, recovery: Recovery, sent: Json, prompt: Prompt) -> None:
        """Remember the changes that refusals caused, but not those that the profile set."""
        last, known = recovery.dialect, self._learned.get(self.profile)
        if last != first:
            prompt.adapted[self.profile] = last
        changes, parts = last.rules() - first.rules(), parts_of(sent, prompt, last)
        await self._learned.put(self.profile, learn(known, changes, recovery.unsure, parts, prompt))

    async def _learn_limit(self, limit: int | None) -> None:
        if limit and limit < (setting := self.profile.context_tokens):
            known = self._learned.get(self.profile)
            learned = structs.replace(known, context_limit=limit, context_setting=setting)
            await self._learned.put(self.profile, learned)
