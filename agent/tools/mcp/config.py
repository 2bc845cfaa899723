"""mcp.json, and the JSON that a server's README tells people to paste."""

import json
import os
import re
from pathlib import Path, PureWindowsPath
from typing import Literal
from urllib.parse import urlsplit

import msgspec

from ...base.atomic import save_text
from ...base.errors import StepglassError, UsageError
from ...base.language import tr
from ...base.records import Json, Record
from ...config.addresses import clean_value
from ...config.settings_file import read_text
from .placeholders import starts_with_placeholder

MAX_CHARACTERS = 1_000_000
_STRING = r'("(?:[^"\\\n]|\\.)*"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|```\w*|[^\S\n]|\ufeff")
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*(?:[}\]]|\Z))")
_SYNONYMS = {
    **dict.fromkeys(["serverurl", "httpurl", "baseurl"], "url"),
    **dict.fromkeys(["transport", "transporttype"], "type"),
}
# In a command line, a backslash is part of a path unless it stands before a quote or a space.
_ESCAPED = r"\\([ \"'])" if os.name == "posix" else r"\\(\")(?=\S)"
_QUOTED = rf"""{_ESCAPED}|"((?:\\"(?=\S)|[^"])*)"|(?<!\w)'([^']*)'|“([^“”]*)”"""


class ServerConfig(Record, frozen=True):
    """A program that speaks MCP on its standard streams, or the address of an HTTP server."""

    command: str = ""
    args: tuple[str, ...] = ()
    cwd: str = ""
    env: dict[str, str] = {}  # noqa: RUF012 - msgspec copies the default
    url: str = ""
    headers: dict[str, str] = {}  # noqa: RUF012
    disabled: bool = False
    type: Literal["", "sse"] = ""  # "sse" tries the old HTTP transport first


class ConfigFile:
    """The file's entries by server name. Saving keeps whatever else the file holds."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._document = _parse(read_text(path))
            self.entries = _entries(self._document)
        except ValueError as error:
            raise StepglassError(
                tr(
                    "{path} has a mistake: {cause}. Fix it, or delete the file to start again.",
                    path=path,
                    cause=error,
                )
            ) from error

    def save(self) -> None:
        text = json.dumps(self._document, indent=2, ensure_ascii=False) + "\n"
        save_text(self._path, text)


def read_pasted(pasted: str) -> dict[str, ServerConfig]:
    try:
        entries = _entries(_parse(pasted))
        if not entries:
            raise ValueError(tr("it names no server"))
    except ValueError as error:
        raise UsageError(
            tr(
                "That is not an MCP configuration: {cause}. Paste JSON such as {example}",
                cause=error,
                example='{"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}',
            )
        ) from error
    return {name: read_entry(name, entry) for name, entry in entries.items()}


def read_entry(name: str, entry: object) -> ServerConfig:
    """One server's entry. Keys that only other programs know are ignored."""
    try:
        fields = _normalise(msgspec.convert(entry, Json))
        config = msgspec.convert(fields, ServerConfig, strict=False)
        if bool(config.command) == bool(config.url):
            raise ValueError(tr('give either "command" or "url"'))
        is_web = config.url.lower().startswith(("http://", "https://"))
        if config.url and not starts_with_placeholder(config.url):
            urlsplit(config.url)  # raises if it is malformed
            if not is_web:
                raise ValueError(tr('"url" must start with http:// or https://'))
    except ValueError as error:
        cause = str(error).replace("$.", "")
        raise UsageError(
            tr("The MCP server “{name}” is set up wrongly: {cause}.", name=name, cause=cause)
        ) from error
    return config


def split_line(line: str) -> list[str]:
    """The words of a command line, without their quotes. A path keeps its backslashes."""

    def unquote(found: re.Match[str]) -> str:
        return found[found.lastindex or 0].replace('\\"', '"')

    words = re.finditer(rf"(?:{_QUOTED}|\S)+", line)
    return [re.sub(_QUOTED, unquote, word[0]) for word in words]


def set_disabled(entry: Json, disabled: bool) -> Json:
    kept = {key: value for key, value in entry.items() if _key(key) not in ("disabled", "enabled")}
    return kept | {"disabled": True} if disabled else kept


def _parse(text: str) -> Json:
    """JSON as editors allow it: with comments, trailing commas, or no outer braces."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(tr("it is longer than {limit} characters", limit=MAX_CHARACTERS))
    for noise in (_COMMENT, _TRAILING_COMMA):  # blanked in place, so that line numbers stay right
        text = noise.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
    if text.lstrip()[:1] in ('"', ""):
        text = f"{{{text}}}"
    try:
        return msgspec.convert(json.loads(text, object_pairs_hook=_reject_duplicate_keys), Json)
    except json.JSONDecodeError as error:
        cause = error.msg
        if "\\" in error.msg:
            cause = tr("write each backslash twice, or use / in paths")
        elif text[error.pos : error.pos + 1] in tuple("“”‘’'，：｛｝［］"):
            cause = tr("JSON needs straight double quotes and half-width punctuation")
        raise ValueError(tr("line {line}: {cause}", line=error.lineno, cause=cause)) from error
    except RecursionError as error:
        raise ValueError(tr("it is nested too deeply")) from error


def _reject_duplicate_keys(pairs: list[tuple[str, object]]) -> Json:
    table: Json = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(tr("“{key}” is given twice", key=key))
        table[key] = value
    return table


def _entries(document: Json) -> Json:
    """Find the table of servers. A `document` without one is rewritten to the usual form."""
    if _is_entry(document):
        entry = dict(document)
        document.clear()
        document[_name_for(read_entry("?", entry))] = entry
    for key, value in document.items():
        if re.fullmatch(r"(mcp[_ -]?)?servers|mcp", key.strip().lower()) and not _is_entry(value):
            if not isinstance(value, dict):
                raise ValueError(tr("“{key}” must hold the servers by name", key=key))
            return _entries(value) if key.lower() == "mcp" else value
    servers = {name: document.pop(name) for name in list(document) if _is_entry(document[name])}
    if document and not servers:
        raise ValueError(tr("it names no server"))
    document["mcpServers"] = servers
    return servers


def _is_entry(value: object) -> bool:
    return isinstance(value, dict) and any(
        _key(key) in ("command", "url") and isinstance(each, str) for key, each in value.items()
    )


def _name_for(config: ServerConfig) -> str:
    if config.url:
        return urlsplit(config.url).hostname or "server"
    words = [word for word in (*config.args, config.command) if re.search("mcp|server", word)]
    return PureWindowsPath([*words, config.command][0]).stem.partition("@")[0] or "server"


def _key(written: str) -> str:
    key = written.strip().lower()
    return _SYNONYMS.get(key, key)


def _normalise(entry: Json) -> Json:
    """Accept keys in any letter case, nulls, stray spaces, and numbers where text is meant."""
    tidied: Json = {}
    for written, value in entry.items():
        match _key(written), value:
            case _, None:
                pass
            case "command", str() if set(clean_value(value)) & set("\"'“”"):
                tidied["command"] = value.strip()  # a whole line, whose quotes matter
            case ("command" | "url" | "cwd") as key, str():
                tidied[key] = (
                    value.strip() if re.search(r"<[\w -]+>", value) else clean_value(value)
                )
            case "type", _:
                tidied["type"] = "sse" if str(value).strip().lower() == "sse" else ""
            case "args", list():
                tidied["args"] = [_text(each) for each in value]
            case ("env" | "headers") as key, dict():
                tidied[key] = {k.strip(): _text(v) for k, v in value.items() if v is not None}
            case "enabled", False:
                tidied["disabled"] = True
            case key, _:
                tidied[key] = value
    return tidied


def _text(value: object) -> object:
    return json.dumps(value) if isinstance(value, int | float) else value
