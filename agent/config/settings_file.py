"""Read settings.toml and .env, and change the former without disturbing what the person wrote."""

import io
import os
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ..base.atomic import save_text
from ..base.errors import StepglassError, UsageError
from ..base.language import tr
from ..base.text import decode
from .addresses import clean_key, clean_url, clean_value
from .home import Home
from .lenient_files import plain_env, plain_toml
from .settings import Profile, Settings

ENVIRONMENT = "environment"  # the profile that LLM_API_URL and LLM_MODEL_NAME make
VARIABLES = ("LLM_API_URL", "LLM_MODEL_NAME", "LLM_API_KEY")
_CHOICES = ("language", "theme", "protocol", "api", "security")


def read_text(path: Path) -> str:
    """A file that people edit, or "" if there is none."""
    try:
        return decode(path.read_bytes()).replace("\r\n", "\n").replace("\r", "\n")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise StepglassError(
            tr("Cannot read {path}: {cause}. Check its permissions.", path=path, cause=error)
        ) from error


def read_variables(home: Home) -> dict[str, str]:
    """The LLM_ variables. The environment wins over the home's .env."""
    found: dict[str, str | None] = {}
    if text := plain_env(read_text(home.root / ".env")):
        from dotenv import dotenv_values

        found = {
            key.upper(): value for key, value in dotenv_values(None, io.StringIO(text)).items()
        }
    values = {name: os.environ.get(name) or found.get(name) or "" for name in VARIABLES}
    return {name: clean_key(value) for name, value in values.items() if value.strip()}


def stated_language(home: Home) -> str:
    """The language that settings.toml asks for, even if the rest of it cannot be read."""
    with suppress(StepglassError):
        if found := re.search(r"(?im)^\s*language\W+(en|zh)", read_text(home.settings)):
            return found[1].lower()
    return ""


def load_settings(home: Home, variables: Mapping[str, str]) -> Settings:
    settings = _parse(plain_toml(read_text(home.settings)), home.settings)
    url, model = variables.get("LLM_API_URL"), variables.get("LLM_MODEL_NAME")
    if not (url or model):
        return settings
    base = settings.defaults if url else settings.profiles.get(settings.selected, settings.defaults)
    profile = msgspec.structs.replace(
        base,
        name=ENVIRONMENT,
        url=clean_url(url or base.url),
        model=model or base.model,
        builtin="" if url else base.builtin,
    )
    profiles = {**settings.profiles, ENVIRONMENT: profile}
    return msgspec.structs.replace(settings, selected=ENVIRONMENT, profiles=profiles)


def change_settings(home: Home, changes: Mapping[tuple[str, ...], object]) -> None:
    """Set each key, such as `("email", "host")`, or remove it where the value is None."""
    import tomlkit

    try:
        document = tomlkit.parse(plain_toml(read_text(home.settings)))
    except tomlkit.exceptions.TOMLKitError as error:
        raise _broken(home.settings, error) from error
    for (*tables, key), value in changes.items():
        table: Any = document
        for depth, name in enumerate(tables):
            written = name if tables[:depth] == ["profiles"] else _as_written(name, table)
            table = table.setdefault(written, tomlkit.table(is_super_table=name == "profiles"))
        key = key if tables == ["profiles"] else _as_written(key, table)
        if value is None:
            table.pop(key, None)
        else:
            table[key] = list(value) if isinstance(value, tuple) else value
    text = tomlkit.dumps(document)
    _parse(text, home.settings)  # never save what we could not load
    save_text(home.settings, text)


def _as_written(key: str, table: Mapping[str, object]) -> str:
    """A second table, [email] beside the person's [Email], would hide the first."""
    return next((written for written in table if written.lower() == key), key)


def _parse(text: str, path: Path) -> Settings:
    try:
        tables = _tidy(tomllib.loads(text))
        shared = msgspec.convert(tables.pop("model", {}), dict[str, Any])
        selected = shared.pop("profile", "")
        own = msgspec.convert(tables.pop("profiles", {}), dict[str, dict[str, Any]])
        defaults = _profile("model", shared)
        profiles = {
            name: _profile(f"profiles.{name}", {**shared, **table, "name": name})
            for name, table in own.items()
        }
        if defaults.builtin or (defaults.url and defaults.model):
            profiles = {"default": msgspec.structs.replace(defaults, name="default"), **profiles}
        settings = msgspec.convert(
            {**tables, "selected": selected or next(iter(profiles), "")}, Settings, strict=False
        )
    except (ValueError, msgspec.ValidationError, UsageError, RecursionError) as error:
        raise _broken(path, error) from error
    return msgspec.structs.replace(settings, defaults=defaults, profiles=profiles)


def _profile(where: str, table: dict[str, Any]) -> Profile:
    try:
        profile = msgspec.convert(table, Profile, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"[{where}] {error}") from error
    return msgspec.structs.replace(
        profile, url=clean_url(profile.url), model=clean_value(profile.model)
    )


def _tidy(table: dict[str, Any], keys_are_names: bool = False) -> dict[str, Any]:
    """Forgive the letter case of keys and choices, a language's region and a lone folder."""
    tidied = {}
    for written, value in table.items():
        key = written if keys_are_names else written.lower()
        if isinstance(value, dict):
            value = _tidy(value, keys_are_names=key == "profiles" and not keys_are_names)
        elif isinstance(value, str) and key in _CHOICES:
            value = clean_value(unicodedata.normalize("NFKC", value)).lower().rstrip(".。")
            value = re.split("[-_]", value)[0] if key == "language" else value
        elif isinstance(value, str) and key == "folders":
            value = [value]
        tidied[key] = value
    return tidied


def _broken(path: Path, error: Exception) -> StepglassError:
    cause = str(error).replace("$.", "").rstrip(".")
    return StepglassError(
        tr(
            "{path} has a mistake: {cause}. Correct it, or remove the file to start afresh.",
            path=path,
            cause=cause,
        )
    )
