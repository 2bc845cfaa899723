"""A child process that serves or converts a model, so that neither can stall or crash ours.

It gets one job over its standard input, where no other user can read the key, and reports in
lines of JSON. It exits when that input closes, so it cannot outlive us, however we end.
"""

import contextlib
import os
import subprocess
import threading
from collections import deque
from io import BufferedReader
from typing import cast

import msgspec
from msgspec import Struct

from ...base.child_python import start_python
from ...base.threads import in_thread


class Serve(Struct, frozen=True, tag=True):
    path: str
    key: str
    context_tokens: int
    embedding: bool
    slots: int = 1  # conversations that stay cached side by side
    cache_folder: str = ""  # where slots may be saved
    chat_template: str = ""  # in place of the file's own


class Convert(Struct, frozen=True, tag=True):
    source: str
    target: str


class Report(Struct, frozen=True, omit_defaults=True):
    address: str = ""  # where it serves
    done: int = 0  # how far it has converted
    total: int = 0


class Child:
    def __init__(self, job: Serve | Convert) -> None:
        code = f"from {__package__}.server import main; main()"
        # Long busy-waiting is very slow on a busy computer.
        environment = {"GOMP_SPINCOUNT": os.environ.get("GOMP_SPINCOUNT", "3000")}
        self._process = start_python(code, "--model-server", environment, subprocess.PIPE)
        assert self._process.stdin
        self._input = self._process.stdin
        self._output = cast(BufferedReader, self._process.stdout)
        self._log: deque[bytes] = deque(maxlen=12)
        self._logger = threading.Thread(target=self._keep_log, daemon=True)
        self._logger.start()
        with contextlib.suppress(OSError):  # it died at once, and `wait` will say why
            self._input.write(msgspec.json.encode(job) + b"\n")
            self._input.flush()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    async def report(self) -> Report | None:
        """Return its next report, or None once it has ended."""
        line = await in_thread(self._output.readline)
        return msgspec.json.decode(line, type=Report) if line else None

    async def wait(self) -> tuple[int, str]:
        """Wait for it to exit. Return its exit status and the end of its log."""
        status = await in_thread(self._process.wait)
        await in_thread(self._logger.join)
        return status, b"".join(self._log).decode(errors="replace").strip()

    async def stop(self) -> None:
        self._process.kill()  # it holds nothing worth saving
        with contextlib.suppress(OSError):
            self._input.close()
        await in_thread(self._process.wait)
        await in_thread(self._output.close)  # it waits for a pending read

    def _keep_log(self) -> None:
        assert self._process.stderr
        with self._process.stderr as log:
            for line in log:
                self._log.append(line[:300])
                if b"load_model: failed to load model" in line:  # On Windows it would now hang.
                    self._process.kill()
