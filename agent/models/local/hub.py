"""Fetch one file from a Hugging Face hub or mirror, and resume an interrupted download.

huggingface_hub is not used: it starts an interrupted file again, and cannot be cancelled.
"""

import asyncio
import hashlib
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ...base.language import tr
from ...base.streams import body_chunks
from ...base.threads import in_thread
from ...config.proxy import transport_for
from .catalogue import HubFile

if TYPE_CHECKING:
    import httpx2

MAX_ATTEMPTS = 3  # counts only consecutive attempts that bring no new bytes
RETRY_SECONDS = 1.0
PROBE_SECONDS = 45.0  # a caching mirror can be slow to send its first byte
REPORT_SECONDS = 0.1
CHUNK_BYTES = 256 * 1024
SIZE_MARGIN_BYTES = 2**20  # a file may be this much over twice its listed size, and no more


class HubError(Exception):
    """The message is the cause, in the user's language, as part of a sentence."""


class HubUnreachable(HubError):
    """The connection failed, so asking for another model would not help."""

    def __init__(self, error: Exception) -> None:
        detail = str(error) or type(error).__name__
        super().__init__(tr("the connection failed ({detail})", detail=detail))


def open_client(hub: str) -> "httpx2.AsyncClient":
    """Create the HTTP client. This is slow, because it imports httpx2 and loads certificates."""
    import httpx2

    return httpx2.AsyncClient(
        transport=transport_for(hub),
        follow_redirects=True,
        timeout=httpx2.Timeout(120, connect=10),
        headers={"Accept-Encoding": "identity"},  # a range counts the bytes of the file itself
    )


async def probe(client: "httpx2.AsyncClient", url: str) -> None:
    """Raise unless the hub serves this file. It asks for one byte, as some mirrors refuse HEAD."""
    import httpx2

    timeout = httpx2.Timeout(PROBE_SECONDS, connect=client.timeout.connect)
    for attempts in range(1, MAX_ATTEMPTS + 1):
        try:
            async with client.stream(
                "GET", url, headers={"Range": "bytes=0-0"}, timeout=timeout
            ) as response:
                _check_status(response)
                return
        except httpx2.HTTPError as error:
            if attempts == MAX_ATTEMPTS or isinstance(error, httpx2.TimeoutException):
                raise HubUnreachable(error) from error
            await asyncio.sleep(RETRY_SECONDS)


async def fetch(
    client: "httpx2.AsyncClient", url: str, path: Path, file: HubFile, report: Callable[[], None]
) -> None:
    """Create `path` once the file is whole and checked. Until then it is `path` + `.part`."""
    import httpx2

    part = path.with_name(f"{path.name}.part")
    part.touch()
    attempts, furthest = 0, part.stat().st_size
    while True:
        try:
            hub_hash = await _append(client, url, part, 2 * file.size + SIZE_MARGIN_BYTES, report)
            break
        except httpx2.HTTPError as error:
            size = part.stat().st_size
            attempts, furthest = (0, size) if size > furthest else (attempts + 1, furthest)
            if attempts == MAX_ATTEMPTS:
                raise HubUnreachable(error) from error
            await asyncio.sleep(RETRY_SECONDS)
    if not await in_thread(_is_intact, part, path.suffix, file.sha256 or hub_hash):
        part.unlink()
        raise HubError(tr("{file} arrived damaged, and was discarded", file=file.name))
    part.replace(path)


async def _append(
    client: "httpx2.AsyncClient", url: str, part: Path, max_bytes: int, report: Callable[[], None]
) -> str:
    """Add the rest of the file to `part`. Returns the SHA-256 that the hub gave, if any."""
    offset = part.stat().st_size
    headers = {"Range": f"bytes={offset}-"} if offset else {}
    async with client.stream("GET", url, headers=headers) as response:
        if not (offset and response.status_code == 416):  # 416 means that no bytes are left
            _check_status(response)
            # A mirror without range requests sends the whole file again.
            with part.open("ab" if response.status_code == 206 else "wb") as file:
                reported = 0.0
                async with body_chunks(response, CHUNK_BYTES) as chunks:
                    async for chunk in chunks:
                        await in_thread(file.write, chunk)
                        if file.tell() > max_bytes:
                            file.truncate(0)
                            raise HubError(tr("it sends far more than the model's size"))
                        if time.monotonic() - reported >= REPORT_SECONDS:
                            reported = time.monotonic()
                            report()
        tags = [each.headers.get("X-Linked-ETag", "") for each in (*response.history, response)]
        found = re.search(r"\b[0-9a-f]{64}\b", " ".join(tags))
        return found[0] if found else ""


def _check_status(response: "httpx2.Response") -> None:
    match status := response.status_code:
        case 200 | 206 if "text/html" in response.headers.get("Content-Type", ""):
            raise HubError(tr("it answered with a web page, perhaps a network's sign-in page"))
        case 200 | 206:
            return
        case 401 | 403 | 451:
            raise HubError(tr("access was refused (HTTP {status})", status=status))
        case 404:
            raise HubError(tr("it does not have this model (HTTP 404)"))
    raise HubError(tr("it is busy or not working (HTTP {status})", status=status))


def _is_intact(part: Path, suffix: str, sha256: str) -> bool:
    with part.open("rb") as file:
        if sha256:
            return hashlib.file_digest(file, "sha256").hexdigest() == sha256
        return suffix != ".gguf" or file.read(4) == b"GGUF"
