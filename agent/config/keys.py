"""Store secrets in the OS keyring. Without a keyring, they stay in memory for this run."""

import asyncio
import threading
from collections.abc import Callable
from typing import Any

from ..base.threads import in_thread
from .masking import is_placeholder, mask

SERVICE = "Stepglass"


class Keys:
    """A secret's name holds the address it is for, so it can never be sent to another.

    The names are `model:URL`, `smtp:HOST:USER`, `search:URL` and `mcp:SERVER:...`.
    """

    def __init__(self) -> None:
        self._cache: dict[str, str] = {}  # read once a run: macOS may prompt at each read
        self._read_lock = asyncio.Lock()
        self._keyring_lock = threading.Lock()

    async def get(self, name: str) -> str:
        """Return the secret, or "" if none is saved."""
        if name not in self._cache:
            async with self._read_lock:
                if name not in self._cache:
                    _, secret = await self._call_keyring(
                        lambda backend: backend.get_password(SERVICE, name)
                    )
                    self._cache.setdefault(name, secret or "")
        return self._cache[name]

    async def save(self, name: str, secret: str) -> bool:
        """Save a secret, or remove it if it is "". Return False if no keyring stored it."""
        self.hold(name, secret)
        if not secret:
            await self._call_keyring(lambda backend: backend.delete_password(SERVICE, name))
            return True
        saved, _ = await self._call_keyring(
            lambda backend: backend.set_password(SERVICE, name, secret)
        )
        return saved

    def hold(self, name: str, secret: str) -> None:
        """Use a secret for this run only."""
        self._cache[name] = secret

    def forget(self, name: str) -> None:
        self._cache.pop(name, None)

    async def has_keyring(self) -> bool:
        works, _ = await self._call_keyring(lambda backend: backend.get_password(SERVICE, "probe"))
        return works

    def secrets(self) -> list[str]:
        """Return every secret that this run has read or saved."""
        return [secret for secret in self._cache.values() if secret]

    def mask(self, text: str) -> str:
        """Hide any secret that `text` echoes. A placeholder such as "ollama" is no secret."""
        return mask(text, (key for key in self._cache.values() if not is_placeholder(key)))

    async def _call_keyring(
        self, operation: Callable[[Any], str | None]
    ) -> tuple[bool, str | None]:
        def call() -> tuple[bool, str | None]:
            import keyring

            with self._keyring_lock:
                try:
                    return True, operation(keyring)
                except Exception:  # each backend has its own errors, D-Bus's among them
                    return False, None

        return await in_thread(call)  # a locked keyring blocks on its prompt
