"""The package as people get it. Use it with `from support.wheel import installed  # noqa: F401`."""

import os
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from uv import find_uv_bin

from support.shared import REPOSITORY

FOLDERS = {
    "agent": "stepglass",
    "ui": "stepglass/ui",
    "resources": "stepglass/resources",
    "docs": "stepglass/manual",
}


@dataclass(frozen=True)
class Installed:
    source: Path  # the copy of the tree that was built
    wheel: Path
    python: Path
    stepglass: Path  # the command


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    return _install(tmp_path_factory.getbasetemp() / "wheel")


@cache  # each test module that imports the fixture gets a fixture of its own
def _install(root):
    source, environment = root / "source", root / "environment"
    for folder in FOLDERS:
        shutil.copytree(REPOSITORY / folder, source / folder)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, source)
    _uv("build", "--wheel", "--no-build-isolation", "--python", sys.executable, "-o", root, source)
    (wheel,) = root.glob("*.whl")
    _uv("venv", "--python", sys.executable, environment)
    _uv("pip", "install", "--no-deps", "--python", environment, wheel)
    # Borrow our dependencies. Their folder's own .pth files, the editable install's, go unread.
    paths = sysconfig.get_paths("venv", {"base": environment, "platbase": environment})
    borrowed = f"import sys; sys.path.append({sysconfig.get_path('purelib')!a})"
    Path(paths["purelib"], "dependencies.pth").write_text(borrowed, encoding="ascii")
    scripts, suffix = Path(paths["scripts"]), ".exe" if os.name == "nt" else ""
    return Installed(source, wheel, scripts / f"python{suffix}", scripts / f"stepglass{suffix}")


def _uv(*args):
    subprocess.run([find_uv_bin(), "--quiet", "--no-config", "--offline", *args], check=True)
