"""Keep a server's secrets out of mcp.json, its log and its results.

A slot is the place of one value in a server's entry, such as `url`, `args.2` or `env.TOKEN`.
"""

import hashlib
import os
import re
from collections.abc import Callable

import msgspec

from ...base.errors import StepglassError
from ...base.language import tr
from ...config.keys import Keys
from ...config.masking import MIN_SECRET_CHARS, mask
from .config import ServerConfig

PLACEHOLDER = "${keyring}"
_SECRET_NAME = re.compile(
    r"(key|token|secret|pass(word|wd)?|auth(orization)?|credentials?|cookie|[_-]pat)$", re.I
)
_SECRET_URL = re.compile(r"://(?:[^/@:\s]*:([^/@\s]+)@|[^?\s]*\?(\S+))")  # a password or a query
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)\}")


def hide(name: str, config: ServerConfig) -> tuple[ServerConfig, dict[str, str]]:
    """The entry as mcp.json may hold it, and what to save in the keyring under which name."""
    hidden: dict[str, str] = {}

    def take(slot: str, label: str, value: str) -> str:
        if not value or PLACEHOLDER in value or _VARIABLE.fullmatch(value):
            return value
        if slot.startswith(("env.", "headers.")) or _SECRET_NAME.search(label):
            hidden[slot] = value
            return PLACEHOLDER
        if not (parts := _secret_parts(label, value)):
            return value
        hidden[slot] = value
        return mask(value, parts, PLACEHOLDER)

    stored = _map_values(config, take)
    # With its slot in front, a value such as "true" is not masked wherever a model says it.
    return stored, {
        _keyring_name(name, stored, slot): f"{slot}={value}" for slot, value in hidden.items()
    }


def keyring_names(name: str, stored: ServerConfig) -> dict[str, str]:
    """For each slot that holds a placeholder, the name of its secret."""
    slots = [slot for slot, _, value in _slots(stored) if PLACEHOLDER in value]
    return {slot: _keyring_name(name, stored, slot) for slot in slots}


async def fill(name: str, stored: ServerConfig, keys: Keys) -> ServerConfig:
    """The entry with its secrets, and the environment's `${VARIABLES}`, put in."""
    saved = {}
    for slot, secret in keyring_names(name, stored).items():
        saved[slot] = (await keys.get(secret)).removeprefix(f"{slot}=")
        if not saved[slot]:
            raise StepglassError(
                tr(
                    "The keyring holds no {slot} for this command or address. "
                    "Paste the server's configuration into Settings again.",
                    slot=slot,
                )
            )
    return _map_values(
        stored,
        lambda slot, _, value: _VARIABLE.sub(
            lambda found: os.environ.get(found[1], found[0]), saved.get(slot, value)
        ),
    )


def likely_secrets(config: ServerConfig) -> list[str]:
    """What to mask in results, where masking an ordinary value would spoil them."""
    parts = [part for _, label, value in _slots(config) for part in _secret_parts(label, value)]
    return [part for part in parts if len(part) >= MIN_SECRET_CHARS]


def possible_secrets(config: ServerConfig) -> list[str]:
    """What to mask in a log."""
    values = [*config.env.values(), *config.headers.values()]
    return [*likely_secrets(config), *(value for value in values if len(value) >= MIN_SECRET_CHARS)]


def _secret_parts(label: str, value: str) -> list[str]:
    if _SECRET_NAME.search(label):
        return [value, *value.split()[-1:]]  # "Bearer TOKEN" may be echoed without its first word
    if url := _SECRET_URL.search(value):
        return [url[1]] if url[1] else [url[2], *re.findall(r"=([^&]{16,})", url[2])]
    name, *rest = re.split("[=:]", value, maxsplit=1)  # --api-key=…, or Authorization: …
    return _secret_parts(name, rest[0].strip()) if any(rest) and _SECRET_NAME.search(name) else []


def _keyring_name(server: str, stored: ServerConfig, slot: str) -> str:
    """The name includes a hash of the destination, so an edited entry cannot get the secret."""
    target = msgspec.json.encode([stored.command, stored.args, stored.cwd, stored.url])
    return f"mcp:{server}:{hashlib.sha256(target).hexdigest()[:32]}:{slot}"


def _map_values(config: ServerConfig, change: Callable[[str, str, str], str]) -> ServerConfig:
    """Apply `change(slot, label, value)` to each value. An argument's label is its flag."""
    flags = ["", *(arg if arg.startswith("-") and "=" not in arg else "" for arg in config.args)]
    return msgspec.structs.replace(
        config,
        url=change("url", "", config.url),
        args=tuple(change(f"args.{i}", flags[i], arg) for i, arg in enumerate(config.args)),
        env={key: change(f"env.{key}", key, value) for key, value in config.env.items()},
        headers={key: change(f"headers.{key}", key, v) for key, v in config.headers.items()},
    )


def _slots(config: ServerConfig) -> list[tuple[str, str, str]]:
    slots = []

    def note(slot: str, label: str, value: str) -> str:
        slots.append((slot, label, value))
        return value

    _map_values(config, note)
    return slots
