"""Store secrets in the OS keyring. Without a keyring, they stay in memory for this run."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from typing import Any

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.threads import in_thread
from .masking import is_placeholder, mask
from .settings import Email

SERVICE = "Stepglass"
MAX_WAIT_SECONDS = 30  # time for the user to unlock the keyring
MAX_BLOCKING_SECONDS = 3

Operation = Callable[[Any], str | None]  # it is given the keyring module


class Keys:
    """A secret's name holds the address it is for, so it can never be sent to another.

    The names are `model:URL`, `smtp:HOST:USER`, `search:URL` and `mcp:SERVER:...`.
    """

    def __init__(self) -> None:
        self._cache: dict[str, str] = {}  # read once a run: macOS may prompt at each read
        self._unreadable: set[str] = set()  # `load` does not prompt for these again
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

    async def load(self, names: Iterable[str]) -> None:
        """Read these secrets, so that `mask` knows them. Raises if the keyring stays silent."""
        if unread := self._unread(names):
            try:
                await asyncio.wait_for(in_thread(self._read_all, unread), MAX_WAIT_SECONDS)
            except TimeoutError:
                raise _no_answer() from None

    def load_blocking(self, names: Iterable[str]) -> None:
        """Like `load`, for a caller that cannot await. It gives up sooner."""
        if unread := self._unread(names):
            reader = threading.Thread(target=self._read_all, args=(unread,), daemon=True)
            reader.start()
            reader.join(MAX_BLOCKING_SECONDS)
            if reader.is_alive():
                raise _no_answer()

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
        self._unreadable.discard(name)

    async def has_keyring(self) -> bool:
        works, _ = await self._call_keyring(lambda backend: backend.get_password(SERVICE, "probe"))
        return works

    def secrets(self) -> list[str]:
        """Return every secret that this run has read or saved."""
        return [secret for secret in self._cache.copy().values() if secret]  # a thread may add one

    def mask(self, text: str) -> str:
        """Hide any secret that `text` echoes. A placeholder such as "ollama" is no secret."""
        return mask(text, (key for key in self.secrets() if not is_placeholder(key)))

    def _unread(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in self._cache and name not in self._unreadable]

    def _read_all(self, names: list[str]) -> None:
        def read(backend: Any) -> None:
            for name in self._unread(names):
                self._cache.setdefault(name, backend.get_password(SERVICE, name) or "")

        works, _ = self._use_keyring(read)
        if not works:
            self._unreadable.update(names)

    async def _call_keyring(self, operation: Operation) -> tuple[bool, str | None]:
        return await in_thread(self._use_keyring, operation)  # a locked keyring blocks on a prompt

    def _use_keyring(self, operation: Operation) -> tuple[bool, str | None]:
        import keyring

        with self._keyring_lock:
            try:
                return True, operation(keyring)
            except Exception:  # each backend has its own errors, D-Bus's among them
                return False, None


def password_name(account: Email) -> str:
    """The name of the account's password in `Keys`."""
    return (
        f"smtp:{account.host.strip().lower()}:{account.username.strip() or account.sender.strip()}"
    )


def _no_answer() -> StepglassError:
    return StepglassError(
        tr(
            "The keyring does not answer, so Stepglass cannot check this text for your saved keys. "
            "Unlock the keyring or close its prompt, and try again."
        )
    )
