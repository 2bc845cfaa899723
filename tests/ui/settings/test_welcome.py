import asyncio

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from stepglass.base.errors import StepglassError
from stepglass.ui.settings.downloads import Downloads
from stepglass.ui.settings.welcome import Welcome
from support.chats import until
from support.hub import QWEN, RAW, READY, preparation, tiny_hub  # noqa: F401
from support.website import site  # noqa: F401
from support.widgets import pick, show  # noqa: F401
from support.window import press, shown

KEY = "sk-test-0123456789"


@pytest.fixture
async def welcome(controller, show, tiny_hub, preparation):
    return show(Welcome(controller))


async def test_a_pasted_key_leads_to_a_first_answer(welcome, controller, engine, endpoint, home):
    told = []
    controller.failed.connect(told.append)
    pick(welcome.connection.provider, "Cloud")
    QTest.keyClicks(welcome.connection.key.line, f' "Bearer {KEY}" ')
    await until(lambda: welcome.connection.model.currentText() == "scripted")
    await until(lambda: "No keyring is available" in shown(welcome))
    welcome.start.click()
    await controller.chat.send("Hello")
    assert controller.chat.history.answer == "Done."
    assert endpoint.headers[-1]["Authorization"] == f"Bearer {KEY}"
    assert engine.profile().context_tokens == 128_000
    assert not any(KEY.encode() in each.read_bytes() for each in home.root.rglob("*.*"))
    await until(
        lambda: told == ["No keyring could save the key or password, so it is kept until you quit."]
    )


async def test_a_local_server_is_found_and_gets_no_other_providers_key(welcome, endpoint):
    endpoint.models = ["b", "a"]
    pick(welcome.connection.provider, "Cloud")
    welcome.connection.key.line.setText(KEY)
    pick(welcome.connection.provider, "Local")
    assert welcome.connection.typed_key() == ""
    await until(lambda: welcome.connection.model.count() == 2)
    welcome.start.click()
    assert "Choose a model" in shown(welcome)


@pytest.mark.parametrize(
    "address", ["http://me:secret@127.0.0.1:9", "http://127.0.0.1:9?key=secret"]
)
async def test_an_address_with_a_secret_is_not_saved(welcome, home, address):
    welcome.connection.address.setText(address)
    welcome.connection.model.setEditText("m")
    welcome.start.click()
    assert "holds a secret" in shown(welcome) and "secret" not in home.settings.read_text()


async def test_one_button_names_downloads_and_prepares_the_best_model(
    welcome, controller, tiny_hub, preparation
):
    tiny_hub.serve(READY)
    preparation.gate = asyncio.Event()
    best, seen = welcome.builtin.best, []
    assert "qwen3-4b" not in shown(welcome)
    Downloads.of(controller).changed.connect(lambda: seen.append(best.status.text()))
    await press(welcome, "Use a built-in model")
    await until(lambda: "Preparing for a quick first answer: 50%" in shown(best))
    assert "Downloading smollm3-3b: 0 MB of 1.9 GB" in seen
    assert preparation.calls == [("smollm3-3b", "smollm3-3b")]
    await press(welcome, "Skip")
    await until(lambda: "New chats use smollm3-3b" in shown(best))


async def test_a_failed_preparation_is_told_and_the_model_is_in_use(
    welcome, controller, tiny_hub, preparation
):
    tiny_hub.serve(QWEN)
    preparation.error, told = StepglassError("Memory is short."), []
    controller.failed.connect(told.append)
    welcome.builtin.best.action.click()
    await until(lambda: "New chats use qwen3-4b" in shown(welcome))
    assert "Memory is short." in told[0]


async def test_a_download_outlives_its_page_and_selects_the_model(welcome, engine, tiny_hub):
    tiny_hub.serve(QWEN)
    welcome.builtin.best.action.click()
    welcome.builtin.deleteLater()
    assert (await until(engine.profile)).builtin == "qwen3-4b"


async def test_a_cancelled_download_offers_to_resume(welcome, controller, engine, site, tiny_hub):
    tiny_hub.serve(RAW)
    tiny_hub.change(RAW, None)
    await press(welcome, "Choose a model…")
    card = welcome.builtin.cards["smollm3-3b"]
    card.action.click()
    await until(lambda: any("00002-of" in path for path in site.paths()))
    assert card.action.text() == "Cancel" and card.bar.isVisible()
    card.action.click()
    await until(lambda: card.action.text() == "Resume download")
    assert engine.profile() is None and not Downloads.of(controller).progress


async def test_a_refused_download_never_offers_to_resume(welcome, tiny_hub):
    tiny_hub.serve(RAW, QWEN)
    tiny_hub.change(RAW, b"", status=403)
    await press(welcome, "Choose a model…")
    card = welcome.builtin.cards["smollm3-3b"]
    card.action.click()
    await until(lambda: card.action.text() == "Try again")
    assert "HTTP 403" in shown(card)
    welcome.builtin.best.action.click()
    await until(lambda: "New chats use qwen3-4b" in shown(welcome))
    assert card.action.text() == "Download and use"


async def test_a_mirror_is_offered_where_the_hub_cannot_be_reached(
    welcome, site, tiny_hub, monkeypatch
):
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9")
    tiny_hub.serve(READY, under="/mirror")
    best, mirror = welcome.builtin.best, welcome.builtin.mirror
    assert not mirror.isVisible()
    best.action.click()
    await until(lambda: best.action.text() == "Try again")
    assert "connection failed" in shown(best) and mirror.isVisible()
    welcome.builtin.usual_mirror.click()
    assert mirror.text() == "https://hf-mirror.com" and best.action.text() == "Try again"
    mirror.setText("not an address")
    best.action.click()
    await until(lambda: "is not a web address" in shown(best))
    await until(lambda: best.action.text() == "Try again")
    mirror.setText(f"{site.url}/mirror")
    QTest.keyClick(mirror, Qt.Key.Key_Return)
    await until(lambda: "New chats use smollm3-3b" in shown(best))


async def test_only_a_gguf_file_is_taken_for_one(welcome, engine, tmp_path):
    path = tmp_path / "mine.gguf"
    path.write_bytes(b"<html>")
    welcome.builtin.use_file(str(path))
    assert "is not a GGUF file" in shown(welcome) and engine.profile() is None
    path.write_bytes(b"GGUF")
    welcome.builtin.use_file(str(path))
    assert engine.profile().builtin == str(path)
