"""Rewrite the files that people edit, so that a backup holds none of their secrets."""

import io
import json
import re
import tomllib
from typing import Any

import msgspec
import tomlkit
from dotenv import dotenv_values

from ..base.errors import StepglassError
from ..base.language import tr
from ..config.home import Home
from ..config.lenient_files import normalise_env, normalise_toml
from ..config.masking import is_placeholder, mask
from ..config.settings import Table
from ..config.settings_file import read_text
from ..tools.mcp.config import ConfigFile, read_entry
from ..tools.mcp.secrets import PLACEHOLDER, hide, likely_secrets

_SECRET_NAME = re.compile(r"key|token|secret|pass|pwd|auth|credential|cookie", re.IGNORECASE)
_ADDRESS = re.compile(r"(?P<scheme>\w+://)?(?:(?P<login>.*)@)?(?P<place>[^?#]*)(?P<query>.*)", re.S)
_HARMLESS_QUERY = re.compile(r"[?&](api-version=[\w.-]*)")
# A secret inside a command line, or a long random word as an argument or in a URL's path.
_INLINE_SECRET = re.compile(
    r"""(?:key|token|secret|passw(?:or)?d|bearer)[=: ]\s*["']?(?!\$\{)([^\s"'&]+)
    | ://([^/@\s$]+)@
    | (?:^|(?<=\s)|://\S*?/)((?=[\w-]*\d)[\w-]{20,})(?![\w.@-])""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)


class Redactor:
    """`files` holds the rewritten texts, and `secrets` the values to hide in other files too."""

    def __init__(self, home: Home, known: list[str]) -> None:
        self.secrets, self.notices = set(known), list[str]()
        self.files: dict[str, str] = {}
        self._home = home
        rewriters = {".env": self._env, "mcp.json": self._mcp, "settings.toml": self._settings}
        for name, rewrite in rewriters.items():
            try:
                if text := read_text(home.root / name):
                    self.files[name] = rewrite(text)
            except (StepglassError, ValueError, RecursionError):
                self._unreadable(name)

    def masked(self, data: bytes) -> bytes:
        secrets = (secret for secret in self.secrets if not is_placeholder(secret))
        return mask(data.decode(errors="surrogateescape"), secrets).encode(errors="surrogateescape")

    def masked_json(self, value: Any) -> Any:
        """Only texts change, so a password of digits cannot break a number."""
        if isinstance(value, dict):
            return {key: self.masked_json(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.masked_json(each) for each in value]
        return self.masked(value.encode()).decode() if isinstance(value, str) else value

    def _unreadable(self, name: str) -> None:
        self.notices.append(
            tr("{name} has a mistake and may hold a secret, so it was left out.", name=name)
        )

    def _env(self, text: str) -> str:
        lines = []
        for name, value in dotenv_values(None, io.StringIO(normalise_env(text))).items():
            if value and name.upper() == "LLM_API_URL":
                lines.append(f"LLM_API_URL={self._address(value)}\n")
            elif value and name.upper() == "LLM_MODEL_NAME":
                lines.append(f"LLM_MODEL_NAME={value}\n")
            elif value and _SECRET_NAME.search(name):
                self.secrets.add(value)
        return "".join(lines)

    def _mcp(self, _: str) -> str:
        servers = {}
        for name, entry in ConfigFile(self._home.mcp).entries.items():
            try:
                config = read_entry(name, entry)
            except StepglassError:
                self._unreadable(f"mcp.json: {name}")
                continue
            self.secrets.update(each for each in likely_secrets(config) if "${" not in each)
            stored, _hidden = hide(name, config)
            stored = msgspec.structs.replace(
                stored,
                url=_without_inline_secrets(stored.url),
                args=tuple(map(_without_inline_secrets, stored.args)),
            )
            servers[name] = msgspec.to_builtins(stored)
        return json.dumps({"mcpServers": servers}, indent=2, ensure_ascii=False) + "\n"

    def _settings(self, text: str) -> str:
        """Comments and unknown keys are dropped, since any of them could hold a key."""
        tables = tomllib.loads(normalise_toml(text))
        known = {name for kind in Table.__subclasses__() for name in kind.__struct_fields__}
        cleaned = self._table(tables, known | {"profile"})
        return text if cleaned == tables and "#" not in text else tomlkit.dumps(cleaned)

    def _table(
        self, table: dict[str, Any], known: set[str], holds_names: bool = False
    ) -> dict[str, Any]:
        cleaned: dict[str, Any] = {}
        for written, value in table.items():
            key = written.lower()
            if isinstance(value, dict) and (holds_names or key in known):
                cleaned[written] = self._table(value, known, key == "profiles" and not holds_names)
            elif key in known:
                is_address = isinstance(value, str) and key.endswith(("url", "proxy"))
                cleaned[written] = self._address(value) if is_address else value
            elif isinstance(value, str) and _SECRET_NAME.search(key):
                self.secrets.add(value)
        return cleaned

    def _address(self, address: str) -> str:
        """The address without its login and its query, where gateways take a key."""
        parts = _ADDRESS.fullmatch(address)
        assert parts  # every part is optional
        self.secrets.add((parts["login"] or "").partition(":")[2])
        for name, value in re.findall(r"([^?&=]+)=([^&#]+)", parts["query"]):
            if _SECRET_NAME.search(name):
                self.secrets.add(value)
        query = "&".join(_HARMLESS_QUERY.findall(parts["query"]))
        return f"{parts['scheme'] or ''}{parts['place']}{query and f'?{query}'}"


def _without_inline_secrets(value: str) -> str:
    found = (secret for groups in _INLINE_SECRET.findall(value) for secret in groups)
    return mask(value, found, PLACEHOLDER)
