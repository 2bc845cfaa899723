"""Install what is missing and open Stepglass. Further arguments go to the `stepglass` command."""

import subprocess
import sys

from install import BIN, ROOT, hand_over, install

if __name__ == "__main__":
    install()
    if sys.platform == "win32" and not sys.argv[1:]:
        subprocess.Popen([BIN / "pythonw", ROOT / "main.py"])  # so that the console can close
    else:
        hand_over("stepglass", *sys.argv[1:])
