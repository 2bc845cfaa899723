"""HTTP through the openai package: our bytes go out unchanged, and raw bytes come back."""

import importlib
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ...base.language import tr
from ...base.threads import in_thread
from ...config.addresses import is_loopback
from ...config.settings import Profile
from ..compat.failures import RequestFailure

if TYPE_CHECKING:
    import httpx2
    import openai

CONNECT_SECONDS = 15
_HEADERS = {
    "Accept": "application/json, text/event-stream",
    "Accept-Encoding": "identity",  # a compressing proxy holds a stream back
    "Content-Type": "application/json",
    "User-Agent": "Stepglass",
}


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    chunks: AsyncIterator[bytes]


def preload() -> None:
    """Import what the first request needs. This blocks, so call it in a thread."""
    for name in ("openai", "httpcore2", "anyio._backends._asyncio"):
        importlib.import_module(name)


def route(profile: Profile, path: str) -> str:
    parts = urlsplit(profile.url)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{path}").geturl()


class Clients:
    """One pool of connections for each address and proxy."""

    def __init__(self) -> None:
        self._clients: dict[tuple[str, str], openai.AsyncOpenAI] = {}

    async def get(self, profile: Profile) -> "Client":
        place = ("", "") if is_loopback(profile.url) else (profile.url, profile.proxy)
        if place not in self._clients:
            made = await in_thread(_make, profile)
            self._clients.setdefault(place, made)  # a loser of this race has opened nothing
        return Client(self._clients[place])

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].close()


@dataclass(frozen=True)
class Client:
    _openai: "openai.AsyncOpenAI"

    @asynccontextmanager
    async def send(self, url: str, key: str, body: bytes | None) -> AsyncIterator[Response]:
        """POST `body`, or GET if there is none. A fault of the network raises Failure."""
        import httpx2
        import openai

        if not (key.isascii() and key.isprintable()) or key != key.strip():
            raise RequestFailure("key", tr("The key holds a character that no key has."))
        options: openai.RequestOptions = {
            "headers": {"Authorization": f"Bearer {key}" if key else openai.omit}
        }
        # The package's types know only its own streams, but it hands a raw one over if asked.
        method: Any = self._openai.get if body is None else partial(self._openai.post, content=body)
        with _network():
            response = await method(url, cast_to=httpx2.Response, options=options, stream=True)
        try:
            async with aclosing(_chunks(response)) as chunks:
                yield Response(response.extensions["status"], response.headers, chunks)
        finally:
            await response.aclose()


async def _chunks(response: "httpx2.Response") -> AsyncGenerator[bytes, None]:
    with _network():
        async for chunk in response.aiter_bytes():
            yield chunk


@contextmanager
def _network() -> Iterator[None]:
    import httpx2
    import openai

    try:
        yield
    except Exception as error:  # TLS and SOCKS raise their own, past the package and httpx2
        cause = error.__cause__ if isinstance(error, openai.APIError) else error
        words = str(cause) or type(cause).__name__
        match cause:
            case httpx2.InvalidURL() | httpx2.UnsupportedProtocol() | UnicodeError():
                raise RequestFailure("address", words) from None
            case httpx2.ConnectError() | httpx2.ConnectTimeout() | httpx2.ProxyError():
                raise RequestFailure("unreachable", words) from None
        raise RequestFailure("dropped", words) from None


def _make(profile: Profile) -> "openai.AsyncOpenAI":
    preload()
    import httpx2
    import openai

    class Plain(openai.AsyncOpenAI):
        @property
        def default_headers(self) -> dict[str, str | openai.Omit]:
            """The package would tell any host its OPENAI_* variables and this computer's make."""
            return dict(_HEADERS)

    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=16, keepalive_expiry=30)
    try:
        transport = httpx2.AsyncHTTPTransport(proxy=_proxy(profile), limits=limits)
    except (ValueError, httpx2.InvalidURL):
        words = tr("The proxy's address must begin with http://, https:// or socks5://.")
        raise RequestFailure("unreachable", words, final=True) from None
    http = httpx2.AsyncClient(
        transport=transport,
        follow_redirects=False,  # the key is for this address alone
        event_hooks={"response": [_keep_unread]},
    )
    return Plain(
        api_key="unused",  # the key comes with each request
        base_url=profile.url,
        max_retries=0,
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
        http_client=http,
    )


def _proxy(profile: Profile) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    if is_loopback(profile.url):
        return None
    parts, proxy = urlsplit(profile.url), profile.proxy.strip()
    if not proxy and not proxy_bypass(parts.hostname or ""):
        system = getproxies()
        proxy = system.get(parts.scheme) or system.get("all", "")
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    return proxy.replace("socks://", "socks5://", 1) or None


async def _keep_unread(response: "httpx2.Response") -> None:
    """The package would read an error's body itself, however long it is."""
    response.extensions["status"], response.status_code = response.status_code, 200
