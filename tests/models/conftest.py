import pytest

from stepglass.config.settings import Profile
from stepglass.models.http.pool import EndpointPool
from support.model_requests import RecordingObserver, prompt


@pytest.fixture
async def endpoints(home, monkeypatch):
    monkeypatch.setattr("stepglass.models.remote.BACKOFF_SECONDS", 0.002)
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
