"""One-tool tasks that the small model must pass. `benchmarks/tasks.py` scores harder ones."""

import pytest

from stepglass import Assistant
from support.real_model import use_real_models


@pytest.mark.real_model
@pytest.mark.timeout(900)
async def test_the_small_model_calculates_and_saves_a_note_only_once_approved(home, monkeypatch):
    use_real_models(monkeypatch, "smollm2-1.7b")
    with home.settings.open("a") as settings:
        settings.write('[model]\nprofile = "small"\n[profiles.small]\nbuiltin = "smollm2-1.7b"\n')
    async with Assistant() as assistant:
        report = await assistant.new_chat().send("What is (87+15)*4?")
        call = report.steps[0].calls[0]
        assert (call.name, call.result) == ("calculate", "408")
        assert "408" in report.answer

        chat = assistant.new_chat()
        (call,) = (await chat.send("Save a note that says: buy milk and eggs")).waiting
        assert call.name == "save_note"
        assert not list(home.notes.glob("*.md"))
        await chat.decide(call.id, approve=True)
        (note,) = home.notes.glob("*.md")
        assert "milk and eggs" in note.read_text().lower()
