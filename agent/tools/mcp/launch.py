"""The command line and the environment of a server that we start."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from ...base.errors import StepglassError
from ...base.language import tr
from .config import ServerConfig

# A server needs these to reach the network and the desktop. The mcp package adds a few more.
_INHERITED = re.compile(
    r"LANG|LC_\w+|TZ|TMPDIR|XDG_\w+|DISPLAY|WAYLAND_DISPLAY|(HTTPS?|ALL|NO)_PROXY"
    r"|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS",
    re.IGNORECASE,
)
# A program opened by a double-click does not get the shell's PATH.
_USUAL_FOLDERS = ("~/.local/bin", "/opt/homebrew/bin", "/usr/local/bin")


def environment(config: ServerConfig) -> dict[str, str]:
    """Pass on only what a server needs, since our environment also holds API keys."""
    inherited = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    # A PyInstaller bundle puts its own libraries first, which breaks other programs.
    original = "LD_LIBRARY_PATH_ORIG" if getattr(sys, "frozen", False) else "LD_LIBRARY_PATH"
    if original in os.environ:
        inherited["LD_LIBRARY_PATH"] = os.environ[original]
    path = os.pathsep.join([*os.get_exec_path(), *map(_expand_home, _USUAL_FOLDERS)])
    return {**inherited, "PATH": path, **config.env}


def folder(config: ServerConfig, home: Path) -> Path:
    """The server's working directory, which does not depend on where Stepglass was started."""
    path = home / _expand_home(config.cwd)
    if not path.is_dir():
        raise StepglassError(tr("The folder {path} does not exist. Fix “cwd”.", path=path))
    return path


def command_line(config: ServerConfig, cwd: Path) -> list[str]:
    def find(program: str) -> str | None:
        program = _expand_home(program)
        where = str(cwd / program) if re.search(r"[/\\]", program) else program
        return shutil.which(where, path=environment(config)["PATH"])

    program, *args = config.command, *config.args
    if not args and not find(program):  # some programs take the whole line as "command"
        program, *args = shlex.split(program, posix=os.name == "posix")
    if not (found := find(program)):
        raise StepglassError(
            tr(
                "The program “{program}” was not found. Install it, or give its full path.",
                program=program,
            )
        )
    return [found, *map(_expand_home, args)]


def _expand_home(word: str) -> str:
    return str(Path.home() / word[2:]) if word == "~" or word.startswith("~/") else word
