"""Put this installation in the applications menu."""

import os
import plistlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import platformdirs

from .. import resources
from ..base.atomic import write_atomically
from ..base.errors import StepglassError
from ..base.language import tr

ICON = resources.ROOT / "icons" / "stepglass.svg"


def add_to_menu() -> Path:
    """Write the entry, and return where it is."""
    frozen = getattr(sys, "frozen", False)
    command = [sys.executable] if frozen else [sys.executable, "-m", "stepglass.ui"]
    write = {"win32": _shortcut, "darwin": _application}.get(sys.platform, _desktop_entry)
    try:
        return write(command)
    except (OSError, subprocess.CalledProcessError) as error:
        raise StepglassError(
            tr("Cannot add the menu entry: {cause}. Check the folder's permissions.", cause=error)
        ) from error


def _desktop_entry(command: list[str]) -> Path:
    def quoted(word: str) -> str:  # escaped once as an argument, and again as a value
        argument = re.sub(r'(["`$\\])', r"\\\1", word).replace("%", "%%")
        return '"' + argument.replace("\\", "\\\\") + '"'

    entry = resources.read("stepglass.desktop")
    path = platformdirs.user_data_path() / "applications" / "stepglass.desktop"
    write_atomically(path, entry.format(command=" ".join(map(quoted, command)), icon=ICON).encode())
    return path


def _application(command: list[str]) -> Path:
    application = Path.home() / "Applications" / "Stepglass Launcher.app"
    script = application / "Contents" / "MacOS" / "stepglass"
    write_atomically(script, f"#!/bin/sh\nexec {shlex.join(command)}\n".encode())
    script.chmod(0o755)
    info = {"CFBundleName": "Stepglass", "CFBundleExecutable": script.name}
    write_atomically(application / "Contents" / "Info.plist", plistlib.dumps(info))
    return application


def _shortcut(command: list[str]) -> Path:
    path = Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs/Stepglass.lnk")
    program = re.sub(r"python\.exe$", "pythonw.exe", command[0])  # the one with no console
    values = {"LINK": str(path), "PROGRAM": program, "WORDS": " ".join(command[1:])}
    script = (
        "$s = (New-Object -ComObject WScript.Shell).CreateShortcut($env:LINK); "
        "$s.TargetPath = $env:PROGRAM; $s.Arguments = [string]$env:WORDS; $s.Save()"
    )
    powershell = ["powershell", "-NoProfile", "-NonInteractive", "-Command", script]
    subprocess.run(powershell, env=os.environ | values, check=True, capture_output=True)
    return path
