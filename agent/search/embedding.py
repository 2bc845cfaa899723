"""The embedding model: which one is set up, and its vectors for passages and queries."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.text import storable
from ..config.settings import Profile, Settings
from ..models.local.catalogue import find_model
from .passages import MAX_PASSAGE_CHARS

Embed = Callable[[Profile, list[str]], Awaitable[list[list[float]]]]

BUILTIN_EMBEDDING = "minilm"
EMBED_BATCH_SIZE = 30
MAX_SMALL_BACKLOG = 500  # passages
EMBED_TIMEOUT_SECONDS = 15  # for the query's vector, and again for a small backlog
BIG_BACKLOG_WAIT_SECONDS = 1  # so that short-lived processes also reduce it
RETRY_AFTER_SECONDS = 60  # before a model that failed is tried again


class Embedder:
    def __init__(self, settings: Callable[[], Settings], embed: Embed) -> None:
        self._settings, self._embed = settings, embed
        self._failed: tuple[Profile, float, str] | None = None  # which model, when and why

    def model(self) -> Profile | None:
        settings = self._settings()
        name, at = settings.memory.embedding.strip(), settings.memory.embedding_profile
        if name.lower() == BUILTIN_EMBEDDING or (
            not name and find_model(BUILTIN_EMBEDDING).downloaded
        ):
            return Profile(builtin=BUILTIN_EMBEDDING)
        if not name:
            return None
        profile = settings.profiles.get(at or settings.selected)
        if profile is None or not profile.url:
            raise StepglassError(
                tr(
                    "The embedding model “{name}” has no endpoint. Choose its profile in Settings.",
                    name=name,
                )
            )
        return replace(profile, model=name, builtin="")

    def forget_failure(self) -> None:
        self._failed = None

    async def query_vector(self, model: Profile, query: str) -> list[float]:
        """The vector of a query, or [] if the query is empty."""
        if not (text := storable(query[:MAX_PASSAGE_CHARS]).strip()):
            return []
        match self._failed:
            case (failed, at, why) if (
                failed == model and time.monotonic() < at + RETRY_AFTER_SECONDS
            ):
                raise StepglassError(why)
        try:
            async with asyncio.timeout(EMBED_TIMEOUT_SECONDS):
                [vector] = await self.vectors(model, [text])
        except (StepglassError, TimeoutError) as error:
            why = str(error) or tr("The embedding model did not answer in time.")
            self._failed = model, time.monotonic(), why
            raise StepglassError(why) from error
        return vector

    async def vectors_by_digest(
        self, model: Profile, batch: list[tuple[int, int, str]]
    ) -> dict[int, list[float]] | None:
        """Embed the rows that `vectors.missing` returned. None if the model fails.

        The caller then goes on, since one refused text must not hold up all the rest.
        """
        texts = {digest: text for _, digest, text in batch}
        try:
            embeddings = await self.vectors(model, list(texts.values()))
        except StepglassError:
            return None
        return dict(zip(texts, embeddings, strict=True))

    async def vectors(self, model: Profile, texts: list[str]) -> list[list[float]]:
        embeddings = await self._embed(model, texts)
        sizes = {len(vector) for vector in embeddings}
        if len(sizes) != 1 or 0 in sizes or not math.isfinite(sum(map(sum, embeddings))):
            raise StepglassError(tr("The reply does not hold a vector for each text."))
        return embeddings


def model_id(model: Profile) -> str:
    return model.builtin or f"{model.model} at {model.url}"


def backlog_wait(passages: int) -> float:
    """How many seconds a search waits while this many passages lack a vector."""
    return EMBED_TIMEOUT_SECONDS if passages <= MAX_SMALL_BACKLOG else BIG_BACKLOG_WAIT_SECONDS
