"""The agents in a home's agents/ folder, and the examples that come with Stepglass."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from .. import resources
from ..base.atomic import cannot_write, save_text
from ..base.errors import StepglassError, UsageError
from ..base.language import current_language, tr
from .agent import Agent
from .home import Home
from .settings_file import read_text

MAX_FILE_KILOBYTES = 500
MAX_NAME_CHARS = 60
KEYS = tuple(key for key in Agent.__struct_fields__ if key != "name")
# What some system does not allow in a file's name, or takes for a device.
_UNUSABLE_NAME = re.compile(
    r'(?i)[<>:"/\\|?*\x00-\x1f\ud800-\udfff]|^[. ]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)'
)


class AgentFiles:
    """A file takes the place of the example of its name."""

    def __init__(self, home: Home) -> None:
        self.folder = home.root / "agents"

    def names(self) -> list[str]:
        """The user's own agents, then the examples in the user's language."""
        return list(dict.fromkeys([*self._files(), *_examples()[current_language()]]))

    def path(self, name: str) -> Path | None:
        """The agent's file. An example has none until it is saved."""
        return self._files().get(name)

    def find(self, name: str) -> Agent | None:
        if path := self.path(name):
            return replace(_read(path), name=name)
        return self.example(name)

    def load(self, name: str) -> Agent:
        if agent := self.find(name):
            return agent
        raise UsageError(
            tr(
                "There is no agent “{name}” in {folder}. Choose from: {names}.",
                name=name,
                folder=self.folder,
                names=", ".join(self.names()),
            )
        )

    def example(self, name: str) -> Agent | None:
        found = (agents[name] for agents in _examples().values() if name in agents)
        return next((replace(agent, name=name) for agent in found), None)

    def require_free(self, name: str) -> None:
        """Refuse a name that would overwrite an agent, even on a disk that ignores letter case."""
        if name.casefold() in map(str.casefold, self.names()):
            raise UsageError(
                tr("There is an agent “{name}” already. Choose another name.", name=name)
            )

    def save(self, agent: Agent) -> None:
        """Write the values that have changed, and keep the file's comments and layout."""
        import tomlkit

        path = self.path(agent.name) or self._new_path(agent.name)
        text = read_text(path)
        before, values = _parse(text, path).values(), agent.values()
        document = tomlkit.parse(text)
        for key in KEYS:
            if key not in values:
                document.pop(key, None)
            elif (value := values[key]) != before.get(key):
                has_lines = isinstance(value, str) and "\n" in value and "\r" not in value
                if has_lines and not value.startswith("\n"):  # TOML drops a leading line break
                    value = tomlkit.string(value, multiline=True)
                document[key] = value
        text = tomlkit.dumps(document)
        if len(text.encode(errors="replace")) > MAX_FILE_KILOBYTES * 1000:
            raise _too_large(path)
        _parse(text, path)  # never save what we could not load
        save_text(path, text)

    def delete(self, name: str) -> None:
        if path := self.path(name):
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise StepglassError(cannot_write(path, error)) from error

    def _files(self) -> dict[str, Path]:
        paths = sorted(self.folder.glob("*.toml"), key=lambda path: path.stem.casefold())
        return {path.stem: path for path in paths if path.is_file() and path.name[0] != "."}

    def _new_path(self, name: str) -> Path:
        if not 0 < len(name) <= MAX_NAME_CHARS or _UNUSABLE_NAME.search(name):
            raise UsageError(
                tr(
                    "An agent's name is also its file's name. Use up to {most} letters, digits, "
                    "spaces and hyphens.",
                    most=MAX_NAME_CHARS,
                )
            )
        return self.folder / f"{name}.toml"


@cache
def _examples() -> dict[str, dict[str, Agent]]:
    """By language, then by name."""
    tables = tomllib.loads(resources.read("presets/agents.toml"))
    return msgspec.convert(tables, dict[str, dict[str, Agent]])


def _read(path: Path) -> Agent:
    if path.stat().st_size > MAX_FILE_KILOBYTES * 1000:
        raise _too_large(path)
    return _parse(read_text(path), path)


def _parse(text: str, path: Path) -> Agent:
    try:
        table = tomllib.loads(text)
        _check_keys(table)
        return msgspec.convert(table, Agent)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        cause = str(error).replace("$.", "").replace(" | null", "").rstrip(".")
        raise UsageError(
            tr("{path} has a mistake: {cause}. Correct it and try again.", path=path, cause=cause)
        ) from error


def _check_keys(table: dict[str, Any]) -> None:
    if unknown := [key for key in table if key not in KEYS]:
        raise ValueError(
            tr(
                "an agent has no key “{key}”; its keys are {keys}",
                key=unknown[0],
                keys=", ".join(KEYS),
            )
        )
    described = table.get("descriptions")
    for key, value in described.items() if isinstance(described, dict) else ():
        if key in KEYS and not isinstance(value, str):  # TOML puts every later line in the table
            raise ValueError(tr("“{key}” must stand above the line [descriptions]", key=key))


def _too_large(path: Path) -> UsageError:
    return UsageError(
        tr(
            "An agent's file can hold {size} kB. Shorten {path}.",
            size=MAX_FILE_KILOBYTES,
            path=path,
        )
    )
