"""A home's settings, read again whenever their files change."""

from collections.abc import Mapping
from pathlib import Path

from ..base.errors import StepglassError
from ..base.processes import end_kept_processes
from ..config.home import Home
from ..config.keys import Keys, password_name
from ..config.settings import Settings
from ..config.settings_file import change_settings, load_settings, read_variables


class LiveSettings:
    """If a file is broken, `current` keeps the last good settings and `error` gives the cause."""

    def __init__(self, home: Home, keys: Keys, variables: dict[str, str] | None = None) -> None:
        self._home, self._keys, self._given_variables = home, keys, variables
        self.error = ""
        self.variables: dict[str, str] = {}  # the LLM_* variables, as last read
        self._settings = Settings()
        self._file_versions: object = None

    @property
    def current(self) -> Settings:
        versions = [_version(path) for path in (self._home.settings, self._home.root / ".env")]
        if versions != self._file_versions:
            self._file_versions, self.error = versions, ""
            try:
                self.variables = self._given_variables or read_variables(self._home)
                self._keys.hold("LLM_API_KEY", self.variables.get("LLM_API_KEY", ""))  # to mask it
                granted = set(self._settings.files.folders)
                self._settings = load_settings(self._home, self.variables)
                if granted - set(self._settings.files.folders):
                    end_kept_processes()  # one may hold tables from a folder that was withdrawn
            except StepglassError as error:
                self.error = str(error)
        return self._settings

    def require(self) -> Settings:
        """Like `current`, but a broken file raises an error."""
        settings = self.current
        if self.error:
            raise StepglassError(self.error)
        return settings

    def secret_names(self) -> list[str]:
        """The keyring's names for every key and password that these settings can use."""
        settings = self.current
        names = [f"model:{profile.url}" for profile in settings.profiles.values() if profile.url]
        if settings.email.host.strip():
            names.append(password_name(settings.email))
        return [*names, f"search:{settings.web.search_url}"]

    def change(self, changes: Mapping[tuple[str, ...], object]) -> None:
        """Set each key, such as `("email", "host")`, or remove it where the value is None."""
        change_settings(self._home, changes)
        self._file_versions = None


def _version(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
