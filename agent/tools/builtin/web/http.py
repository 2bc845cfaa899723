"""The HTTP client of the tools."""

from typing import TYPE_CHECKING

from ....base.threads import in_thread
from ....config.proxy import transport_for

if TYPE_CHECKING:
    import httpx2


async def client(url: str, timeout: float) -> "httpx2.AsyncClient":
    """A client for `url`, to use with `async with`. It follows no redirect by itself."""
    return await in_thread(new_client, url, timeout)  # the import and certificates take a while


def new_client(url: str, timeout: float) -> "httpx2.AsyncClient":
    import httpx2

    return httpx2.AsyncClient(
        transport=transport_for(url), timeout=timeout, headers={"User-Agent": "Stepglass"}
    )
