"""Names that Windows cannot give to a file. It would drop a final dot, take what follows a colon
for a hidden stream, and take `CON.txt` for a device."""

import re
import sys
from pathlib import PureWindowsPath

from ....base.errors import StepglassError
from ....base.language import tr

IS_WINDOWS = sys.platform == "win32"
FORBIDDEN_CHARS = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
WINDOWS_DEVICE = re.compile(
    r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE
)


def check(written: str) -> None:
    """On Windows, refuse a path with such a name in it. Resolving the path would hide the fault."""
    if not IS_WINDOWS:
        return
    path = PureWindowsPath(written)
    for name in path.parts[bool(path.anchor) :]:
        if name != ".." and (fault := _fault(name)):
            raise StepglassError(
                tr(
                    "Windows does not allow the name “{name}”: {fault}. Use “{allowed}” instead.",
                    name=name,
                    fault=fault,
                    allowed=_allowed(name),
                )
            )


def _fault(name: str) -> str:
    if found := FORBIDDEN_CHARS.search(name):
        return tr("it contains {character}", character=repr(found[0]))
    if name.endswith((".", " ")):
        return tr("it ends with a dot or a space")
    return tr("it is the name of a device") if WINDOWS_DEVICE.match(name) else ""


def _allowed(name: str) -> str:
    name = FORBIDDEN_CHARS.sub("-", name).rstrip(". ")
    return f"_{name}" if not name or WINDOWS_DEVICE.match(name) else name
