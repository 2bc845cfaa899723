"""Read the body of an HTTP response so that it is safe to stop early."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import httpx2


@asynccontextmanager
async def body_chunks(
    response: "httpx2.Response", size: int | None = None
) -> AsyncIterator[AsyncIterator[bytes]]:
    chunks = response.aiter_bytes(size)
    try:
        yield chunks
    finally:
        await stop_reading(response, chunks)


async def stop_reading(response: "httpx2.Response", chunks: AsyncIterator[bytes]) -> None:
    """Close the response, and end the generators behind `chunks`.

    Closing `chunks` would leave the library's inner generators open, to fail when they are
    collected. A read from the closed response fails at once, and ends them all.
    """
    await response.aclose()
    with suppress(Exception):
        async for _ in chunks:
            pass
