"""Install what is missing and run the tests. Further arguments go to pytest."""

import os
import sys

from install import BIN, ROOT, hand_over, install

# A file's tests share costly fixtures, so each file stays in one process. `-n 0` switches this off.
SIDE_BY_SIDE = ("-n", "logical", "--maxprocesses", "4", "--dist", "loadfile")

if __name__ == "__main__":
    install(tests=True)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "LLM_API_URL", "LLM_MODEL_NAME", "LLM_API_KEY"):
        os.environ.pop(name, None)
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    os.environ["PATH"] = os.pathsep.join([str(BIN), *os.get_exec_path()])
    os.chdir(ROOT)
    hand_over("python", "-m", "pytest", *SIDE_BY_SIDE, *sys.argv[1:])
