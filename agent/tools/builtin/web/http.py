"""The HTTP client of the tools."""

from typing import TYPE_CHECKING

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.threads import in_thread
from ....config.proxy import proxy_for

if TYPE_CHECKING:
    import httpx2


async def client(url: str, timeout: float) -> "httpx2.AsyncClient":
    """A client for `url`, to use with `async with`. It follows no redirect by itself."""
    return await in_thread(new_client, url, timeout)  # the import and certificates take a while


def new_client(url: str, timeout: float) -> "httpx2.AsyncClient":
    import httpx2

    try:
        # With our own transport, a broken proxy setting that `url` does not use is harmless.
        transport = httpx2.AsyncHTTPTransport(proxy=proxy_for(url))
    except (ValueError, httpx2.InvalidURL) as error:
        raise StepglassError(
            tr("The system's proxy cannot be used. Set it to an http:// or socks5:// address.")
        ) from error
    return httpx2.AsyncClient(
        transport=transport, timeout=timeout, headers={"User-Agent": "Stepglass"}
    )
