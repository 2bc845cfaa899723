"""The marks in a pasted entry that stand for a value, in the forms that other programs use."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from ...base.errors import StepglassError
from ...base.language import tr

_BARE = r"(?<![^\s=:;,\"'])\$(?:env:)?[A-Z_][A-Z0-9_]{2,}(?![^\s/\\:;,&\"'])"  # not pa$SWORD
_FORMS = (
    r"\$?\{\{ ?[\w$][\w.: -]{0,80}\}\}",  # {{TOKEN}}, ${{ secrets.TOKEN }}
    r"\$\{(?!\d)[\w./ -]{1,80}(?::(?:[^{}]|\{[^{}]{0,80}\}){0,400})?\}",  # ${TOKEN}, ${input:id}
    r"\{(?:env|file|input):[^{}]{1,200}\}",
    r"(?<![^\s=/:])\{[A-Z][A-Z0-9_]{3,80}\}",
    r"%[A-Za-z_][\w()]{2,80}%(?![0-9A-Fa-f]{2})",  # %APPDATA%, but not a URL's %E4%B8
    # What a README writes where the reader's own value goes
    r"(?<![?P])<(?:[^\W\d][\w -]{2,80}|[\u4e00-\u9fff]{2})>",
    r"(?i:(?<![a-z0-9])your[-_ ]?[\w-]{0,40}(?:key|token|secret|password|id|name|url|here)\b)",
    r"(?i:(?<![\w-])[\w-]{0,40}(?:key|token|secret|password)[-_]here\b)",
    r"(?i:\breplace[-_]?me\b|(?<![a-z0-9])x{4,80}$)",
    r"(?<![\w.])/path/to/[\w./-]{1,200}",
    r"(?i:[你您]的[\w ]{0,20}(?:key|token|密钥|秘钥|令牌|密码))",
)
_ANY = re.compile("|".join([*_FORMS, _BARE]))
_OUTSIDE_SHELL = re.compile("|".join(_FORMS))
_VARIABLE = re.compile(r"[${%]+ ?(?:env[:.]|localEnv:)?([\w()/]+)(?::[-=]?(.*?)\}| ?[}%]*)")


class MissingValues(StepglassError):
    def __init__(self, placeholders: tuple[str, ...]) -> None:
        super().__init__(
            tr(
                "It was not started, because there is no value for {names}. "
                "Enter each value under Settings, MCP.",
                names=", ".join(placeholders),
            )
        )
        self.placeholders = placeholders


def starts_with_placeholder(text: str) -> bool:
    return _ANY.match(text) is not None


def replace_placeholders(
    text: str, variables: Mapping[str, str], ask: Callable[[str], str], is_script: bool = False
) -> str:
    """`ask` is given each placeholder that no variable fills. A script keeps its own $NAME."""

    def value_of(found: re.Match[str]) -> str:
        variable = _VARIABLE.fullmatch(found[0])
        if not variable:
            return ask(found[0])
        name, default = variable.groups()
        if is_script and re.search(rf"\b(for {re.escape(name)} |{re.escape(name)}=[^$])", text):
            return found[0]
        if default is not None and not re.search(rf"{re.escape(name)}:[-=]", found[0]):
            return ask(found[0])  # ${input:id} names a source, and has no default
        if value := variables.get(name) or os.environ.get(name) or _built_in(name):
            return value
        return ask(found[0]) if default is None else replace_placeholders(default, variables, ask)

    return (_OUTSIDE_SHELL if is_script else _ANY).sub(value_of, text)


def _built_in(name: str) -> str:
    if name in ("userHome", "HOME", "USERPROFILE"):
        return str(Path.home())
    return os.sep if name in ("pathSeparator", "/") else ""
