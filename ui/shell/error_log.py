"""Log where an unexpected error was raised. This works without Qt, which may be the cause."""

import logging
import traceback
from contextlib import suppress
from pathlib import Path

from ...base.language import tr

MAX_LOG_BYTES = 500_000


def log_error(path: Path, error: BaseException) -> None:
    """Log only types and stack frames, since an exception's message may hold a key or chat text."""
    from logging.handlers import RotatingFileHandler

    lines, seen = list[str](), set[int]()
    cause: BaseException | None = error
    while cause and id(cause) not in seen:
        seen.add(id(cause))
        lines.append(f"{type(cause).__module__}.{type(cause).__qualname__}")
        for frame, line in traceback.walk_tb(cause.__traceback__):
            lines.append(f"  {frame.f_code.co_filename}:{line} in {frame.f_code.co_name}")
        cause = cause.__cause__ or cause.__context__
    with suppress(OSError):  # the dialog still tells of it
        handler = RotatingFileHandler(path, maxBytes=MAX_LOG_BYTES, backupCount=2, encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        handler.handle(logging.makeLogRecord({"msg": "\n".join(lines)}))
        handler.close()


def unexpected_error_text(error: BaseException, log: Path) -> str:
    return tr(
        "Something went wrong inside Stepglass ({kind}). Your chats are saved.\n\n"
        "If it happens again, please report it with {log}, which holds no key and no chat text.",
        kind=type(error).__name__,
        log=log,
    )
