"""Keep what a built-in model has read of its fixed prompts on disk, so that a start costs no wait.

Only text that is the same in every chat is saved: our instructions, the tools and the examples.
"""

import hashlib
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...config.home import models_folder

MAX_FILES = 3  # for each slot of each model: one for each recent set of tools

# Asks the server to "save" a slot to a file, or to "restore" it. False if it could not.
SlotAction = Callable[[str, int, str], Awaitable[bool]]


def cache_folder() -> Path:
    return models_folder() / "prompt-cache"


class PromptCache:
    """Of one running server. A file that is missing, damaged or unwritable only costs time."""

    def __init__(self, model_file: Path) -> None:
        status = model_file.stat()
        self._identity = f"{model_file} {status.st_size} {status.st_mtime_ns} {_runtime()}"
        self._stem = _digest(str(model_file).encode(errors="replace"))
        self._loaded: dict[int, str] = {}  # by slot: the file whose text the slot begins with

    async def load(
        self, slot: int, prefix: bytes, act: SlotAction, read: Callable[[], Awaitable[object]]
    ) -> None:
        """Have `slot` begin with `prefix`: from its file, or by `read`, after which it is saved."""
        key = _digest(self._identity.encode(errors="replace") + prefix)
        path = cache_folder() / f"{self._stem}-{slot}-{key}.bin"
        if self._loaded.get(slot) == path.name:
            return
        is_empty = self._loaded.pop(slot, None) is None
        if path.exists() and await act("restore", slot, path.name):
            with suppress(OSError):
                path.touch()  # the least recently used go first
        else:
            if is_empty and (similar := self._files(slot)):  # most of it will be the same
                await act("restore", slot, similar[0].name)
            await read()
            await self._save(slot, path, act)
        self._loaded[slot] = path.name

    def forget(self, slot: int) -> None:
        """Another prompt is about to fill the slot, so the next `load` must restore its file."""
        self._loaded.pop(slot, None)

    async def _save(self, slot: int, path: Path, act: SlotAction) -> None:
        partial = path.with_suffix(f".{os.getpid()}.part")
        with suppress(OSError):
            try:
                if await act("save", slot, partial.name):
                    partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
            for old in self._files(slot)[MAX_FILES:]:
                old.unlink()

    def _files(self, slot: int) -> list[Path]:
        """The latest used first."""
        with suppress(OSError):
            files = cache_folder().glob(f"{self._stem}-{slot}-*.bin")
            return sorted(files, key=lambda each: -each.stat().st_mtime)
        return []


@cache
def _runtime() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("xllamacpp")
    except PackageNotFoundError:  # a bundle may hold no metadata; llama.cpp checks the format too
        return ""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
