"""The models that Stepglass can download and run by itself."""

import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from ... import resources
from ...base.errors import StepglassError, UsageError
from ...base.language import tr
from ...config.home import models_folder


class HubFile(Struct, frozen=True):
    name: str
    size: int
    sha256: str = ""


class Fallback(Struct, frozen=True, forbid_unknown_fields=True):
    """The original weights, for when the hub does not serve the ready GGUF file."""

    repository: str
    files: tuple[HubFile, ...]
    converted_size: int


class BuiltinModel(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    role: Literal["chat", "embedding"]
    repository: str
    files: tuple[HubFile, ...]
    context_tokens: int
    max_reply_tokens: int | None = None
    converted_size: int = 0  # 0 for a model that is published as GGUF
    protocol: Literal["auto", "guided"] = "auto"
    chat_template: str = ""  # the resource that replaces the file's own template
    min_memory: int = 0  # with less memory, this model is downloaded only if it is named
    fallback: Fallback | None = None

    @property
    def sources(self) -> list["BuiltinModel"]:
        """The model as each of its repositories has it, in the order in which to try them."""
        if not self.fallback:
            return [self]
        return [self, replace(self, fallback=None, **asdict(self.fallback))]

    @property
    def download_size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def path(self) -> Path:
        return models_folder() / f"{self.name}.gguf"

    @property
    def downloaded(self) -> bool:
        """A download gets its final name only at the end, so a file that exists is complete."""
        return self.path.is_file()

    @property
    def description(self) -> str:
        return {
            "qwen3-4b": tr("Chinese and English. The better answers, for 8 GB of memory or more."),
            "smollm3-3b": tr("English and fair Chinese. For everyday requests."),
            "smollm2-1.7b": tr("Mostly English. Small and quick, for simple requests."),
            "minilm": tr("Searches notes and past chats by meaning, across languages."),
        }.get(self.name, "")


def catalogue() -> list[BuiltinModel]:
    listed = tomllib.loads(resources.read("presets/builtin.toml"))["models"]
    return msgspec.convert(listed, list[BuiltinModel])


def find_model(name: str) -> BuiltinModel:
    models = {model.name: model for model in catalogue()}
    if model := models.get(name.strip().lower()):
        return model
    raise UsageError(
        tr(
            "There is no built-in model “{name}”. Choose one of: {names}.",
            name=name,
            names=", ".join(models),
        )
    )


def require_runtime() -> None:
    if not find_spec("xllamacpp"):  # it is not built for Windows on Arm
        raise StepglassError(
            tr(
                "Built-in models are not available on this kind of computer. "
                "Choose a provider in Settings, or run the model in Ollama."
            )
        )


def size_text(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
