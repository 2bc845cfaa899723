"""The traceback of a tool's exception. The user can read it, and the model is never sent it."""

import traceback

from ..base.errors import StepglassError
from ..base.text import storable

MAX_FRAMES = 40
_PACKAGE = __name__.partition(".")[0]


def format_traceback(error: BaseException) -> str:
    """Start at the tool's own code. An error that we explain ourselves needs no traceback."""
    if isinstance(error, StepglassError):
        return ""
    start = error.__traceback__
    while start and _is_ours(start.tb_frame.f_globals.get("__name__", "")):
        start = start.tb_next
    lines = traceback.format_exception(
        type(error), error, start or error.__traceback__, limit=-MAX_FRAMES
    )
    return storable("".join(lines).rstrip())


def _is_ours(module: object) -> bool:
    return str(module).partition(".")[0] in (_PACKAGE, "asyncio")
