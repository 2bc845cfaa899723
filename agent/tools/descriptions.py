"""What the model is told of a function and its arguments: from the docstring, and `Annotated`."""

import re
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

_HEADING = re.compile(r"(Args|Arguments|Parameters|参数)[:：]")
_ARGUMENT = re.compile(r"(\*{0,2}\w+)\s*(?:\(.*?\))?\s*[:：](.*)")


def split_docstring(docstring: str, names: set[str]) -> tuple[str, dict[str, str]]:
    """Return the docstring without its `Args:` section, and what that says of each argument.

    A line that describes none of `names` stays in the first part, so that nothing is lost.
    """
    rest: list[str] = []
    described: dict[str, list[str]] = {}
    in_section, target, entry_indent = False, rest, None
    for line in docstring.splitlines():
        text, indent = line.strip(), len(line) - len(line.lstrip())
        if _HEADING.fullmatch(text):
            in_section, target, entry_indent = True, rest, None
            continue
        if in_section and text:
            entry_indent = indent if entry_indent is None else entry_indent
            if indent <= entry_indent:  # a deeper line continues the entry above it
                in_section, target = indent == entry_indent, rest
                if in_section and (entry := _ARGUMENT.fullmatch(text)) and entry[1] in names:
                    target, text = described.setdefault(entry[1], []), entry[2]
        target.append(text)
    return _joined(rest), {name: _joined(lines) for name, lines in described.items()}


def annotated_description(hint: Any) -> str:
    """The text in `Annotated[T, "text"]` or `Annotated[T, Field(description="text")]`."""
    if get_origin(hint) in (Union, UnionType):
        return next(filter(None, map(annotated_description, get_args(hint))), "")
    for note in reversed(get_args(hint)[1:] if get_origin(hint) is Annotated else ()):
        for text in (
            note,
            getattr(note, "description", None),
            getattr(note, "documentation", None),
        ):
            if isinstance(text, str):
                return _joined([text])
    return ""


def _joined(lines: list[str]) -> str:
    return " ".join(" ".join(lines).split())
