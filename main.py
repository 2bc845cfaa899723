"""Open the Stepglass window."""

import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent

if __name__ == "__main__":
    if find_spec("stepglass"):
        from stepglass.ui.shell.launcher import main

        sys.exit(main())
    if not (ROOT / ".venv").is_dir():
        python = "py" if sys.platform == "win32" else "python3"
        sys.exit(
            f"Stepglass is not installed yet. In {ROOT}, run:\n\n    {python} scripts/start.py"
        )
    sys.path.insert(0, str(ROOT / "scripts"))
    runpy.run_module("start", run_name="__main__")
