"""Translation. English is the source text; `resources/translations/<language>/` maps it."""

import json
import locale
import os

from .. import resources

LANGUAGES = {"en": "English", "zh": "中文"}

_language = "en"
_catalogue: dict[str, str] = {}


def system_language() -> str:
    """The language that the environment asks for, among ours."""
    names = [os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")]
    asked = next(filter(None, [*names, locale.getlocale()[0]]), "")
    return "zh" if asked.lower().startswith(("zh", "chinese")) else "en"


def set_language(language: str) -> None:
    """Translate into `language` from now on; "" means the system's."""
    global _language, _catalogue
    _language = language or system_language()
    files = sorted((resources.ROOT / "translations" / _language).glob("*.json"))
    _catalogue = {
        source: text for file in files for source, text in json.loads(file.read_bytes()).items()
    }


def current_language() -> str:
    return _language


def tr(source: str, /, **values: object) -> str:
    """Translate `source` and fill in its `{placeholders}`.

    Pass a literal: that is how the tests find every string and check its translation.
    """
    text = _catalogue.get(source, source)
    return text.format(**values) if values else text
