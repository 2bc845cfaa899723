"""Print to the terminal. Control characters from models and tools are escaped."""

import errno
import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

from ..base.errors import StepglassError
from ..base.invisible import escape_controls, escape_json_controls
from ..base.language import tr
from ..base.text import one_line
from ..inspection.formatting import status_mark
from ..log.entries import Call
from ..models.messages import Reply
from ..tools.functions import as_text

PROGRESS_WIDTH = 64
_reader_expects_utf8 = True


class OutputError(StepglassError):
    """Standard output cannot be written to."""

    @property
    def reader_has_left(self) -> bool:
        """As `| head` does. Windows reports a closed pipe as an invalid argument."""
        return getattr(self.__cause__, "errno", None) in (errno.EPIPE, errno.EINVAL)


def write_utf8() -> None:
    """Print UTF-8 from now on, and note whether the program that reads it expects that."""
    global _reader_expects_utf8
    if isinstance(sys.stdout, io.TextIOWrapper):
        is_windows_pipe = sys.platform == "win32" and not sys.stdout.isatty()
        _reader_expects_utf8 = sys.stdout.encoding.lower() == "utf-8" and not is_windows_pipe
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


@contextmanager
def _writing_output() -> Iterator[None]:
    """Flush what the block prints, and explain a failure. Later output is then discarded."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except OSError as error:
        with Path(os.devnull).open("wb") as nowhere:  # or Python would fail again as it exits
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        raise OutputError(
            tr(
                "Cannot write to standard output: {cause}. Make room on the disk, or send the "
                "output elsewhere. What the command did stays done.",
                cause=error.strerror or error,
            )
        ) from error


def say(text: str = "", end: str = "\n") -> None:
    with _writing_output():
        print(escape_controls(text), end=end)


def warn(text: str, end: str = "\n") -> None:
    """Print to standard error, so that a pipe gets only the answer."""
    with suppress(OSError):  # there is nowhere left to report it
        print(escape_controls(text), end=end, file=sys.stderr, flush=True)


def print_bytes(chunks: Iterable[bytes]) -> None:
    with _writing_output():
        for chunk in chunks:
            rest = memoryview(chunk)
            while rest:  # an unbuffered stream may take only a part, and report no error
                rest = rest[sys.stdout.buffer.write(rest) :]


def print_body(body: bytes) -> None:
    """A file or a pipe gets the exact bytes. A terminal gets no control characters."""
    if sys.stdout.isatty():
        say(escape_json_controls(body.decode(errors="replace")))
    else:
        print_bytes([body])


def print_json_lines(lines: Iterable[bytes]) -> None:
    texts = (_printable_json(line.decode(errors="surrogateescape")) for line in lines)
    print_bytes(text.encode(errors="surrogateescape") for text in texts)


def show_progress(line: str) -> None:
    """One line that each call replaces, and "" removes. A file or a pipe gets none of it."""
    if sys.stderr.isatty():
        print(f"\r{escape_controls(line):<{PROGRESS_WIDTH}}\r", end="", file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    say(_printable_json(json.dumps(value, ensure_ascii=False)))


def _printable_json(document: str) -> str:
    if _reader_expects_utf8:
        return escape_json_controls(document)
    # Read as code page 936, the last byte of a UTF-8 character can swallow a closing quote.
    return re.sub(r"[^\x00-\x7e]+", lambda run: json.dumps(run[0])[1:-1], document)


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


def citation_lines(reply: Reply) -> list[str]:
    numbered = enumerate(reply.citations, 1)
    return [" ".join(filter(None, [f"[{number}]", x.title, x.url])) for number, x in numbered]


def image_note(reply: Reply, chat: str) -> str:
    return tr(
        "Images in this reply: {count}. See them in the window, or run: {command}",
        count=len(reply.images),
        command=f"stepglass export {chat} --format html",
    )


def call_line(call: Call) -> str:
    status, arguments = status_mark(call.status), one_line(as_text(call.effective_arguments), 80)
    outcome = one_line(call.result, 200) or status.word
    return f"{status.sign} {call.name} {arguments} → {outcome}  [{call.id}]"
