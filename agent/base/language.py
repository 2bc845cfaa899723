"""Translation. English is the source text; `resources/translations/<language>/` maps it."""

import json
import locale
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from .. import resources

LANGUAGES = {"en": "English", "zh": "中文"}

_language = "en"
_task_language = ContextVar("language", default="")


def system_language() -> str:
    """The language that the environment asks for, among ours."""
    names = [os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")]
    asked = next(filter(None, [*names, locale.getlocale()[0]]), "")
    return "zh" if asked.lower().startswith(("zh", "chinese")) else "en"


def set_language(language: str) -> None:
    """Translate into `language` from now on; "" means the system's."""
    global _language
    _language = language or system_language()


@contextmanager
def translating_into(language: str) -> Iterator[None]:
    """Use another language in this task alone; "" changes nothing."""
    token = _task_language.set(language)
    try:
        yield
    finally:
        _task_language.reset(token)


@cache
def _catalogue(language: str) -> dict[str, str]:
    files = sorted((resources.ROOT / "translations" / language).glob("*.json"))
    return {
        source: text for file in files for source, text in json.loads(file.read_bytes()).items()
    }


def current_language() -> str:
    return _language


def tr(source: str, /, **values: object) -> str:
    """Translate `source` and fill in its `{placeholders}`.

    Pass a literal: that is how the tests find every string and check its translation.
    """
    text = _catalogue(_task_language.get() or _language).get(source, source)
    return text.format(**values) if values else text
