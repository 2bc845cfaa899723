"""A limit on how deeply JSON from outside may nest.

A value just inside Python's recursion limit can be decoded once, and then fail wherever it is
used from a deeper call.
"""

from typing import Any

from .records import Json

MAX_NESTING = 200


def nests_too_deeply(value: Json) -> bool:
    level: list[Any] = [value]
    for _ in range(MAX_NESTING):
        members = (x.values() if isinstance(x, dict) else x for x in level)
        level = [x for each in members for x in each if isinstance(x, dict | list)]
        if not level:
            return False
    return True
