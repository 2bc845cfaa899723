"""The providers that Settings offers. A new one is an entry in `presets/providers.toml`."""

import tomllib
from dataclasses import dataclass

from .. import resources
from ..base.language import current_language
from ..config.addresses import is_loopback


@dataclass(frozen=True)
class Preset:
    name: str
    label: str
    url: str
    local: bool
    key_url: str  # where a user gets a key; "" if none is needed
    context_tokens: int


def presets() -> list[Preset]:
    return [
        Preset(
            name,
            entry.get("labels", {}).get(current_language(), entry["label"]),
            entry["url"],
            is_loopback(entry["url"]),
            entry.get("key_url", ""),
            entry["context_tokens"],
        )
        for name, entry in tomllib.loads(resources.read("presets/providers.toml")).items()
    ]
