"""The command line and the environment of a server that we start."""

import os
import re
import shutil
import sys
from pathlib import Path

from ...base.errors import StepglassError
from ...base.language import tr
from ...config.proxy import with_socks_version
from .config import ServerConfig, split_line
from .search_path import search_path

# A server needs these to reach the network and the desktop. The mcp package adds a few more.
_INHERITED = re.compile(
    r"LANG|LC_\w+|TZ|TMP|TMPDIR|XDG_\w+|(HTTPS?|ALL|NO)_PROXY"
    r"|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS"
    r"|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|NVM_DIR|VOLTA_HOME|(ASDF|MISE)_DATA_DIR|PYENV_ROOT",
    re.IGNORECASE,
)


def environment(config: ServerConfig, ask_shell_again: bool = False) -> dict[str, str]:
    """Pass on only what a server needs, since our environment also holds API keys."""
    inherited = {
        name: with_socks_version(value) if name.upper().endswith("_PROXY") else value
        for name, value in os.environ.items()
        if _INHERITED.fullmatch(name)
    }
    # A PyInstaller bundle puts its own libraries first, which breaks other programs.
    original = "LD_LIBRARY_PATH_ORIG" if getattr(sys, "frozen", False) else "LD_LIBRARY_PATH"
    if original in os.environ:
        inherited["LD_LIBRARY_PATH"] = os.environ[original]
    return {**inherited, "PATH": search_path(inherited, ask_shell_again), **config.env}


def folder(config: ServerConfig, home: Path) -> Path:
    """The server's working directory, which does not depend on where Stepglass was started."""
    path = home / _expand_home(config.cwd)
    if not path.is_dir():
        raise StepglassError(tr("The folder {path} does not exist. Fix “cwd”.", path=path))
    return path


def command_line(config: ServerConfig, cwd: Path) -> tuple[list[str], dict[str, str]]:
    """The program with its arguments, and its environment. This may block."""
    # Some programs take the whole line as "command".
    readings = [[config.command], split_line(config.command) or [config.command]]
    for ask_shell_again in (False, True):  # it may have been installed since
        variables = environment(config, ask_shell_again)
        for program, *args in readings:
            program = _expand_home(program)
            where = str(cwd / program) if re.search(r"[/\\]", program) else program
            if found := shutil.which(where, path=variables["PATH"]):
                beside = str(Path(found).parent)
                if shutil.which("node", path=beside) and where != Path(where).name:
                    # A version manager's npx needs the node of its own folder.
                    variables["PATH"] = os.pathsep.join([beside, variables["PATH"]])
                return [found, *map(_expand_home, [*args, *config.args])], variables
    raise StepglassError(
        tr(
            "The program “{program}” was not found. Install it, or give its full path.",
            program=config.command if config.args else readings[1][0],
        )
    )


def _expand_home(word: str) -> str:
    if word != "~" and not word.startswith(("~/", "~\\")):
        return word
    rest = word[2:].replace("\\", "/") if word.startswith("~\\") else word[2:]
    return str(Path.home() / rest)
