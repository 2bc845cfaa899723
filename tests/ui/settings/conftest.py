import pytest

from stepglass.models.presets import Preset
from stepglass.ui.settings import connection


@pytest.fixture(autouse=True)
def no_model_yet(endpoint, monkeypatch):
    """The scripted model is not selected. It stands behind every preset instead."""
    monkeypatch.delenv("LLM_API_URL")
    monkeypatch.delenv("LLM_MODEL_NAME")
    offered = [
        Preset("cloud", "Cloud", endpoint.url, False, f"{endpoint.url}/keys", 128_000),
        Preset("local", "Local", f"{endpoint.url}/local", True, "", 4096),
    ]
    monkeypatch.setattr(connection, "presets", lambda: offered)
