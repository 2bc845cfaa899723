import pytest

from support.hub import READY, preparation, tiny_hub  # noqa: F401
from support.website import site  # noqa: F401


@pytest.fixture(autouse=True)
def no_model_yet(endpoint, monkeypatch):
    monkeypatch.delenv("LLM_API_URL")
    monkeypatch.delenv("LLM_MODEL_NAME")


def test_get_with_no_name_names_selects_and_prepares_the_best(stepglass, tiny_hub, preparation):
    tiny_hub.serve(READY)
    ran = stepglass("models", "get", "--json")
    assert [each["name"] for each in ran.json if each["selected"]] == ["smollm3-3b"]
    assert "Downloading smollm3-3b (1.9 GB)" in ran.err and "qwen" not in ran.err
    assert "Preparing for a quick first answer 50%" in ran.err
    assert preparation.calls == [("smollm3-3b", "smollm3-3b")]


def test_a_failed_preparation_is_only_a_warning(stepglass, tiny_hub):
    tiny_hub.serve(READY)  # a made-up file, which llama.cpp cannot load
    ran = stepglass("models", "get", "smollm3-3b")
    assert ran.code == 0 and "preparing it failed" in ran.err and "ready, and selected" in ran.err


def test_a_hub_that_refuses_all_exits_1_with_a_remedy(stepglass, tiny_hub):
    ran = stepglass("models", "get")
    assert ran.code == 1 and "HTTP 403" in ran.err and "HF_ENDPOINT" in ran.err
