"""Remember each model's dialect and context limit across restarts."""

import threading
from contextlib import suppress
from pathlib import Path

import msgspec

from ...base.atomic import write_atomically
from ...base.records import Record
from ...base.threads import in_thread
from ...config.settings import Profile
from .dialect import Dialect
from .explain import public_url


class Learned(Record, frozen=True):
    dialect: Dialect = Dialect()
    context_limit: int | None = None
    context_setting: int | None = None  # the limit applies only while the profile has this size
    accepted: frozenset[str] = frozenset()  # the parts of requests that the model has accepted
    suspected: dict[str, str] = msgspec.field(default_factory=dict)  # rules that helped once


def model_id(profile: Profile) -> str:
    """Identify a model at an endpoint. A built-in model goes by name, because its port changes."""
    return profile.builtin or f"{public_url(profile.url)} {profile.model}"


class LearnedStore:
    """A cache. If its file is lost, broken or read-only, each change is simply learned again."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._known = self._load()
        self._saving = threading.Lock()

    def get(self, profile: Profile) -> Learned:
        return self._known.get(model_id(profile)) or Learned()

    async def put(self, profile: Profile, learned: Learned) -> None:
        if learned != self.get(profile):
            self._known[model_id(profile)] = learned
            if not profile.builtin:
                await in_thread(self._save, model_id(profile))

    def forget(self, profile: Profile) -> None:
        self._known.pop(model_id(profile), None)
        self._save(model_id(profile))

    def _load(self) -> dict[str, Learned]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, Learned])
        except (OSError, ValueError, msgspec.DecodeError):
            return {}

    def _save(self, name: str) -> None:
        with self._saving, suppress(OSError):
            stored = self._load()  # another process may have learned something meanwhile
            if learned := self._known.get(name):
                stored[name] = learned
            elif not stored.pop(name, None):
                return
            write_atomically(self._path, msgspec.json.format(msgspec.json.encode(stored)))
