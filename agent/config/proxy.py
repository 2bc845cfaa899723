"""The system's proxy."""

import re
from urllib.parse import urlsplit

from .addresses import is_loopback


def proxy_for(url: str) -> str | None:
    """The proxy that the system or the environment names for `url`."""
    from urllib.request import getproxies, proxy_bypass

    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or is_loopback(url) or proxy_bypass(parts.netloc):
        return None
    return with_socks_version(proxy) if "://" in proxy else f"http://{proxy}"


def with_socks_version(proxy: str) -> str:
    """GNOME and Clash write socks://, which means version 5."""
    return re.sub("(?i)^socks://", "socks5://", proxy.strip())
