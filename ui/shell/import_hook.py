"""Removes PySide's import hook."""

import builtins

import PySide6.QtCore  # noqa: F401 - installs the hook


def drop_import_hook() -> None:
    """For its `__feature__`, which we do not use, PySide reads the source of every module imported.

    That slows each import, and its probing of a half-imported pydantic raises ImportError.
    """
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
