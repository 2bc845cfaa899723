"""Names that are English in files and requests, as the window shows them."""

import tomllib
from functools import cache

from ... import resources
from ...base.language import current_language, tr
from ...config import ENVIRONMENT


def with_meaning(word: str) -> str:
    """An argument's name or choice, after its meaning in the user's language if that is known."""
    meaning = _meanings().get(current_language(), {}).get(word)
    return f"{meaning} · {word}" if meaning else word


def profile_name(name: str) -> str:
    return tr("environment") if name == ENVIRONMENT else name


@cache
def _meanings() -> dict[str, dict[str, str]]:
    return tomllib.loads(resources.read("presets/argument_words.toml"))
