"""Hold the connections, request queues and learned dialects of all endpoints in use."""

import asyncio
from typing import Any

import msgspec

from ...base.language import tr
from ...base.text import storable
from ...config.home import Home
from ...config.settings import Profile
from ..compat.adaptations import differences
from ..compat.dialect import Dialect
from ..compat.explain import explain
from ..compat.failures import RequestFailure, classify_error
from ..compat.learned import LearnedStore
from ..compat.recovery import retry_wait
from ..messages import ModelError
from ..remote import RemoteModel
from ..wire.json_text import encode
from .attempt import fetch
from .client import Clients, route

EMBEDDING_BATCH = 10  # the smallest limit among the providers that we know


class _Embedding(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class EndpointPool:
    def __init__(self, home: Home) -> None:
        self._clients = Clients()
        self._learned = LearnedStore(home.root / "endpoints.json")
        self._queues: dict[tuple[str, int], asyncio.Semaphore] = {}

    def model(self, profile: Profile, key: str) -> RemoteModel:
        return RemoteModel(profile, key, self._clients, self._queue(profile), self._learned)

    async def list_models(self, profile: Profile, key: str) -> list[str]:
        document = await self._fetch(profile, key, "models", None)
        match document:
            case {"data": list(entries)} | {"models": list(entries)} | list(entries):
                return sorted(set(filter(None, map(_model_name, entries))), key=str.casefold)
            case {"object": "list"}:  # Ollama, before a model is pulled
                return []
        raise ModelError(explain(classify_error(document, None, "address"), profile, key))

    async def embed(
        self, profile: Profile, key: str, model: str, texts: list[str]
    ) -> list[list[float]]:
        profile = msgspec.structs.replace(profile, model=model)
        vectors: list[list[float]] = []
        for start in range(0, len(texts), EMBEDDING_BATCH):
            batch = [text or " " for text in texts[start : start + EMBEDDING_BATCH]]
            body = encode({"model": model, "input": batch})
            async with self._queue(profile):
                document = await self._fetch(profile, key, "embeddings", body)
            try:
                found = msgspec.convert(document["data"], list[_Embedding])
            except (msgspec.ValidationError, KeyError, TypeError):
                found = []
            if len(found) != len(batch):
                failure = RequestFailure(
                    "address", tr("The reply does not hold a vector for each text.")
                )
                raise ModelError(explain(failure, profile, key))
            vectors += [each.embedding for each in sorted(found, key=lambda each: each.index)]
        return vectors

    def learned(self, profile: Profile) -> list[str]:
        """Describe how requests to this model differ from what the profile asks for."""
        dialect = self._learned.get(profile).dialect
        lines = differences(Dialect().with_profile(profile), dialect.with_profile(profile))
        if (size := self.model(profile, "").context_tokens) < profile.context_tokens:
            lines.append(tr("Using the endpoint's context limit of {count} tokens.", count=size))
        return lines

    async def use_json_protocol(self, profile: Profile) -> None:
        """Remember that native tool calls fail with this model, though nothing refuses them."""
        known = self._learned.get(profile)
        dialect = msgspec.structs.replace(known.dialect, protocol="json")
        await self._learned.put(profile, msgspec.structs.replace(known, dialect=dialect))

    def forget(self, profile: Profile) -> None:
        self._learned.forget(profile)

    async def close(self) -> None:
        await self._clients.close()

    def _queue(self, profile: Profile) -> asyncio.Semaphore:
        place = (profile.url, profile.max_requests)
        return self._queues.setdefault(place, asyncio.Semaphore(profile.max_requests))

    async def _fetch(self, profile: Profile, key: str, path: str, body: bytes | None) -> Any:
        tries, headers = 1, None
        while True:
            try:
                client = await self._clients.get(profile)
                return await fetch(client, profile, key, route(profile, path), body, headers)
            except RequestFailure as failure:
                if body is None and key and not headers and failure.says("wants_key_header"):
                    headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
                    continue
                # A user is waiting for the model list, and can press the button again.
                if body is None or (wait := retry_wait(failure, tries)) is None:
                    raise ModelError(explain(failure, profile, key)) from None
            tries += 1
            await asyncio.sleep(wait)


def _model_name(entry: Any) -> str:
    match entry:
        case {"id": str(name)} | {"name": str(name)} | str(name):
            return storable(name)
    return ""
