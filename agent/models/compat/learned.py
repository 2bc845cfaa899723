"""What endpoints have taught us about their models, kept across restarts."""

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
    context_setting: int | None = None  # the limit lapses when the person sets another size


def model_id(profile: Profile) -> str:
    """Names a model at an endpoint. A built-in model's port changes, so its address will not do."""
    return profile.builtin or f"{public_url(profile.url)} {profile.model}"


class LearnedStore:
    """A cache: if its file is lost, broken or read-only, each lesson costs one more refusal."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._known = self._load()
        self._saving = threading.Lock()

    def get(self, profile: Profile) -> Learned:
        return self._known.get(model_id(profile)) or Learned()

    async def keep(self, profile: Profile, lesson: Learned) -> None:
        if lesson != self.get(profile):
            self._known[model_id(profile)] = lesson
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
            if lesson := self._known.get(name):
                stored[name] = lesson
            elif not stored.pop(name, None):
                return
            write_atomically(self._path, msgspec.json.format(msgspec.json.encode(stored)))
