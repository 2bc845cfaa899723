"""Where to look for a server's program. A desktop launch does not get the shell's PATH."""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

SHELL_SECONDS = 5
_MARK = "stepglass-path"
# Installers and version managers, below the user's folder. The newest version comes first.
_IN_HOME = (
    ".local/bin",
    ".volta/bin",
    ".asdf/shims",
    ".local/share/mise/shims",
    ".nodenv/shims",
    ".pyenv/shims",
    ".nvm/versions/node/*/bin",
    ".config/nvm/versions/node/*/bin",
    ".local/share/nvm/*/bin",
    ".local/share/fnm/node-versions/*/installation/bin",
    ".fnm/node-versions/*/installation/bin",
    "Library/Application Support/fnm/node-versions/*/installation/bin",
    "n/bin",
    ".npm-global/bin",
    ".local/share/pnpm",
    "Library/pnpm",
    ".bun/bin",
    ".deno/bin",
    ".cargo/bin",
    "go/bin",
    "AppData/Roaming/npm",
    "AppData/Roaming/fnm/node-versions/*/installation",
    "AppData/*/nvm/v*",
    "AppData/Local/Volta/bin",
    "AppData/Local/Microsoft/WinGet/Links",
    "scoop/shims",
)
_IN_SYSTEM = ("/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin", "/snap/bin")

_asked_shells: dict[tuple[str, Path], list[str]] = {}


def search_path(inherited: Mapping[str, str], ask_again: bool = False) -> str:
    """What the user's shell would search, and then the usual folders. This may block."""
    ours, shell = os.get_exec_path(), (os.environ.get("SHELL", ""), Path.home())
    from_terminal = os.environ.get("TERM", "dumb") not in ("dumb", "linux")
    if ask_again or not (from_terminal or shell in _asked_shells):
        _asked_shells[shell] = _ask_shell(shell[0], inherited)
    theirs = _asked_shells.get(shell, [])
    folders = [*ours, *theirs] if from_terminal else [*theirs, *ours]
    for pattern in _IN_HOME:
        with suppress(OSError):
            folders += map(str, sorted(Path.home().glob(pattern), key=_version, reverse=True))
    folders += filter(os.path.isdir, _IN_SYSTEM)
    return os.pathsep.join(dict.fromkeys(folders))


def _version(folder: Path) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", str(folder))]


def _ask_shell(shell: str, inherited: Mapping[str, str]) -> list[str]:
    if os.name != "posix" or not shell:
        return []
    given = {name: os.environ[name] for name in ("HOME", "USER", "PATH") if name in os.environ}
    folders = []
    # Bash reads .bashrc only if it is not a login shell.
    for flags in (["-i"], ["-i", "-l"]) if Path(shell).name == "bash" else (["-i", "-l"],):
        # A pipe would stay open for as long as an agent that the shell starts.
        with suppress(OSError, subprocess.SubprocessError), tempfile.TemporaryFile() as output:
            subprocess.run(
                [shell, *flags, "-c", f"echo {_MARK}; printenv PATH"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
                env={**inherited, **given},
                timeout=SHELL_SECONDS,
                start_new_session=True,  # or it would take over our terminal
            )
            output.seek(0)
            if found := re.search(rf"{_MARK}\n(.+)", os.fsdecode(output.read(2**20))):
                folders.append(list(filter(os.path.isabs, found[1].split(os.pathsep))))
    # What either shell adds goes before what both took over from us.
    merged = [folder for each in folders for folder in each]
    return sorted(merged, key=set(os.get_exec_path()).__contains__)
