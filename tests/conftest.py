import os
import signal
import sys

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from stepglass.base.language import set_language
from stepglass.chats.engine import Engine
from stepglass.config.home import Home
from stepglass.config.keys import Keys
from stepglass.config.settings_file import load_settings
from stepglass.tools.tool import ToolContext
from stepglass.ui.shell.interpreter import drop_import_hook
from support.endpoint import Endpoint

drop_import_hook()
# A run in the background ignores Ctrl+C, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if sys.platform == "win32":  # without a screen, Qt finds no font there, and draws no text
    os.environ.setdefault("QT_QPA_FONTDIR", os.path.expandvars(r"%SystemRoot%\Fonts"))
hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
hypothesis_settings.load_profile("seeded")

# Nothing listens on the discard port, so a test that forgets its own server reaches no real one.
NOWHERE = "http://127.0.0.1:9"
OFFLINE_SETTINGS = f"""\
[weather]
geocoding_url = "{NOWHERE}/search"
forecast_url = "{NOWHERE}/forecast"

[web]
search_url = "{NOWHERE}/search"
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has an empty home, English, no keyring, no key and no service but its own."""
    root = tmp_path / "home"
    root.mkdir()
    (root / "settings.toml").write_text(OFFLINE_SETTINGS, "utf-8")
    monkeypatch.setenv("STEPGLASS_HOME", str(root))
    monkeypatch.setenv("STEPGLASS_MODELS", str(tmp_path / "models"))
    monkeypatch.setenv("HF_ENDPOINT", NOWHERE)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setenv("LANGUAGE", "en")
    for name in ("LLM_API_URL", "LLM_MODEL_NAME", "LLM_API_KEY", "STEPGLASS_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    set_language("en")
    return Home.find()


@pytest.fixture
def endpoint(monkeypatch):
    """A scripted model, selected through the environment. It must never have had to object."""
    served = Endpoint()
    monkeypatch.setenv("LLM_API_URL", served.url)
    monkeypatch.setenv("LLM_MODEL_NAME", "scripted")
    yield served
    served.close()
    assert served.objections == []


@pytest.fixture
def context(home):
    """What a built-in tool is given. Change it with `dataclasses.replace`."""
    return ToolContext(home, load_settings(home, {}), Keys())


@pytest.fixture
async def engine(engine_with):
    """An engine on the test's home, with the scripted model."""
    return engine_with()


@pytest.fixture
async def engine_with(home, endpoint):
    """Opens engines on the test's home, each with further tools."""
    opened = []

    def open_engine(*tools):
        opened.append(Engine(home, tools=tools))
        return opened[-1]

    yield open_engine
    for each in opened:
        await each.close()
