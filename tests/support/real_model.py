"""The built-in models that this computer has downloaded, for tests that run them."""

from stepglass.config.home import models_folder
from support.shared import require

# Read on import, before any test: each test is then given an empty folder of its own.
FOLDER = models_folder()


def use_real_models(monkeypatch, *names):
    monkeypatch.setenv("STEPGLASS_MODELS", str(FOLDER))
    for name in names:
        present = (FOLDER / f"{name}.gguf").is_file()
        require(present, f"{name} is not downloaded; run: stepglass models get {name}")
