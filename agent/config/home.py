"""Where a user's data lives."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

import platformdirs


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def find(cls, path: str | os.PathLike[str] | None = None) -> "Home":
        chosen = path or os.environ.get("STEPGLASS_HOME")
        root = chosen or platformdirs.user_data_dir("Stepglass", appauthor=False)
        return cls(Path(root).expanduser().resolve())

    @property
    def database(self) -> Path:
        return self.root / "stepglass.db"

    @property
    def index(self) -> Path:
        return self.root / "search.db"

    @property
    def file_index(self) -> Path:
        return self.root / "folders.db"

    @property
    def settings(self) -> Path:
        return self.root / "settings.toml"

    @property
    def mcp(self) -> Path:
        return self.root / "mcp.json"

    @property
    def error_log(self) -> Path:
        return self.root / "errors.log"

    @property
    def notes(self) -> Path:
        return self.root / "notes"

    @property
    def outbox(self) -> Path:
        return self.root / "outbox"

    @property
    def tools(self) -> Path:
        return self.root / "tools"


def moved_into(folder: Path, stored: str) -> Path:
    """Where a file of this folder is now. `stored` may come from another home, or another OS."""
    return folder / (PurePosixPath if stored.startswith("/") else PureWindowsPath)(stored).name


def models_folder() -> Path:
    """Return the folder of built-in models. It is outside the home, so that homes can share it."""
    chosen = os.environ.get("STEPGLASS_MODELS")
    default = platformdirs.user_cache_path("Stepglass", appauthor=False) / "models"
    return Path(chosen).expanduser() if chosen else default
