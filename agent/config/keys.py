"""Secrets. They go to the OS keyring or, where there is none, stay in memory for this run."""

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
        self._known: dict[str, str] = {}  # read once a run: macOS may prompt at each read
        self._asking = asyncio.Lock()
        self._one_thread = threading.Lock()

    async def get(self, name: str) -> str:
        """The secret, or "" if none is saved."""
        if name not in self._known:
            async with self._asking:
                if name not in self._known:
                    _, secret = await self._ask(lambda ring: ring.get_password(SERVICE, name))
                    self._known.setdefault(name, secret or "")
        return self._known[name]

    async def save(self, name: str, secret: str) -> bool:
        """Save a secret, or remove it if it is "". False if no keyring took it."""
        self.hold(name, secret)
        if not secret:
            await self._ask(lambda ring: ring.delete_password(SERVICE, name))
            return True
        saved, _ = await self._ask(lambda ring: ring.set_password(SERVICE, name, secret))
        return saved

    def hold(self, name: str, secret: str) -> None:
        """Use a secret for this run only."""
        self._known[name] = secret

    def forget(self, name: str) -> None:
        self._known.pop(name, None)

    async def has_keyring(self) -> bool:
        works, _ = await self._ask(lambda ring: ring.get_password(SERVICE, "probe"))
        return works

    def secrets(self) -> list[str]:
        """Every secret that this run has seen, to mask where one is echoed."""
        return [secret for secret in self._known.values() if secret]

    def mask(self, text: str) -> str:
        """Hide any secret that `text` echoes. A placeholder such as "ollama" is no secret."""
        return mask(text, (key for key in self._known.values() if not is_placeholder(key)))

    async def _ask(self, question: Callable[[Any], str | None]) -> tuple[bool, str | None]:
        def ask() -> tuple[bool, str | None]:
            import keyring

            with self._one_thread:
                try:
                    return True, question(keyring)
                except Exception:  # each backend has its own errors, D-Bus's among them
                    return False, None

        return await in_thread(ask)  # a locked keyring blocks on its prompt
