import asyncio

import pytest

from stepglass.chats.chat import LiveChat
from stepglass.config.settings_file import VARIABLES
from stepglass.ui.chat.empty import EmptyChat
from stepglass.ui.settings.welcome import Welcome
from support.chats import until
from support.hub import READY, preparation, tiny_hub  # noqa: F401
from support.website import site  # noqa: F401
from support.window import press, shown, window  # noqa: F401


@pytest.fixture(autouse=True)
def no_model(endpoint, monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def warm_ups(monkeypatch):
    """The chats that were warmed up. The downloaded model is made up, so it cannot really load."""
    chats = []

    async def warm(chat):
        chats.append(chat)

    monkeypatch.setattr(LiveChat, "warm", warm)
    return chats


@pytest.fixture
async def preparing(tiny_hub, preparation, warm_ups, window, controller):
    """A model is downloaded and selected. Set this event to let its preparation finish."""
    tiny_hub.serve(READY)
    preparation.gate = asyncio.Event()
    await press(window, "Use a built-in model")
    await until(lambda: preparation.calls)
    controller.poll()  # as the window does each second: it finds the newly selected model
    return preparation.gate


async def test_the_first_screen_stays_until_the_model_is_prepared(preparing, window, engine):
    assert engine.profile().builtin and isinstance(window.chat.body, Welcome)
    assert "Preparing for a quick first answer: 50%" in shown(window)
    preparing.set()
    await until(lambda: isinstance(window.chat.body, EmptyChat))


async def test_no_second_warm_up_starts_while_the_model_is_prepared(preparing, window, warm_ups):
    window.chat.composer.box.insertPlainText("Hello")
    await asyncio.sleep(0.05)
    assert warm_ups == []
    preparing.set()
    await until(lambda: warm_ups)
    assert len(warm_ups) == 1


async def test_skipping_the_preparation_opens_the_chat(preparing, window):
    await press(window, "Skip")
    await until(lambda: isinstance(window.chat.body, EmptyChat))
