"""One request and its response, under limits of time and size."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ...base.language import tr
from ...base.text import decode
from ...base.threads import in_thread
from ...config.addresses import is_loopback
from ...config.settings import Profile
from ..compat.failures import RequestFailure, classify_error, holds_error, retry_after
from ..messages import Request
from ..wire.reply_reader import MAX_BYTES, ReplyReader
from .client import Client, Response

FIRST_TOKEN_SECONDS = 300  # on this computer, a model may first have to load and read the prompt
KEEP_ALIVE_SECONDS = 900  # how long bytes that say nothing may hold off the time-out
BUSY_SECONDS = 0.003  # chunks that have piled up come with no pause, so the window is given one
LAST_BYTES_SECONDS = 0.25  # reading to the very end lets the connection be used again
LAST_COUNTS_SECONDS = 5  # for the usage, once the model has said that it has ended
MAX_ERROR_BYTES = 2**20


def _patience(profile: Profile) -> float:
    """How long the first token may take."""
    unset = profile.timeout_seconds == Profile().timeout_seconds
    if profile.builtin or (unset and is_loopback(profile.url)):
        return max(FIRST_TOKEN_SECONDS, profile.timeout_seconds)
    return profile.timeout_seconds


async def stream(
    client: Client,
    profile: Profile,
    key: str,
    request: Request,
    reader: ReplyReader,
    received: Callable[[bytes], None],
) -> None:
    """Send the request and feed the response to `reader`, or raise Failure."""
    now, partial = asyncio.get_running_loop().time, reader.partial
    silence = patience = _patience(profile)
    size, grew, rested = 0, now(), now()
    try:
        async with (
            asyncio.timeout(patience) as clock,
            client.send(request.url, key, b"".join(request.slices)) as response,
        ):
            if response.status >= 300:
                clock.reschedule(None)
                raise await _refusal(response, profile, received)
            async for chunk in response.chunks:
                received(chunk)
                was_over = reader.ended
                reader.feed(chunk)
                if partial.size != size:
                    size, grew, silence = partial.size, now(), profile.timeout_seconds
                if not reader.ended:
                    wait = min(silence, LAST_COUNTS_SECONDS) if partial.finished else silence
                    clock.reschedule(min(now() + wait, grew + max(patience, KEEP_ALIVE_SECONDS)))
                elif not was_over:
                    clock.reschedule(now() + LAST_BYTES_SECONDS)
                if now() - rested > BUSY_SECONDS:
                    await asyncio.sleep(0)
                    rested = now()
    except TimeoutError:
        if not (reader.ended or partial.finished):
            raise _timeout(silence) from None
    except RequestFailure as failure:
        if failure.kind != "dropped" or not (reader.ended or partial.finished):
            raise


async def fetch(client: Client, profile: Profile, key: str, url: str, body: bytes | None) -> Any:
    """The JSON that `url` answers with, or raise Failure."""
    seconds = profile.timeout_seconds if body is None else _patience(profile)
    data = bytearray()
    try:
        async with asyncio.timeout(seconds), client.send(url, key, body) as response:
            if response.status >= 300:
                raise await _refusal(response, profile, data.extend)
            async for chunk in response.chunks:
                data += chunk
                if len(data) > MAX_BYTES:
                    raise RequestFailure(
                        "too_large", tr("The limit is {count} MB.", count=MAX_BYTES >> 20)
                    )
    except TimeoutError:
        raise _timeout(seconds) from None
    try:
        document = await in_thread(json.loads, data)
    except (ValueError, RecursionError):
        raise classify_error(
            data[:MAX_ERROR_BYTES].decode(errors="replace"), None, "address"
        ) from None
    if isinstance(document, dict) and holds_error(document):
        raise classify_error(document, None)
    return document


def _timeout(seconds: float) -> RequestFailure:
    return RequestFailure(
        "timeout", tr("Nothing came for {seconds} seconds.", seconds=f"{seconds:g}")
    )


async def _refusal(
    response: Response, profile: Profile, received: Callable[[bytes], None]
) -> RequestFailure:
    body = bytearray()
    with suppress(TimeoutError):  # the status says enough
        async with asyncio.timeout(min(profile.timeout_seconds, LAST_COUNTS_SECONDS)):
            async for chunk in response.chunks:
                received(chunk)
                body += chunk
                if len(body) > MAX_ERROR_BYTES:
                    break
    text = (await in_thread(decode, bytes(body))).strip()
    events = [line[5:] for line in text.split("\n") if line.startswith("data:")]
    failure = classify_error(events[0] if events else text, response.status)
    if response.status < 400 and (target := response.headers.get("location")):
        failure.words = tr("It redirects to {url}.", url=target.partition("?")[0])
    if (wait := retry_after(response.headers)) is not None:
        failure.retry_after = wait
    return failure
