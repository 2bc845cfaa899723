import pytest

from stepglass.config.settings import Profile
from stepglass.models.compat import recovery
from stepglass.models.http.pool import EndpointPool
from support.model_requests import RecordingObserver, prompt


@pytest.fixture
def speed_up(monkeypatch):
    """How many times shorter than the real ones the waits between attempts are."""
    monkeypatch.setattr(recovery, "BACKOFF_SECONDS", recovery.BACKOFF_SECONDS / 2000)
    return 2000


@pytest.fixture
async def endpoints(home, speed_up):
    made = EndpointPool(home)
    yield made
    await made.close()


@pytest.fixture
def observer():
    return RecordingObserver()


@pytest.fixture
def ask(endpoints, endpoint, observer):
    """Ask the scripted endpoint. Keywords are the profile's."""

    async def ask(asked=None, key="", **settings):
        profile = Profile(**{"url": endpoint.url, "model": "scripted", **settings})
        return await endpoints.model(profile, key).ask(asked or prompt(), observer)

    return ask


@pytest.fixture
def profile(endpoint):
    return Profile(url=endpoint.url, model="scripted")
