"""Read settings.toml and .env, and change settings.toml without losing its comments or layout."""

import io
import os
import re
import tomllib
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
from .lenient_files import key_as_written, normalise_env, normalise_tables, normalise_toml
from .settings import Profile, Settings

ENVIRONMENT = "environment"  # the profile that LLM_API_URL and LLM_MODEL_NAME make
VARIABLES = ("LLM_API_URL", "LLM_MODEL_NAME", "LLM_API_KEY")


def read_text(path: Path) -> str:
    """Return the text of a file that people edit, or "" if it does not exist."""
    try:
        # These files hold too few words to tell GBK from Big5, and a misread path breaks them.
        text = decode(path.read_bytes(), "gbk", "cp1252")
        return text.replace("\r\n", "\n").replace("\r", "\n")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise StepglassError(
            tr("Cannot read {path}: {cause}. Check its permissions.", path=path, cause=error)
        ) from error


def read_variables(home: Home) -> dict[str, str]:
    """Return the LLM_ variables. The environment wins over the home's .env."""
    found: dict[str, str | None] = {}
    if text := normalise_env(read_text(home.root / ".env")):
        from dotenv import dotenv_values

        found = {
            key.upper(): value for key, value in dotenv_values(None, io.StringIO(text)).items()
        }
    values = {name: os.environ.get(name) or found.get(name) or "" for name in VARIABLES}
    return {name: clean_key(value) for name, value in values.items() if value.strip()}


def stated_language(home: Home) -> str:
    """Return the language that settings.toml sets, even if the rest of it cannot be read."""
    with suppress(StepglassError):
        if found := re.search(r"(?im)^\s*language\W+(en|zh)", read_text(home.settings)):
            return found[1].lower()
    return ""


def load_settings(home: Home, variables: Mapping[str, str]) -> Settings:
    settings = _parse(normalise_toml(read_text(home.settings)), home.settings)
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
        document = tomlkit.parse(normalise_toml(read_text(home.settings)))
    except tomlkit.exceptions.TOMLKitError as error:
        raise _invalid_file_error(home.settings, error) from error
    for path, value in changes.items():
        _set_key(document, path, list(value) if isinstance(value, tuple) else value)
    text = tomlkit.dumps(document)
    _parse(text, home.settings)  # never save what we could not load
    save_text(home.settings, text)


def _set_key(document: Any, path: tuple[str, ...], value: object) -> None:
    import tomlkit

    dotted = {key.key for key, _ in document.body if key and key.is_dotted()}
    table = document
    written: list[str] = []
    for depth, name in enumerate(path):
        written.append(name if path[:depth] == ("profiles",) else key_as_written(name, table))
        if depth == len(path) - 1:
            break
        if written[-1] not in table and value is None:
            return
        if written[-1] not in table and written[0] in dotted:
            # A new table among keys such as `profiles.a.url = …` would take in those below it.
            document.append(tomlkit.key([*written, *path[depth + 1 :]]), value)
            return
        table = table.setdefault(written[-1], tomlkit.table(is_super_table=name == "profiles"))
    if value is None:
        table.pop(written[-1], None)
    else:
        table[written[-1]] = value


def _parse(text: str, path: Path) -> Settings:
    try:
        tables = normalise_tables(tomllib.loads(text))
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
        raise _invalid_file_error(path, error) from error
    return msgspec.structs.replace(settings, defaults=defaults, profiles=profiles)


def _profile(where: str, table: dict[str, Any]) -> Profile:
    try:
        profile = msgspec.convert(table, Profile, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"[{where}] {error}") from error
    return msgspec.structs.replace(
        profile, url=clean_url(profile.url), model=clean_value(profile.model)
    )


def _invalid_file_error(path: Path, error: Exception) -> StepglassError:
    cause = str(error).replace("$.", "").rstrip(".")
    return StepglassError(
        tr(
            "{path} has a mistake: {cause}. Correct it, or remove the file to start afresh.",
            path=path,
            cause=cause,
        )
    )
