"""What the window remembers from one launch to the next."""

from contextlib import suppress
from pathlib import Path

import msgspec

from ...base.atomic import write_atomically


class WindowState(msgspec.Struct):
    geometry: bytes = b""
    sidebar_width: int = 220
    inspector_width: int = 0  # 0 until the user has chosen one
    sidebar_shown: bool = True
    inspector_shown: bool = True
    chat: str = ""
    drafts: dict[str, str] = {}


def load_state(path: Path) -> WindowState:
    try:
        return msgspec.json.decode(path.read_bytes(), type=WindowState)
    except (OSError, ValueError):
        return WindowState()


def save_state(path: Path, state: WindowState) -> None:
    with suppress(OSError):  # losing the layout is not worth an error message
        write_atomically(path, msgspec.json.encode(state))
