"""Prompts, translations, icons, themes and presets."""

from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent


@cache
def read(name: str) -> str:
    """The text of a file in this folder, such as `prompts/system.md`."""
    return (ROOT / name).read_text(encoding="utf-8")
