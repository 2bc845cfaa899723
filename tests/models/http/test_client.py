"""What reaches the network, and by which way."""

import asyncio
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from stepglass.models.messages import ModelError
from support.endpoint import Endpoint, Raw


@pytest.fixture
def closed_port():
    with socket.socket() as held:  # bound, so nobody else's, and not listening
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
async def socks(endpoint):
    """A SOCKS5 proxy that leads to the scripted endpoint, whatever name it is given."""
    names = []

    async def pipe(reader, writer):
        while chunk := await reader.read(65536):
            writer.write(chunk)
        writer.close()

    async def serve(reader, writer):
        await reader.read(256)
        writer.write(b"\5\0")
        names.append((await reader.read(256))[5:-2].decode())
        writer.write(b"\5\0\0\1" + bytes(6))
        back, on = await asyncio.open_connection("127.0.0.1", urlsplit(endpoint.url).port)
        await asyncio.gather(pipe(reader, on), pipe(back, writer))

    server = await asyncio.start_server(serve, "127.0.0.1")
    yield f"socks://127.0.0.1:{server.sockets[0].getsockname()[1]}", names
    server.close()


async def test_openai_variables_reach_no_endpoint(ask, endpoint, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "leak")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: leak\nAuthorization: Bearer leak")
    await ask(key="sk-mine")
    await ask(key="")
    assert [headers["Authorization"] for headers in endpoint.headers] == ["Bearer sk-mine", None]
    assert not any("leak" in str(headers) for headers in endpoint.headers)


async def test_endpoints_that_share_a_client_get_only_their_own_keys(ask, endpoint):
    other = Endpoint()
    await ask(key="sk-first")
    await ask(key="sk-second", url=other.url)
    other.close()
    sent = [headers["Authorization"] for headers in endpoint.headers + other.headers]
    assert sent == ["Bearer sk-first", "Bearer sk-second"]


async def test_a_key_that_no_header_can_hold_is_not_sent(ask, endpoint):
    with pytest.raises(ModelError, match="character"):
        await ask(key="sk-密钥\nX: y")
    assert endpoint.bodies == []


async def test_a_redirect_is_named_and_not_followed(ask, endpoint):
    endpoint.play(Raw("", 307, headers={"Location": f"{endpoint.url}/moved"}))
    with pytest.raises(ModelError, match=r"redirects to .*/moved"):
        await ask(key="sk-mine")
    assert len(endpoint.bodies) == 1


async def test_the_address_keeps_its_query_and_gains_no_v1(ask, endpoint):
    await ask(url=endpoint.url.replace("/v1", "/openai?api-version=1"))
    assert endpoint.paths == ["/openai/chat/completions?api-version=1"]


async def test_an_endpoint_that_is_down_is_named(ask, observer, closed_port):
    with pytest.raises(ModelError, match=f"connect to http://127.0.0.1:{closed_port}/v1"):
        await ask(url=f"http://127.0.0.1:{closed_port}/v1")
    assert len(observer.requests) == 3


async def test_loopback_bypasses_any_proxy(ask, monkeypatch, closed_port):
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"socks://127.0.0.1:{closed_port}")
    monkeypatch.setenv("no_proxy", "")
    assert (await ask(proxy=f"127.0.0.1:{closed_port}")).text == "Done."


async def test_one_connection_through_a_socks_proxy_serves_every_step(ask, socks):
    proxy, names = socks
    for _ in range(3):
        assert (await ask(url="http://model.invalid/v1", proxy=proxy)).text == "Done."
    assert names == ["model.invalid"]


async def test_the_systems_socks_proxy_is_used(ask, socks, monkeypatch):
    monkeypatch.setenv("http_proxy", socks[0])
    monkeypatch.setenv("no_proxy", "")
    assert (await ask(url="http://model.invalid/v1")).text == "Done."


async def test_a_proxy_of_an_unknown_kind_is_named(ask, closed_port):
    with pytest.raises(ModelError, match="socks5://"):
        await ask(url="http://model.invalid/v1", proxy=f"ftp://127.0.0.1:{closed_port}")


def test_the_openai_packages_types_are_loaded_only_for_whoever_asks_for_them():
    code = """
import sys
from stepglass.models.http.client import preload
preload()
assert "openai.types.batch" not in sys.modules
from openai.types import Batch
from openai.types.responses import Response
assert Response.model_json_schema()["title"] == "Response"
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_openai_package_is_not_imported_until_it_is_needed():
    code = "import sys, stepglass.models.probe; print({'openai', 'httpx2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
