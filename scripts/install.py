"""Bring this checkout's .venv up to date. `python3 scripts/install.py` adds what the tests need.

It runs before anything is installed, so it keeps to the standard library of Python 3.9.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from supported_systems import unsupported_system
from system_packages import apt_install, missing_packages, output_of

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
WINDOWS = sys.platform == "win32"
BIN = VENV / ("Scripts" if WINDOWS else "bin")
PINS = "constraints.txt"  # relative, since uv splits this option's value at spaces
OLDEST_UV = (0, 9)


def install(tests: bool = False) -> None:
    if problem := unsupported_system():
        sys.exit(problem)
    if sys.platform == "linux":
        apt_install(missing_packages(tests))
    stamp = VENV / "installed.txt"
    had = stamp.read_text().split() if stamp.exists() and _venv_is_whole() else []
    extras = "[test]" if tests or "[test]" in had else ""
    wanted = [_fingerprint(), *filter(None, [extras])]
    if had == wanted:
        return
    uv = find_uv()
    print("Installing Stepglass into .venv …", file=sys.stderr)
    if not output_of(BIN / "python", "--version"):
        # With an older Python, uv finds or fetches a newer one.
        python = sys.executable if sys.version_info >= (3, 11) else "3.12"
        run(uv, "venv", "--quiet", "--clear", "--python", python, VENV)
    run(
        *(uv, "pip", "install", "--quiet", "--python", VENV, "--constraints", PINS),
        *("--compile-bytecode", "--reinstall-package", "stepglass", "--editable", f".{extras}"),
    )
    # uv compiles only the dependencies, and ours would otherwise delay the first start.
    output_of(BIN / "python", "-m", "compileall", "-q", *ROOT.glob("build/__editable__*"))
    stamp.write_text(" ".join(wanted))


def find_uv() -> str:
    own = ROOT / ".venv-uv"
    search = os.pathsep.join([str(own / "bin"), str(own / "Scripts"), *os.get_exec_path()])
    _use_mirror_of_pip()
    uv = shutil.which("uv", path=search)
    version = re.findall(r"\d+", output_of(uv, "--version"))[:2] if uv else []
    if uv and tuple(map(int, version)) >= OLDEST_UV:
        return uv
    if not find_spec("pip") and not apt_install(["python3-pip", "ca-certificates"]):
        sys.exit("Install pip or uv, and run this again.")
    print("Installing uv …", file=sys.stderr)
    pip = (sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    run(*pip, "--upgrade", "--target", own, "--constraint", PINS, "uv")
    return shutil.which("uv", path=search) or sys.exit("pip did not install uv. Install it first.")


def run(*command: str | Path) -> None:
    # Standard output is left to Stepglass, whose JSON a script may be reading.
    environment = {"PIP_ROOT_USER_ACTION": "ignore", "UV_SYSTEM_CERTS": "1", **os.environ}
    environment["PYTHONUTF8"] = "1"  # or no bytecode is compiled in a folder with a Chinese name
    if subprocess.call(command, cwd=ROOT, env=environment, stdout=sys.stderr):
        sys.exit(
            "The installation stopped, for the reason above. Check the network and the free "
            "space, and run this again. docs/install.md says how to use a mirror."
        )


def hand_over(program: str, *args: str) -> None:
    """Become one of the environment's programs."""
    command = [str(BIN / program), *args]
    if WINDOWS:  # its exec returns at once, and loses the exit code
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def _use_mirror_of_pip() -> None:
    """uv does not read pip's settings, which is where most people have named their mirror."""
    if not {"UV_DEFAULT_INDEX", "UV_INDEX_URL"} & set(os.environ):
        asked = (sys.executable, "-m", "pip", "config", "get", "global.index-url")
        if mirror := os.environ.get("PIP_INDEX_URL") or output_of(*asked).strip():
            os.environ["UV_DEFAULT_INDEX"] = mirror


def _venv_is_whole() -> bool:
    return bool(shutil.which("python", path=BIN) and any(ROOT.glob("build/__editable__*")))


def _fingerprint() -> str:
    """What the install depends on. It links each source file, so a new file needs a new install."""
    files = sorted(
        path
        for folder in ("agent", "ui", "resources", "docs")
        for path in (ROOT / folder).rglob("*")
        if "__pycache__" not in path.parts
    )
    # Windows may use hard links, which an editor's or git's replacing a file leaves behind.
    state = [(str(path), WINDOWS and path.stat().st_mtime_ns) for path in files]
    declared = (ROOT / "pyproject.toml").read_bytes() + (ROOT / PINS).read_bytes()
    return hashlib.sha256(declared + ascii(state).encode()).hexdigest()


if __name__ == "__main__":
    install(tests=True)
