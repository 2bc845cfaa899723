"""Load the regular expressions in `resources/provider_errors.toml`."""

import re
import tomllib
from functools import cache

from ... import resources


@cache
def patterns(table: str) -> dict[str, re.Pattern[str]]:
    """Return one table's patterns by name, in the file's order. They are compiled on first use."""
    tables = tomllib.loads(resources.read("provider_errors.toml"))

    def expand(pattern: str) -> str:
        return re.sub(r"\{([a-z_]+)\}", lambda name: expand(tables["fragments"][name[1]]), pattern)

    return {name: re.compile(expand("|".join(entry))) for name, entry in tables[table].items()}
