"""Find the labels of an attached table that a request names.

Asked how many chairs were sold, a small model often sums every row. A reminder prevents that.
"""

import re
from collections.abc import Iterable

_VALUE_LIST = re.compile(r'^(".+") IN \((.+)\)$', re.MULTILINE)  # a line of a table's overview
_LITERAL = re.compile(r"'(?:[^']|'')*'")


def named_labels(request: str, overviews: Iterable[str]) -> list[str]:
    """Each as a condition in SQL."""
    conditions = []
    for column, listed in _VALUE_LIST.findall("\n".join(overviews)):
        named = [each for each in _LITERAL.findall(listed) if _names(request, each)]
        if len(named) == 1:
            conditions.append(f"{column} = {named[0]}")
        elif named:
            conditions.append(f"{column} IN ({', '.join(named)})")
    return conditions


def without_labels(overview: str) -> str:
    """Shown every label, a small model copies them all into its query."""
    return "\n".join(line for line in overview.splitlines() if not _VALUE_LIST.match(line))


def _names(request: str, literal: str) -> bool:
    """A very short label, such as "A" or "No", stands in many requests by chance."""
    label = literal[1:-1].replace("''", "'")
    if not label.isascii():
        return len(label) > 1 and label.casefold() in request.casefold()
    word = rf"(?<![a-z0-9]){re.escape(label)}(e?s)?(?![a-z0-9])"
    return len(label) > 2 and bool(re.search(word, request, re.IGNORECASE))
