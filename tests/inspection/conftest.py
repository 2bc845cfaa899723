import pytest

from support.probes import add_probes


@pytest.fixture(autouse=True)
def probes(home, monkeypatch):
    add_probes(home)
    monkeypatch.setattr("stepglass.models.compat.recovery.BACKOFF_SECONDS", 0.01)
