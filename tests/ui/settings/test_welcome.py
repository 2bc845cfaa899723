import shutil

import pytest
from PySide6.QtTest import QTest

from stepglass.ui.settings.downloads import Downloads
from stepglass.ui.settings.welcome import Welcome
from support.chats import until
from support.website import site  # noqa: F401
from support.widgets import pick, show  # noqa: F401
from support.window import shown

MODEL = "/unsloth/Qwen3-4B-Instruct-2507-GGUF/resolve/main/Qwen3-4B-Instruct-2507-Q4_K_M.gguf"
KEY = "sk-test-0123456789"


@pytest.fixture
async def welcome(controller, show, site, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", site.url)
    roomy = shutil.disk_usage(".")._replace(free=10**11)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: roomy)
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
        lambda: told == ["No keyring took the key or password, so it lasts until you quit."]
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


async def test_a_download_outlives_its_page_and_selects_the_model(welcome, engine, site):
    site.page(MODEL, b"GGUF model", content_type="application/octet-stream")
    welcome.builtin.cards["qwen3-4b"].action.click()
    welcome.builtin.deleteLater()
    assert (await until(engine.profile)).builtin == "qwen3-4b"


async def test_a_cancelled_download_offers_to_resume(welcome, controller, engine, site):
    site.page(MODEL, None, content_type="application/octet-stream")
    card = welcome.builtin.cards["qwen3-4b"]
    card.action.click()
    await until(lambda: site.requests)
    assert card.action.text() == "Cancel" and card.bar.isVisible()
    card.action.click()
    await until(lambda: card.action.text() == "Resume download")
    assert engine.profile() is None and not Downloads.of(controller).progress


async def test_a_refusal_names_the_cause_and_a_mirror_then_serves(welcome, engine, site):
    site.page(MODEL, status=403)
    site.page(f"/mirror{MODEL}", b"GGUF model", content_type="application/octet-stream")
    card = welcome.builtin.cards["qwen3-4b"]
    card.action.click()
    await until(lambda: card.action.text() == "Try again")
    assert "HTTP 403" in shown(card) and "smollm3-3b" in shown(card)
    assert welcome.builtin.mirror.isVisible()
    welcome.builtin.mirror.setText(f"{site.url}/mirror")
    card.action.click()
    await until(lambda: card.action.text() == "In use")


async def test_only_a_gguf_file_is_taken_for_one(welcome, engine, tmp_path):
    path = tmp_path / "mine.gguf"
    path.write_bytes(b"<html>")
    welcome.builtin.use_file(str(path))
    assert "is not a GGUF file" in shown(welcome) and engine.profile() is None
    path.write_bytes(b"GGUF")
    welcome.builtin.use_file(str(path))
    assert engine.profile().builtin == str(path)
