"""Choose the proxy for a request. Models, tools and downloads all follow these rules."""

import re
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ..base.errors import StepglassError
from ..base.language import tr
from .addresses import is_loopback
from .settings import Profile

if TYPE_CHECKING:
    import httpx2


def proxy_for(url: str) -> str | None:
    """The proxy that the system or the environment names for `url`."""
    return _choose(url)


def proxy_for_profile(profile: Profile) -> str | None:
    """The profile's own proxy, or else the system's."""
    return _choose(profile.url, profile.proxy.strip())


def transport_for(url: str) -> "httpx2.AsyncHTTPTransport":
    """With our own transport, a broken proxy setting that `url` does not use is harmless."""
    import httpx2

    try:
        return httpx2.AsyncHTTPTransport(proxy=proxy_for(url))
    except (ValueError, httpx2.InvalidURL) as error:
        raise StepglassError(
            tr("The system's proxy cannot be used. Set it to an http:// or socks5:// address.")
        ) from error


def with_socks_version(proxy: str) -> str:
    """GNOME and Clash write socks://, which means version 5."""
    return re.sub("(?i)^socks://", "socks5://", proxy.strip())


def _choose(url: str, proxy: str = "") -> str | None:
    from urllib.request import getproxies, proxy_bypass

    if is_loopback(url):
        return None
    if not proxy:
        system = getproxies()
        proxy = system.get(urlsplit(url).scheme) or system.get("all", "")
        host_and_port = urlsplit(url).netloc.rpartition("@")[2]
        if not proxy or proxy_bypass(host_and_port):  # the system's exceptions, such as NO_PROXY
            return None
    return with_socks_version(proxy) if "://" in proxy else f"http://{proxy}"
