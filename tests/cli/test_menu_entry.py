import configparser
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from stepglass.cli.menu_entry import add_to_menu


@pytest.mark.skipif(sys.platform != "linux", reason="it reads a freedesktop entry")
def test_the_menu_entry_starts_this_installation(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    file = configparser.ConfigParser(interpolation=None)
    file.read(add_to_menu(), encoding="utf-8")
    entry = file["Desktop Entry"]
    assert Path(entry["Icon"]).is_file()
    assert subprocess.check_output([*shlex.split(entry["Exec"]), "--version"]).startswith(
        b"Stepglass"
    )
