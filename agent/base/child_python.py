"""Start a second copy of our own Python, on pipes, whether we run from source or from a bundle."""

import os
import subprocess
import sys
from collections.abc import Mapping


def start_python(
    code: str, bundle_flag: str, environment: Mapping[str, str], stderr: int
) -> "subprocess.Popen[bytes]":
    """Run `code`. A bundle cannot, so its launcher runs the same code when given `bundle_flag`."""
    # With -P, nothing is imported from the folder that we were started in.
    program, arguments = sys.executable, ["-P", "-c", code]
    if getattr(sys, "frozen", False):
        arguments = [bundle_flag]
    elif sys.platform == "win32":
        # A virtual environment's python.exe only starts the real one, which we could then neither
        # measure nor be sure to kill. The standard library's multiprocessing skips it this way too.
        program = sys._base_executable
        environment = {**environment, "__PYVENV_LAUNCHER__": sys.executable}
    return subprocess.Popen(
        [program, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env={**os.environ, **environment},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        start_new_session=True,  # Ctrl+C comes to us, and we decide what to end
    )
