"""The notices that we add to a prompt. Their text is in `resources/prompts/notices.toml`."""

import tomllib
from functools import cache

from .. import resources


@cache
def _notices() -> dict[str, str]:
    return tomllib.loads(resources.read("prompts/notices.toml"))


def notice(name: str, /, **values: object) -> str:
    return _notices()[name].format(**values)
