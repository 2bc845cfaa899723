"""The HTTP client of the tools."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.threads import in_thread
from ....config.addresses import is_loopback

if TYPE_CHECKING:
    import httpx2


async def client(url: str, timeout: float) -> "httpx2.AsyncClient":
    """A client for `url`, to use with `async with`. It follows no redirect by itself."""
    return await in_thread(_client, url, timeout)  # the import and the certificates take a while


def _client(url: str, timeout: float) -> "httpx2.AsyncClient":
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


def proxy_for(url: str) -> str | None:
    """The proxy that the system or the environment names for `url`."""
    from urllib.request import getproxies, proxy_bypass

    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or is_loopback(url) or proxy_bypass(parts.netloc):
        return None
    # GNOME and Clash write socks://, which means version 5.
    return proxy.replace("socks://", "socks5://", 1) if "://" in proxy else f"http://{proxy}"
