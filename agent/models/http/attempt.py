"""Send one request and receive its response, within limits of time and size."""

import asyncio
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ...base.language import tr
from ...base.text import decode
from ...base.threads import in_thread
from ...config.settings import Profile
from ..compat.failures import RequestFailure, classify_error, reports_error, retry_after
from ..messages import Request
from ..wire.reply_reader import MAX_BYTES, ReplyReader
from .client import Client, Response

SILENCE_SECONDS = 600  # unless the profile sets a limit: a model may load or reason in silence
BUILTIN_FIRST_TOKEN_SECONDS = 300  # it may first have to read a long prompt
LIST_SECONDS = 30
KEEP_ALIVE_SECONDS = 900  # how long keep-alive bytes alone may delay the timeout
YIELD_EVERY_SECONDS = 0.003  # buffered chunks arrive with no pause, which would block the window
DRAIN_SECONDS = 0.25  # reading to the very end lets the connection be used again
USAGE_WAIT_SECONDS = 5  # for the usage, once the model has said that it has ended
MAX_ERROR_BYTES = 2**20


def _first_token_timeout(profile: Profile) -> float:
    """Return how many seconds the first token may take."""
    seconds = profile.timeout_seconds or SILENCE_SECONDS
    return max(BUILTIN_FIRST_TOKEN_SECONDS, seconds) if profile.builtin else seconds


async def stream(
    client: Client,
    profile: Profile,
    key: str,
    request: Request,
    reader: ReplyReader,
    received: Callable[[bytes], None],
) -> None:
    """Send the request and feed the response to `reader`, or raise RequestFailure."""
    now, partial = asyncio.get_running_loop().time, reader.partial
    timeout = first_timeout = _first_token_timeout(profile)
    size, grew_at, yielded_at = 0, now(), now()
    try:
        async with (
            asyncio.timeout(first_timeout) as deadline,
            client.send(request.url, key, b"".join(request.slices)) as response,
        ):
            if response.status >= 300:
                deadline.reschedule(None)
                raise await _read_error(response, profile, received)
            async for chunk in response.chunks:
                received(chunk)
                had_ended = reader.ended
                reader.feed(chunk)
                if partial.size != size:
                    size, grew_at = partial.size, now()
                    timeout = profile.timeout_seconds or SILENCE_SECONDS
                if not reader.ended:
                    wait = min(timeout, USAGE_WAIT_SECONDS) if partial.finished else timeout
                    deadline.reschedule(
                        min(now() + wait, grew_at + max(first_timeout, KEEP_ALIVE_SECONDS))
                    )
                elif not had_ended:
                    deadline.reschedule(now() + DRAIN_SECONDS)
                if now() - yielded_at > YIELD_EVERY_SECONDS:
                    await asyncio.sleep(0)
                    yielded_at = now()
    except TimeoutError:
        if not (reader.ended or partial.finished):
            raise _timeout(timeout, profile) from None
    except RequestFailure as failure:
        if failure.kind != "dropped" or not (reader.ended or partial.finished):
            raise


async def fetch(
    client: Client,
    profile: Profile,
    key: str,
    url: str,
    body: bytes | None,
    headers: Mapping[str, str] | None = None,
) -> Any:
    """Return the JSON that `url` answers with, or raise RequestFailure."""
    seconds = _first_token_timeout(profile) if body else profile.timeout_seconds or LIST_SECONDS
    data = bytearray()
    try:
        async with asyncio.timeout(seconds), client.send(url, key, body, headers) as response:
            if response.status >= 300:
                raise await _read_error(response, profile, data.extend)
            async for chunk in response.chunks:
                data += chunk
                if len(data) > MAX_BYTES:
                    raise RequestFailure(
                        "too_large", tr("The limit is {count} MB.", count=MAX_BYTES >> 20)
                    )
    except TimeoutError:
        raise _timeout(seconds, profile) from None
    try:
        document = await in_thread(json.loads, data)
    except (ValueError, RecursionError):
        raise classify_error(
            data[:MAX_ERROR_BYTES].decode(errors="replace"), None, "address"
        ) from None
    if isinstance(document, dict) and reports_error(document):
        raise classify_error(document, None)
    return document


def _timeout(seconds: float, profile: Profile) -> RequestFailure:
    detail = tr("Nothing was received for {seconds} seconds.", seconds=f"{seconds:g}")
    # After minutes of silence, a second request would be as slow, and might be paid for too.
    return RequestFailure("timeout", detail, final=profile.timeout_seconds is None)


async def _read_error(
    response: Response, profile: Profile, received: Callable[[bytes], None]
) -> RequestFailure:
    body = bytearray()
    with suppress(TimeoutError):  # the status says enough
        async with asyncio.timeout(min(_first_token_timeout(profile), USAGE_WAIT_SECONDS)):
            async for chunk in response.chunks:
                received(chunk)
                body += chunk
                if len(body) > MAX_ERROR_BYTES:
                    break
    text = (await in_thread(decode, bytes(body))).strip()
    events = [line[5:] for line in text.split("\n") if line.startswith("data:")]
    failure = classify_error(events[0] if events else text, response.status)
    if response.status < 400 and (target := response.headers.get("location")):
        failure.detail = tr("The address redirects to {url}.", url=target.partition("?")[0])
    if (wait := retry_after(response.headers)) is not None:
        failure.retry_after = wait
    return failure
