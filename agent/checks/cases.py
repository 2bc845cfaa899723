"""A checks file: read its cases, and change it without losing the user's comments or layout."""

import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from .. import resources
from ..base.atomic import save_text
from ..base.errors import UsageError
from ..base.language import tr
from ..base.text import one_line
from ..config.home import Home
from ..config.settings_file import read_text
from ..log.history import History

MAX_CASES = 1000
MAX_MEGABYTES = 2
_LISTS = ("calls", "answer_contains", "answer_contains_any")


class Case(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    ask: str
    name: str = ""
    calls: tuple[str, ...] | None = None  # () allows none, and None allows any
    answer_contains: tuple[str, ...] = ()
    answer_contains_any: tuple[str, ...] = ()
    agent: str = ""
    instructions: str | None = None  # added to the system prompt, in place of the profile's

    @property
    def title(self) -> str:
        return one_line(self.name.strip() or self.ask.strip(), 60)


def starter_file(language: str) -> Path:
    return resources.ROOT / "checks" / f"{language}.toml"


def own_file(home: Home) -> Path:
    return home.root / "checks.toml"


def load_cases(path: Path) -> list[Case]:
    """Read a file's cases. A missing or empty file is an error."""
    if not path.is_file():
        raise UsageError(tr("There is no file {path}. Check the path.", path=path))
    if cases := read_cases(path):
        return cases
    raise UsageError(
        tr('{path} has no case. Add a line [[case]], and under it: ask = "…"', path=path)
    )


def read_cases(path: Path) -> list[Case]:
    if path.is_file() and path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise _too_large(path)
    return _parse(read_text(path), path)


def change_case(path: Path, old: Case | None, new: Case | None) -> None:
    """Add `new`, put it in the place of `old`, or remove `old`."""
    import tomlkit

    cases, text = read_cases(path), read_text(path).removesuffix("\n") + "\n"
    if len(cases) == 1:  # a single [case] is accepted, but only [[case]] can be added to
        text = re.sub(r"(?im)^(\s*)(\[\s*case\s*\])", r"\1[\2]", text, count=1)
    if old and old not in cases:
        raise UsageError(tr("That case has been changed in {path}. Open it again.", path=path))
    document = tomlkit.parse(text)
    key = next((key for key in document if key.lower() == "case"), "case")
    tables = document.setdefault(key, tomlkit.aot())
    fields: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(new)) or {}
    if old is None:
        tables.append(fields)
    elif new is None:
        del tables[cases.index(old)]
    else:
        table = tables[cases.index(old)]
        for gone in set(table) - set(fields):
            del table[gone]
        table.update(fields)
    text = tomlkit.dumps(document).lstrip("\n")
    _parse(text, path)  # never save what we could not load
    save_text(path, text)


def case_from(history: History) -> Case:
    """A chat's first request, with the tools that were asked for in answer to it."""
    if not history.messages:
        raise UsageError(tr("This chat has no message yet. Send one, then save it as a check."))
    first, *later = history.messages.values()
    end = later[0].seq if later else history.length + 1
    names = (call.name for step in history.steps if step.seq < end for call in step.calls)
    agent = history.options.agent
    return Case(
        first.text,
        calls=tuple(dict.fromkeys(names)),
        agent=agent.name if agent else "",
        instructions=history.options.instructions,
    )


def _parse(text: str, path: Path) -> list[Case]:
    try:
        document = _lowercase_keys(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise _invalid_file(path, str(error)) from error
    tables = document.pop("case", [])
    tables = [tables] if isinstance(tables, dict) else tables
    if document or not isinstance(tables, list):
        stray = next(iter(document), "case")
        raise _invalid_file(path, tr("“{key}” stands outside any [[case]]", key=stray))
    if len(tables) > MAX_CASES or len(text) > MAX_MEGABYTES * 2**20:
        raise _too_large(path)
    return [_case(table, number, path) for number, table in enumerate(tables, 1)]


def _case(table: Any, number: int, path: Path) -> Case:
    try:
        fields = _lowercase_keys(msgspec.convert(table, dict[str, Any]))
        case = msgspec.convert({key: _normalise(key, value) for key, value in fields.items()}, Case)
        texts = (case.ask, *(case.calls or ()), *case.answer_contains, *case.answer_contains_any)
        if not all(text.strip() for text in texts):
            raise ValueError(tr("it holds an empty text"))
    except (msgspec.ValidationError, ValueError) as error:
        raise UsageError(
            tr(
                "Case {number} in {path} has a mistake: {cause}. A case needs ask, and may have "
                "name, calls, answer_contains, answer_contains_any, agent and instructions.",
                number=number,
                path=path,
                cause=str(error).replace("$.", ""),
            )
        ) from error
    return case


def _lowercase_keys(table: dict[str, Any]) -> dict[str, Any]:
    lowered = {key.lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise ValueError(tr("a key is written twice, in different letter case"))
    return lowered


def _normalise(key: str, value: Any) -> Any:
    """Accept a single item as a list, a whole number as text, and spaces around a tool name."""
    if key not in _LISTS:
        return value
    items = [str(x) if type(x) is int else x for x in (value if type(value) is list else [value])]
    return [x.strip() if key == "calls" and isinstance(x, str) else x for x in items]


def _invalid_file(path: Path, cause: str) -> UsageError:
    return UsageError(
        tr("{path} has a mistake: {cause}. Correct it and try again.", path=path, cause=cause)
    )


def _too_large(path: Path) -> UsageError:
    return UsageError(
        tr(
            "A checks file can hold {cases:,} cases and {size} MB. Split {path} into several.",
            cases=MAX_CASES,
            size=MAX_MEGABYTES,
            path=path,
        )
    )
