"""Start a tool of the user's own from a template."""

import keyword
import re
from collections.abc import Collection
from pathlib import Path
from string import Template

from .. import resources
from ..base.errors import StepglassError, UsageError
from ..base.language import current_language, tr
from ..config.home import Home

_NAME = re.compile(r"(?!.*__)[A-Za-z][A-Za-z0-9_]{0,63}")  # what every provider accepts
_USED_BY_TEMPLATE = ("tool", "Annotated", "str", "int", "len", "sum")


def write_tool_template(home: Home, name: str, taken: Collection[str]) -> Path:
    """Write tools/NAME.py, which holds a small tool that works. No file is ever overwritten."""
    if not _NAME.fullmatch(name) or keyword.iskeyword(name) or name in _USED_BY_TEMPLATE:
        raise UsageError(
            tr(
                "That cannot be a tool's name. Use up to 64 English letters, digits and single "
                "underscores, such as count_words, and no word that Python uses."
            )
        )
    if name in taken:
        raise UsageError(
            tr("There is already a tool named {tool}. Choose another name.", tool=name)
        )
    path = home.tools / f"{name}.py"
    template = Template(resources.read(f"presets/new_tool.{current_language()}.txt"))
    try:
        home.tools.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(template.substitute(name=name))
    except OSError as error:
        if path.exists() and isinstance(error, FileExistsError):
            raise UsageError(tr("{path} already exists. Choose another name.", path=path)) from None
        raise StepglassError(
            tr("Cannot make {path}: {cause}.", path=path, cause=error.strerror)
        ) from error
    return path
