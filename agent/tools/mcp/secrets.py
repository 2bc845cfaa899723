"""Keep a server's secrets out of mcp.json, its log and its results.

A slot is the place of one value in a server's entry, such as `url`, `args.2` or `env.TOKEN`.
"""

import hashlib
import re
from collections.abc import Callable, Mapping

import msgspec

from ...base.errors import StepglassError, UsageError
from ...base.language import tr
from ...config.keys import Keys
from ...config.masking import MIN_SECRET_CHARS, mask
from .config import ServerConfig, split_line
from .placeholders import MissingValues, replace_placeholders

PLACEHOLDER = "${keyring}"
_SECRET_NAME = re.compile(
    r"(key|token|secret|pass(word|wd)?|auth(orization)?|credentials?|cookie|[_-]pat)$", re.I
)
_SECRET_URL = re.compile(r"://(?:[^/@:\s]*:([^/@\s]+)@|[^?\s]*\?(\S+))")  # a password or a query
_VARIABLE = re.compile(r"(Bearer )?\$\{(\w+:)?\w[\w.-]*\}")  # it names a secret, and is none
_SHELL = re.compile(r"(^|[/\\])((ba|z|da|fi)?sh|pwsh|powershell)(\.exe)?\b(?![-./\\])", re.I)


class SignInNeeded(StepglassError):
    """The server refused a request, and may accept it once the user has signed in."""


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


def answers_name(name: str, stored: ServerConfig) -> str:
    """Where the keyring holds the values that the user gave for placeholders."""
    return _keyring_name(name, stored, "answers")


def tokens_name(name: str, stored: ServerConfig) -> str:
    return _keyring_name(name, stored, "oauth")


async def fill(
    name: str, stored: ServerConfig, keys: Keys, answers: Mapping[str, str] = {}
) -> ServerConfig:
    """The entry with its secrets and variables put in. Raises if a placeholder has no value."""
    missing: list[str] = []

    def ask(placeholder: str) -> str:
        if placeholder not in answers:
            missing.append(placeholder)
        return answers.get(placeholder, "")

    config = await _with_secrets(name, stored, keys)
    env = {key: replace_placeholders(value, {}, ask) for key, value in config.env.items()}
    is_script = bool(_SHELL.search(config.command))

    def filled(slot: str, label: str, value: str) -> str:
        if slot.startswith("env."):
            return env[label]
        return replace_placeholders(value, env, ask, is_script)

    config = _map_values(config, filled)
    if missing:
        raise MissingValues(tuple(dict.fromkeys(missing)))
    return config


async def carry_secrets(
    name: str, stored: ServerConfig, edited: ServerConfig, keys: Keys
) -> ServerConfig:
    """Put the secrets of an entry into its edited form, unless they would go somewhere else."""
    old = [each for each in _slots(stored) if PLACEHOLDER in each[2]]
    names = keyring_names(name, stored)
    saved = {slot: (await keys.get(names[slot])).removeprefix(f"{slot}=") for slot in names}

    def restore(slot: str, label: str, value: str) -> str:
        if PLACEHOLDER not in value:
            return value
        # An argument may have moved, so it is known by its flag and its text.
        same = [each for each in old if each[0] == slot and each[1] == label]
        moved = [each for each in old if each[0][:5] == slot[:5] == "args." and each[1] == label]
        alike = (
            [each for each in same + moved if each[2] == value]
            or same
            or (moved if len(moved) == 1 else [])
        )
        if alike and _destination(stored) == _destination(edited):
            old_slot, _, template = alike[0]
            pattern = "(.+)".join(map(re.escape, template.split(PLACEHOLDER)))
            found = re.fullmatch(pattern, saved[old_slot], re.DOTALL)
            if found and len(found.groups()) == value.count(PLACEHOLDER):
                parts = iter(found.groups())
                return re.sub(re.escape(PLACEHOLDER), lambda _: next(parts), value)
        raise UsageError(
            tr(
                "No secret is saved for {slot} with this program or host. "
                "Write the secret in place of {placeholder}.",
                slot=slot,
                placeholder=PLACEHOLDER,
            )
        )

    return _map_values(edited, restore)


def _destination(config: ServerConfig) -> tuple[list[str], list[str]]:
    return split_line(config.command)[:1], re.split("[/?#]", config.url)[:3]


async def _with_secrets(name: str, stored: ServerConfig, keys: Keys) -> ServerConfig:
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
    return _map_values(stored, lambda slot, _, value: saved.get(slot, value))


def secret_answers(answers: Mapping[str, str]) -> list[str]:
    """The answers to mask in results. A folder or a user's name is no secret."""
    named = re.compile("key|token|secret|pass|auth|pat\\b|xxxx|钥|令牌|密码", re.IGNORECASE)
    return [v for k, v in answers.items() if named.search(k) and len(v) >= MIN_SECRET_CHARS]


def likely_secrets(config: ServerConfig) -> list[str]:
    """What to mask in results, where masking an ordinary value would spoil them."""
    parts = [part for _, label, value in _slots(config) for part in _secret_parts(label, value)]
    return [part for part in parts if len(part) >= MIN_SECRET_CHARS]


def possible_secrets(config: ServerConfig) -> list[str]:
    """What to mask in a log."""
    values = [*config.env.values(), *config.headers.values()]
    return [*likely_secrets(config), *(value for value in values if len(value) >= MIN_SECRET_CHARS)]


def _secret_parts(label: str, value: str) -> list[str]:
    if label == "command":  # it may be a whole line
        words = _slots(ServerConfig(args=tuple(split_line(value)[1:])))
        return [part for _, flag, word in words if word for part in _secret_parts(flag, word)]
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
        command=change("command", "command", config.command),
        cwd=change("cwd", "", config.cwd),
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
