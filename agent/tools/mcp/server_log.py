"""The last lines of a server's standard error. They may hold secrets, so they stay in memory."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import TextIO

from ...config.masking import mask

KEPT_BYTES = 16_000
SHOWN_LINES = 40


class ServerLog:
    def __init__(self, secrets: Sequence[str] = ()) -> None:
        self.secrets = secrets
        self._end = b""

    def pipe(self, on_close: Callable[[], object]) -> TextIO:
        """A stream for the child. `on_close` is called, in a thread, once no one holds it open."""
        reading, writing = os.pipe()

        def drain() -> None:
            with os.fdopen(reading, "rb", buffering=0) as stream:
                while data := stream.read(65_536):
                    self.add(data)
            on_close()

        threading.Thread(target=drain, daemon=True).start()
        return os.fdopen(writing, "w")

    def add(self, data: bytes) -> None:
        self._end = (self._end + data)[-KEPT_BYTES:]

    def tail(self) -> str:
        end = self._end
        text = mask(end.decode(errors="replace"), self.secrets)
        if len(end) == KEPT_BYTES:  # the cut may have left half a secret at the start
            text = text[max(map(len, self.secrets), default=0) :]
        return "\n".join(text.splitlines()[-SHOWN_LINES:])
