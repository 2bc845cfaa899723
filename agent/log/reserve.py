"""A file that holds a little disk space, because deleting a chat safely needs some."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

MAX_RESERVE_BYTES = 2**20


class Reserve:
    def __init__(self, database: Path) -> None:
        self._path = Path(f"{database}.reserve")
        self._released = 0

    def release(self) -> None:
        with suppress(OSError):
            self._released = max(self._released, self._path.stat().st_size)
            self._path.unlink()

    def fill(self) -> None:
        """Take back what was released. Beyond that, take at most a quarter of the free space."""
        with suppress(OSError):
            size = self._path.stat().st_size if self._path.exists() else 0
            if size < MAX_RESERVE_BYTES:
                share = (shutil.disk_usage(self._path.parent).free + size) // 4
                missing = min(max(share, self._released), MAX_RESERVE_BYTES) - size
                if missing > 0:
                    with self._path.open("ab") as file:
                        file.write(os.urandom(missing))  # some disks store zeros in no space
        self._released = 0
