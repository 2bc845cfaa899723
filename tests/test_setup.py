import re
import runpy
import shutil
import subprocess
import sys
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.shared import REPOSITORY


def test_with_nothing_installed_the_launcher_gives_the_readmes_command(tmp_path):
    launcher = shutil.copy(REPOSITORY / "main.py", tmp_path)
    ran = subprocess.run([sys.executable, "-I", "-S", launcher], capture_output=True, text=True)
    assert ran.returncode == 1
    assert ran.stderr.rstrip().endswith(" scripts/start.py")


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    """If this fails, run `python3 scripts/pin.py`."""
    pins = re.findall(r"^([\w-]+)==(\S+)", (REPOSITORY / "constraints.txt").read_text(), re.M)
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_bytes().decode())["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    for wanted in map(Requirement, project["dependencies"] + extras):
        versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
        assert versions, wanted
        fits = any if wanted.marker else all  # a bound for one system leaves the others' pin free
        assert fits(version in wanted.specifier for version in versions), wanted


def test_a_system_that_the_pins_are_not_built_for_is_told_what_it_needs():
    systems = runpy.run_path(REPOSITORY / "scripts" / "supported_systems.py")
    macos, linux = systems["macos_problem"], systems["linux_problem"]
    assert "x64 Python" in systems["windows_problem"]("win-arm64")
    assert not systems["windows_problem"]("win-amd64")
    assert "macOS 14 or later" in macos("13.6.1")
    assert "glibc 2.34 or later" in linux("x86_64", "2.31")
    assert "glibc 2.39 or later" in linux("aarch64", "2.36")
    assert "no glibc" in linux("x86_64", "")
    assert "armv7l" in linux("armv7l", "2.41")
    assert not any([macos("14.0"), macos("26.1"), linux("x86_64", "2.34")])


def test_the_pins_name_no_registry():
    assert not re.search("://|^-", (REPOSITORY / "constraints.txt").read_text(), re.M)
