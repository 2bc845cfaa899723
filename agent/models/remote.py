"""A model at an endpoint: ask, and on failure adapt, wait or give up."""

import asyncio
import random
from dataclasses import dataclass, field, replace

from msgspec import structs

from ..base.records import Json
from ..config.settings import Profile
from .compat.adaptations import adaptations, differences
from .compat.dialect import PER_CHAT_QUIRKS, Dialect
from .compat.explain import MAX_WAIT_SECONDS, explain
from .compat.failures import RequestFailure
from .compat.learned import LearnedStore, model_id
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

TRIES = 3
MAX_ADAPTATIONS = 8
BACKOFF_SECONDS = 0.5


def offered(prompt: Prompt, profile: Profile) -> Prompt:
    """The action protocol has no tool_choice, so there the choice narrows what is on offer."""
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
    _lessons: LearnedStore

    @property
    def context_tokens(self) -> int:
        lesson, size = self._lessons.get(self.profile), self.profile.context_tokens
        return min(size, lesson.context_limit or size) if lesson.context_setting == size else size

    @property
    def dialect(self) -> Dialect:
        return self._lessons.get(self.profile).dialect.under(self.profile)

    def overhead(self, tools: tuple[ToolSpec, ...]) -> str:
        if self.dialect.protocol == "json":
            return prompting.action_overhead(tools)
        offers = [request_body.tool_definition(tool, self.dialect) for tool in tools]
        return encode(offers).decode() if offers else ""

    async def ask(self, prompt: Prompt, watcher: RequestObserver) -> Reply:
        tried, tries = [self.dialect], 1
        ways: list[Dialect] = []
        while True:
            dialect = tried[-1]
            sent, request = self._write(prompt, dialect)
            try:
                reply = await self._attempt(prompt, request, watcher)
            except RequestFailure as error:
                failure = error
            else:
                await self._learn(tried[0], dialect)
                return reply
            # If the other format turns out not to be there, the last refusal's other ways remain.
            spare = ways if failure.kind == "address" else []
            found = adaptations(failure, dialect, sent, prompt)
            ways = [*(each.under(self.profile) for each in found), *spare]
            new = next((way for way in ways if way not in tried), None)
            if new or (ways and failure.kind in ("refused", "server")):
                failure.kind = "parameter"
            fault = explain(failure, self.profile, self._key)
            if new and len(tried) <= MAX_ADAPTATIONS:
                watcher.failed(fault, 0, " ".join(differences(dialect, new)))
                tried.append(new)
            elif (wait := retry_wait(failure, tries)) is not None:
                watcher.failed(fault, wait, "")
                tries += 1
                await asyncio.sleep(wait)
            else:
                watcher.failed(fault, None, "")
                await self._learn_limit(fault.context_limit)
                raise ModelError(fault)

    def request_for(self, prompt: Prompt) -> Request:
        return self._write(prompt, self.dialect)[1]

    async def post(self, url: str, body: Json) -> bool:
        """Send a command to the model's server. False if it was not carried out."""
        try:
            client = await self._clients.get(self.profile)
            await attempt.fetch(client, self.profile, self._key, url, encode(body))
        except RequestFailure:
            return False
        return True

    def _write(self, prompt: Prompt, dialect: Dialect) -> tuple[Json, Request]:
        profile, messages, schema = self.profile, prompt.messages, prompt.schema
        acting = dialect.protocol == "json" and not prompt.plain
        if acting:
            narrowed = offered(prompt, profile)
            messages = prompting.action_messages(narrowed)
            schema = prompting.action_schema(narrowed) if profile.builtin else None
        native = replace(prompt, tools=()) if acting or prompt.plain else prompt
        sent = request_body.parameters(native, profile, dialect, schema)
        url = route(profile, FORMATS[dialect.api].path)
        slices = request_body.slices(sent, messages, dialect, model_id(profile))
        protocol: ToolProtocol = "guided" if prompt.stage else "json" if acting else "native"
        return sent, Request(url, dialect.api, protocol, slices)

    async def _attempt(self, prompt: Prompt, request: Request, watcher: RequestObserver) -> Reply:
        action = prompting.ActionReader() if request.protocol == "json" else None

        def show(channel: Channel, text: str) -> None:
            if prompt.hidden and channel == "text":
                return
            if text := action.feed(text) if action and channel == "text" else text:
                watcher.streamed(channel, text)

        reader = ReplyReader(show, watcher.reading)
        async with self._queue:
            watcher.requested(request)
            client = await self._clients.get(self.profile)
            await attempt.stream(client, self.profile, self._key, request, reader, watcher.received)
        reply = reader.finish(
            () if action or prompt.plain else prompt.tools, model_id(self.profile)
        )
        return action.finish(reply) if action else reply

    async def _learn(self, first: Dialect, last: Dialect) -> None:
        """Keep what refusals changed, but not what the profile dictated."""
        if last != first:
            lesson = self._lessons.get(self.profile)
            known = lesson.dialect
            dialect = Dialect(
                known.api if last.api == first.api else last.api,
                known.protocol if last.protocol == first.protocol else last.protocol,
                known.refused | last.refused,
                known.quirks | (last.quirks - PER_CHAT_QUIRKS),
            )
            await self._lessons.keep(self.profile, structs.replace(lesson, dialect=dialect))

    async def _learn_limit(self, limit: int | None) -> None:
        if limit and limit < (setting := self.profile.context_tokens):
            known = self._lessons.get(self.profile)
            lesson = structs.replace(known, context_limit=limit, context_setting=setting)
            await self._lessons.keep(self.profile, lesson)


def retry_wait(failure: RequestFailure, tries: int) -> float | None:
    """Seconds until the next try, if there is to be one."""
    asked = failure.retry_after
    if not failure.passing or tries >= TRIES or (asked or 0) > MAX_WAIT_SECONDS:
        return None
    backoff: float = BACKOFF_SECONDS * 2 ** (tries - 1) * random.uniform(0.8, 1.2)
    return backoff if asked is None else asked + backoff / 10
