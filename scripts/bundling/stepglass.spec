# PyInstaller's recipe. scripts/bundle.py runs it, with the icon's path as its one argument.

import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

ICON = sys.argv[1]
LEFT_OUT = {"antigravity", "idlelib", "test", "this", "turtledemo"}
# Every desktop has these, and an older copy would not suit its drivers or its font settings.
THE_SYSTEMS_OWN = ("libstdc++.so", "libgcc_s.so", "libfontconfig.so", "libfreetype.so")
# A copy of GTK would look for its builder's modules and themes. Qt does without it.
GTK = ("libqgtk3", "libgtk", "libgdk", "libatk", "libatspi", "libcairo", "libpango", "libepoxy")


def whole(package):
    return collect_submodules(package, lambda name: not name.endswith("__main__"), "ignore")


# A person's own tool may import any of the standard library.
standard = [name for name in sorted(sys.stdlib_module_names - LEFT_OUT) if find_spec(name)]
packages = [name for name in standard if find_spec(name).submodule_search_locations]
analysis = Analysis(
    [str(Path(SPECPATH, "entry.py"))],
    hiddenimports=[
        *standard,
        *(module for name in ("stepglass", *packages) for module in whole(name)),
        *whole("anyio"),  # it finds its backend by name
        *whole("chardet"),  # its compiled modules import others unseen
        "socksio",
    ],
    datas=[
        *copy_metadata("stepglass", recursive=True),  # versions, plugins and licences
        *collect_data_files("stepglass"),
        *collect_data_files("chardet"),
        *collect_data_files("latex2mathml"),
        *collect_data_files("ziafont"),
        *collect_data_files("emoji"),
        *collect_data_files("ziamath"),
        *collect_data_files("tzdata"),
    ],
    excludes=[*LEFT_OUT, "PyInstaller", "setuptools"],
)
unwanted = (*THE_SYSTEMS_OWN, *GTK) if sys.platform == "linux" else ()
binaries = [each for each in analysis.binaries if not Path(each[0]).name.startswith(unwanted)]
archive = PYZ(analysis.pure)


def program(name, console):
    icon = None if sys.platform == "linux" else ICON
    return EXE(
        archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon
    )


programs = [program("stepglass" if sys.platform == "linux" else "Stepglass", console=False)]
if sys.platform == "win32":  # a terminal neither waits for a windowed program nor shows its output
    programs.append(program("stepglass-cli", console=True))
folder = COLLECT(*programs, binaries, analysis.datas, name="Stepglass")
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Stepglass.app",
        icon=ICON,
        bundle_identifier="app.stepglass.Stepglass",
        version=version("stepglass"),
        info_plist={"CFBundleLocalizations": ["en", "zh-Hans"], "NSHighResolutionCapable": True},
    )
