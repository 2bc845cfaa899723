"""One HTTP GET, sent only to an IP address that was checked first."""

import socket
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.streams import body_chunks
from ....base.threads import in_thread
from ....config.proxy import proxy_for
from . import http
from .urls import Url, is_private

if TYPE_CHECKING:
    import httpx2

MAX_MEGABYTES = 10
CONNECT_SECONDS = 8


class PrivateAddress(Exception):
    """The host is on this computer or its network, and nothing was sent to it."""


@dataclass(frozen=True)
class Download:
    status: int
    location: str  # set for a redirect
    media_type: str
    charset: str | None
    data: bytes


async def resolve(url: Url) -> list[str]:
    """Look up the host's IP addresses. The list is empty if the look-up fails."""
    try:
        found = await in_thread(socket.getaddrinfo, url.host, url.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    # IPv4 first: where IPv6 is broken, it fails slowly.
    return sorted(dict.fromkeys(str(each[4][0]) for each in found), key=lambda ip: ":" in ip)


async def download(url: Url, allow_private: bool) -> Download:
    addresses = await resolve(url)
    if not allow_private and any(map(is_private, addresses)):
        raise PrivateAddress
    if await in_thread(proxy_for, str(url)):
        addresses = [url.host]  # a proxy looks the name up itself, and may know it when we do not
    cause = tr("its name was not found")
    async with await http.client(str(url), CONNECT_SECONDS) as web:
        import httpx2

        web.timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
        for address in addresses:
            try:
                return await _get(web, url, address)
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                cause = str(error) or type(error).__name__
                if not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
                    break
    raise StepglassError(
        tr(
            "{site} cannot be reached: {cause}. Check the address and the network.",
            site=url.site,
            cause=cause,
        )
    )


async def _get(web: "httpx2.AsyncClient", url: Url, address: str) -> Download:
    """Connect to the IP address that was checked, since a second look-up could give another."""
    async with web.stream(
        "GET",
        str(replace(url, host=address)),
        headers={"Host": url.site, "Accept": "text/html, text/*;q=0.9, */*;q=0.5"},
        extensions={"sni_hostname": url.host},
    ) as response:
        return Download(
            response.status_code,
            response.headers["location"] if response.has_redirect_location else "",
            response.headers.get("content-type", "").partition(";")[0].strip().lower(),
            response.charset_encoding,
            await read_limited(response) if response.is_success else b"",
        )


async def read_limited(response: "httpx2.Response") -> bytes:
    """Read the body, and refuse it as soon as its decompressed size passes the limit."""
    data = bytearray()
    async with body_chunks(response) as chunks:
        async for chunk in chunks:
            data += chunk
            if len(data) > MAX_MEGABYTES * 2**20:
                raise StepglassError(
                    tr(
                        "The reply is larger than {limit} MB, so it was not read.",
                        limit=MAX_MEGABYTES,
                    )
                )
    return bytes(data)
