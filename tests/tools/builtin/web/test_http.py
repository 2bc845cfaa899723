import pytest

from stepglass.base.errors import StepglassError
from stepglass.config.proxy import proxy_for, proxy_for_profile
from stepglass.config.settings import Profile
from stepglass.tools.builtin.web import http

URL = "https://example.com/"  # only named: these tests make no request


@pytest.fixture(autouse=True)
def no_exceptions(monkeypatch):
    monkeypatch.setenv("no_proxy", "intranet.example")


@pytest.mark.parametrize(
    ("named", "used"),
    [("socks://127.0.0.1:9", "socks5://127.0.0.1:9"), ("127.0.0.1:9", "http://127.0.0.1:9")],
)
async def test_a_proxy_is_taken_as_desktops_write_it(monkeypatch, named, used):
    monkeypatch.setenv("https_proxy", named)
    async with await http.client(URL, 1):
        assert proxy_for(URL) == used
    assert proxy_for("https://intranet.example/") is None
    assert proxy_for("https://localhost/") is None


@pytest.mark.parametrize(
    ("exception", "used"),
    [("gpu.example", None), ("gpu.example:8000", None), ("gpu.example:81", "http://127.0.0.1:9")],
)
def test_models_and_tools_follow_the_same_exceptions(monkeypatch, exception, used):
    monkeypatch.setenv("http_proxy", "127.0.0.1:9")
    monkeypatch.setenv("no_proxy", exception)
    url = "http://me:pw@gpu.example:8000/v1"
    assert proxy_for(url) == proxy_for_profile(Profile(url=url)) == used


async def test_a_proxy_of_an_unknown_kind_is_explained(monkeypatch):
    monkeypatch.setenv("https_proxy", "gopher://127.0.0.1:9")
    with pytest.raises(StepglassError, match="proxy"):
        await http.client(URL, 1)
