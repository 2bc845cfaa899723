"""The own tools and MCP servers that came from a backup, and that the user has not switched on.

Loading a tool's file or starting a server runs its code, so neither happens while it is listed.
"""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from ..base.atomic import save_text
from ..base.errors import NotFound
from ..base.language import tr
from ..config.home import Home

EVERYTHING = "*"  # what a damaged list is read as


def tool_file_name(path: Path) -> str:
    return f"tools/{path.name}"


def server_name(name: str) -> str:
    return f"mcp:{name}"


class SwitchedOff:
    def __init__(self, home: Home) -> None:
        self._path = home.root / "switched-off.json"

    def names(self) -> list[str]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=list[str])
        except FileNotFoundError:
            return []
        except (OSError, ValueError, msgspec.MsgspecError):
            return [EVERYTHING]

    def __contains__(self, name: str) -> bool:
        # A disk that ignores letter case may spell a file's name in another way.
        return any(each.casefold() in (name.casefold(), EVERYTHING) for each in self.names())

    def add(self, names: Iterable[str]) -> None:
        self._save([*self.names(), *names])

    def discard(self, names: Iterable[str]) -> None:
        unwanted = set(names)
        self._save([name for name in self.names() if name not in unwanted])

    def switch_on(self, names: list[str]) -> None:
        if unknown := [name for name in names if name not in self.names()]:
            raise NotFound(
                tr(
                    "{name} is not switched off. To see what is, run: stepglass enable",
                    name=unknown[0],
                )
            )
        self.discard(names)

    def notices(self) -> list[str]:
        if not (names := self.names()):
            return []
        return [
            tr(
                "These came from a backup and are switched off: {names}. Switch them on under "
                "Settings, Backup, or run: stepglass enable",
                names=", ".join(names),
            )
        ]

    def _save(self, names: list[str]) -> None:
        if names != self.names():
            save_text(self._path, msgspec.json.encode(list(dict.fromkeys(names))).decode())
