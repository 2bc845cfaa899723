"""Print to the terminal. Control characters from models and tools are escaped."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from ..base.invisible import reveal_invisible
from ..base.text import one_line
from ..inspection.formatting import status_mark
from ..log.entries import Call
from ..tools.functions import as_text

PROGRESS_WIDTH = 64
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def escape_controls(text: str) -> str:
    return _CONTROLS.sub(lambda match: reveal_invisible(match[0]), text.replace("\r\n", "\n"))


def say(text: str = "", end: str = "\n") -> None:
    print(escape_controls(text), end=end, flush=True)


def warn(text: str, end: str = "\n") -> None:
    """Print to standard error, so that a pipe gets only the answer."""
    print(escape_controls(text), end=end, file=sys.stderr, flush=True)


def show_progress(line: str) -> None:
    """One line that each call replaces, and "" removes. A file or a pipe gets none of it."""
    if sys.stderr.isatty():
        print(f"\r{escape_controls(line):<{PROGRESS_WIDTH}}\r", end="", file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False), flush=True)


@contextmanager
def keep_stdout_for_json(wanted: bool) -> Iterator[None]:
    """Send what the user's own tools print, and programs that they start, to standard error."""
    if not wanted:
        yield
        return
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def call_line(call: Call) -> str:
    status, arguments = status_mark(call.status), one_line(as_text(call.effective_arguments), 80)
    outcome = one_line(call.result, 200) or status.word
    return f"{status.sign} {call.name} {arguments} → {outcome}  [{call.id}]"
