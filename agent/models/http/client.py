"""Send HTTP requests through the openai package, with raw bytes in both directions."""

import importlib
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ...base.language import tr
from ...base.lazy_packages import lazy_packages
from ...base.streams import stop_reading
from ...base.threads import in_thread
from ...config.addresses import is_loopback
from ...config.proxy import proxy_for_profile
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
# We send and read raw bytes, and these classes are most of the package's memory and import time.
_UNUSED_TYPES = ("openai.types", "openai.types.responses")


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    chunks: AsyncIterator[bytes]


def preload() -> None:
    """Import what the first request needs. This blocks, so call it in a thread."""
    with lazy_packages(*_UNUSED_TYPES):
        for name in ("openai", "httpcore2", "anyio._backends._asyncio"):
            importlib.import_module(name)


def route(profile: Profile, path: str) -> str:
    parts = urlsplit(profile.url)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{path}").geturl()


class Clients:
    """Keeps one pool of connections for each address and proxy."""

    def __init__(self) -> None:
        self._clients: dict[tuple[str, str], openai.AsyncOpenAI] = {}

    async def get(self, profile: Profile) -> "Client":
        pool_key = ("", "") if is_loopback(profile.url) else (profile.url, profile.proxy)
        if pool_key not in self._clients:
            client = await in_thread(_make_client, profile)
            self._clients.setdefault(pool_key, client)  # a duplicate has no connection to close
        return Client(self._clients[pool_key])

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].close()


@dataclass(frozen=True)
class Client:
    _openai: "openai.AsyncOpenAI"

    @asynccontextmanager
    async def send(
        self, url: str, key: str, body: bytes | None, headers: Mapping[str, str] | None = None
    ) -> AsyncIterator[Response]:
        """POST `body`, or GET if there is none. A network error raises RequestFailure.

        `headers`, if given, carry the key in place of the usual one.
        """
        import httpx2
        import openai

        if not (key.isascii() and key.isprintable()) or key != key.strip():
            raise RequestFailure("key", tr("The key contains a character that is not allowed."))
        bearer = f"Bearer {key}" if key and not headers else openai.omit
        options: openai.RequestOptions = {"headers": {"Authorization": bearer, **(headers or {})}}
        # The package's types know only its own streams, but it hands a raw one over if asked.
        method: Any = self._openai.get if body is None else partial(self._openai.post, content=body)
        with _translate_network_errors():
            response = await method(url, cast_to=httpx2.Response, options=options, stream=True)
        chunks = _chunks(response)
        try:
            yield Response(response.extensions["status"], response.headers, chunks)
        finally:
            await stop_reading(response, chunks)


async def _chunks(response: "httpx2.Response") -> AsyncGenerator[bytes, None]:
    with _translate_network_errors():
        async for chunk in response.aiter_bytes():
            yield chunk


@contextmanager
def _translate_network_errors() -> Iterator[None]:
    import httpx2
    import openai

    try:
        yield
    except Exception as error:  # TLS and SOCKS raise their own, past the package and httpx2
        cause = error.__cause__ if isinstance(error, openai.APIError) else error
        detail = str(cause) or type(cause).__name__
        match cause:
            case httpx2.InvalidURL() | httpx2.UnsupportedProtocol() | UnicodeError():
                raise RequestFailure("address", detail) from None
            case httpx2.ConnectError() | httpx2.ConnectTimeout() | httpx2.ProxyError():
                raise RequestFailure("unreachable", detail) from None
        raise RequestFailure("dropped", detail) from None


def _make_client(profile: Profile) -> "openai.AsyncOpenAI":
    preload()
    import httpx2
    import openai

    class ClientWithOurHeaders(openai.AsyncOpenAI):
        @property
        def default_headers(self) -> dict[str, str | openai.Omit]:
            """By default, the package sends OPENAI_* variables and system details to any host."""
            return dict(_HEADERS)

    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=16, keepalive_expiry=30)
    try:
        transport = httpx2.AsyncHTTPTransport(proxy=proxy_for_profile(profile), limits=limits)
    except (ValueError, httpx2.InvalidURL):
        detail = tr("The proxy's address must begin with http://, https:// or socks5://.")
        raise RequestFailure("unreachable", detail, final=True) from None
    http = httpx2.AsyncClient(
        transport=transport,
        follow_redirects=False,  # the key is for this address alone
        event_hooks={"response": [_hide_error_status]},
    )
    return ClientWithOurHeaders(
        api_key="unused",  # the key comes with each request
        base_url=profile.url,
        max_retries=0,
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
        http_client=http,
    )


async def _hide_error_status(response: "httpx2.Response") -> None:
    """Report 200 to the package, or it would read an error's body without a size limit."""
    response.extensions["status"], response.status_code = response.status_code, 200
