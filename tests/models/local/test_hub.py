import os
import socket
import threading

import pytest

from stepglass.base.errors import StepglassError
from stepglass.config import proxy
from stepglass.models.local import hub
from stepglass.models.local.download import download


@pytest.fixture(autouse=True)
def hub_behind_a_proxy(monkeypatch):
    """The tests' hub is on loopback, which would otherwise never go through a proxy."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(proxy, "is_loopback", lambda url: False)
    monkeypatch.setattr(hub, "MAX_ATTEMPTS", 1)


async def test_a_download_speaks_socks_5_to_a_desktops_socks_proxy(monkeypatch):
    greetings = []

    def refuse():
        with listener.accept()[0] as peer:
            greetings.append(peer.recv(3))
            peer.sendall(b"\x05\xff")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=refuse, daemon=True).start()
        monkeypatch.setenv("all_proxy", f"socks://127.0.0.1:{listener.getsockname()[1]}/")
        with pytest.raises(StepglassError, match="connection failed"):
            await download(None, lambda _: None)
    assert greetings == [b"\x05\x01\x00"]


async def test_a_proxy_of_an_unknown_kind_is_explained(monkeypatch):
    monkeypatch.setenv("all_proxy", "socks4://127.0.0.1:9")
    with pytest.raises(StepglassError, match="proxy cannot be used"):
        await download(None, lambda _: None)
