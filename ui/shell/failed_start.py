"""Tell the user why the window did not open. A double-clicked program has no console."""

import ctypes
import sys
from contextlib import suppress

from ...base.language import set_language, tr
from ...config import Home
from .error_log import log_error

_WARNING_ICON = 0x30  # MB_ICONWARNING


def report_failed_start(error: Exception) -> None:
    home = Home.find()
    with suppress(OSError):
        home.root.mkdir(parents=True, exist_ok=True, mode=0o700)
    log_error(home.error_log, error)
    set_language("")  # the settings may not have been read
    text = tr(
        "Stepglass could not start. Your chats are saved.\n\n{cause}\n\nInstall it again. If that "
        "does not help, please report it with {log}, which holds no key and no chat text.",
        cause=f"{type(error).__name__}: {error}",
        log=home.error_log,
    )
    print(text, file=sys.stderr)
    if sys.platform == "win32":  # its own dialog needs no Qt
        ctypes.windll.user32.MessageBoxW(None, text, "Stepglass", _WARNING_ICON)
    else:
        with suppress(ImportError):
            _show_with_qt(text)


def _show_with_qt(text: str) -> None:
    from PySide6.QtWidgets import QApplication

    from ..widgets.alert import alert

    app = QApplication.instance() or QApplication([])
    box = alert(None, text)  # with no parent, it lives only as long as this name
    box.finished.connect(lambda: app.exit())
    app.exec()
