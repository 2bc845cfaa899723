"""Write constraints.txt from pyproject.toml. Pins are kept unless you pass --upgrade."""

import sys

from install import ROOT, find_uv, run

if __name__ == "__main__":
    run(
        find_uv(),
        *("pip", "compile", "pyproject.toml", "--all-extras", "--universal", "--quiet"),
        *("--python-version", "3.11", "--no-annotate", "--no-config"),
        *("--custom-compile-command", "python3 scripts/pin.py"),
        *("--output-file", ROOT / "constraints.txt", *sys.argv[1:]),
    )
