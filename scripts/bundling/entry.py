"""What the bundle runs: make the frozen process an ordinary one, and start Stepglass."""

import multiprocessing
import os
import sys

from stepglass.ui.shell.launcher import main


def provide_streams() -> None:
    """A Windows program with no console has None for each stream that was not redirected."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115


def restore_environment() -> None:
    """A browser, or a program that a tool starts, must not load the bundle's libraries."""
    for name in ("LD_LIBRARY_PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH"):
        os.environ.pop(name, None)
    if "LD_LIBRARY_PATH_ORIG" in os.environ:
        os.environ["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH_ORIG"]
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"  # the model's process sets its own up again


if __name__ == "__main__":
    multiprocessing.freeze_support()
    provide_streams()
    if sys.platform == "linux":
        restore_environment()
    sys.exit(main())
