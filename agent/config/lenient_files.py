"""Keep loading the non-standard settings.toml and .env files that an earlier release accepted.

That release corrected some typing and pasting mistakes, and a file that loaded then must still
load. This module exists only for that promise. Add nothing to it: report any other mistake as an
error.
"""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from .addresses import clean_value

_TOML_TOKEN = re.compile(
    r"""(?P<windows> "(?:[A-Za-z]:|~)(?:\\[^\\"\n]+)*\\?" (?=\s*(?:[],，#]|$)) )
    | (?P<kept> \"\"\"[\s\S]*?\"\"\" | '''[\s\S]*?''' | "(?:[^"\\\n]|\\.)*" | '[^'\n]*' | \#.* )
    | [“”‘’＂](?P<curly> [^“”‘’＂'\n]* )[“”‘’＂]
    | (?P<fence> ^```\w*$ )
    | [^\x00-\x7f]""",
    re.VERBOSE | re.MULTILINE,
)
_CHOICES = ("language", "theme", "protocol", "api", "security")
_ASSIGNMENT = re.compile(
    r"^[^\S\n]*(?:(?:set|export) +|\$env:)?(LLM_\w+)[^\S\n]*[=＝:：][^\S\n]*",
    re.IGNORECASE | re.MULTILINE,
)


def normalise_toml(text: str) -> str:
    """Accept Windows paths, full-width punctuation, code fences and invisible characters."""

    def fix(token: re.Match[str]) -> str:
        match token.lastgroup:
            case "windows":  # TOML would read C:\temp as holding a tab
                return token[0].replace("\\", "\\\\")
            case "kept":
                return token[0]
            case "curly":
                return f"'{token['curly']}'"
            case "fence":
                return ""
        is_invisible = unicodedata.category(token[0]) == "Cf"
        return "" if is_invisible else unicodedata.normalize("NFKC", token[0])

    return _TOML_TOKEN.sub(fix, text)


def normalise_tables(table: dict[str, Any], keys_are_names: bool = False) -> dict[str, Any]:
    """Accept any letter case, a language with a region, and one folder instead of a list."""
    normalised = {}
    for written, value in table.items():
        key = written if keys_are_names else written.lower()
        if isinstance(value, dict):
            value = normalise_tables(value, keys_are_names=key == "profiles" and not keys_are_names)
        elif isinstance(value, str) and key in _CHOICES:
            value = clean_value(unicodedata.normalize("NFKC", value)).lower().rstrip(".。")
            value = re.split("[-_]", value)[0] if key == "language" else value
        elif isinstance(value, str) and key == "folders":
            value = [value]
        normalised[key] = value
    return normalised


def key_as_written(key: str, table: Mapping[str, object]) -> str:
    """Return the file's own spelling of a key. A new [email] would hide the user's [Email]."""
    return next((written for written in table if written.lower() == key), key)


def normalise_env(text: str) -> str:
    """Accept LLM_ variables in any shell's syntax. dotenv would skip such lines."""
    return _ASSIGNMENT.sub(r"\1=", text)
