import threading

import keyring
import pytest

from stepglass.base.errors import StepglassError
from stepglass.config import keys
from support.chats import asked, configure, statuses
from support.endpoint import calls

SAVED = {
    "model:http://127.0.0.1:9/other": "sk-other-profile-4711",
    "smtp:127.0.0.1:me@example.com": "mail-password-4711",
    "search:http://127.0.0.1:9/search": "tvly-search-key-4711",
}
PASTED = " ".join(SAVED.values())


@pytest.fixture(autouse=True)
def saved_keys(home, monkeypatch):
    configure(home, '[profiles.other]\nurl = "http://127.0.0.1:9/other"\nmodel = "m"')
    configure(home, '[email]\nhost = "127.0.0.1"\nport = 9\nsender = "me@example.com"')
    monkeypatch.setattr(keyring, "get_password", lambda _, name: SAVED.get(name))


async def test_saved_keys_in_the_first_message_are_masked(engine, endpoint):
    chat = await asked(engine, PASTED)
    assert chat.history.main.goal.text == "[key hidden] [key hidden] [key hidden]"
    assert b"-4711" not in endpoint.bodies[0]


@pytest.mark.parametrize("way", ["reject", "supply", "fork"])
async def test_saved_keys_in_any_first_text_after_a_start_are_masked(engine_with, endpoint, way):
    endpoint.play(calls("save_note", title="A", content="B"))
    chat = await asked(engine_with())
    assert statuses(chat) == ["waiting"]
    chat, call = engine_with().chat(chat.id), chat.history.waiting[0].id
    if way == "fork":
        chat = chat.fork(1, message=PASTED)
    else:
        await (chat.reject if way == "reject" else chat.supply_result)(call, PASTED)
    assert "[key hidden]" in str(chat.events()) and "-4711" not in str(chat.events())


async def test_a_keyring_that_does_not_answer_is_named_and_nothing_is_stored(engine, monkeypatch):
    unlocked = threading.Event()
    monkeypatch.setattr(
        keyring, "get_password", lambda _, name: unlocked.wait() and SAVED.get(name)
    )
    chat = engine.new_chat()
    with monkeypatch.context() as patch, pytest.raises(StepglassError, match="Unlock"):
        patch.setattr(keys, "MAX_WAIT_SECONDS", 0.05)
        await chat.send(PASTED)
    assert chat.events() == []
    unlocked.set()
    await chat.send(PASTED)
    assert "-4711" not in str(chat.events())
