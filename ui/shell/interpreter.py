"""Set Python up for a window that starts quickly and stays responsive."""

import builtins
import gc
import sys

import PySide6.QtCore  # noqa: F401 - installs the import hook


def tune_interpreter() -> None:
    drop_import_hook()
    gc.set_threshold(20_000)  # starting, and opening a long chat, make many objects and no garbage
    sys.setswitchinterval(0.001)  # how long a busy thread may keep the window waiting


def drop_import_hook() -> None:
    """For its `__feature__`, which we do not use, PySide reads the source of every module imported.

    That slows each import, and its probing of a half-imported pydantic raises ImportError.
    """
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
