"""Keep what a built-in model has read of its fixed prompts on disk, so that a start costs no wait.

Only text that is the same in every chat is saved: our instructions, the tools and the examples.
"""

import hashlib
import os
import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...base.threads import in_thread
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
        name = f"{self._stem}-{slot}-{key}"
        if self._loaded.get(slot) == name:
            return
        is_empty, files = self._loaded.pop(slot, None) is None, self._files(slot)
        exact = next((file for file in files if file.name.startswith(name)), None)
        if not (exact and await _restore(slot, exact, act)):
            if is_empty and files and not exact:  # most of the latest one will be the same
                await _restore(slot, files[0], act)
            await read()
            await self._save(slot, cache_folder() / name, act)
        self._loaded[slot] = name

    def forget(self, slot: int) -> None:
        """Another prompt is about to fill the slot, so the next `load` must restore its file."""
        self._loaded.pop(slot, None)

    async def _save(self, slot: int, path: Path, act: SlotAction) -> None:
        partial = path.with_suffix(f".{os.getpid()}.part")
        with suppress(OSError):
            try:
                if await act("save", slot, partial.name):
                    partial.replace(f"{path}-{await in_thread(_checksum, partial)}.bin")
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


async def _restore(slot: int, file: Path, act: SlotAction) -> bool:
    """A file's name ends with its checksum, since llama.cpp may crash on a damaged file."""
    with suppress(OSError):
        if file.stem.endswith(await in_thread(_checksum, file)):
            with suppress(OSError):
                file.touch()  # the least recently used go first
            return await act("restore", slot, file.name)
        file.unlink()
    return False


def _checksum(path: Path) -> str:
    value = 0
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            value = zlib.crc32(chunk, value)
    return f"{value:08x}"


@cache
def _runtime() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("xllamacpp")
    except PackageNotFoundError:  # a bundle may hold no metadata; llama.cpp checks the format too
        return ""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
