"""Lets people type with Fcitx 5. Qt's wheel has no plugin for it, but Fcitx also speaks IBus."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QLibraryInfo


@contextmanager
def fcitx_through_ibus() -> Iterator[None]:
    """Make the application inside this. Qt reads the variables once, as it starts.

    They are put back afterwards, because a program that we start may have its own plugin.
    """
    wanted = ibus_variables(os.environ) if sys.platform == "linux" else {}
    before = {name: os.environ.get(name) for name in wanted}
    os.environ.update(wanted)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def ibus_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables to set: none, unless the user uses Fcitx and Qt cannot reach it."""
    name = "QT_IM_MODULES" if environment.get("QT_IM_MODULES") else "QT_IM_MODULE"
    modules = environment.get(name, "").lower().split(";")
    # Qt 6 has no XIM. On Wayland, with no module named, the compositor talks to Fcitx.
    relies_on_xim = modules == ["xim"] or (modules == [""] and not _is_wayland(environment))
    if relies_on_xim and "@im=fcitx" in environment.get("XMODIFIERS", "").lower():
        modules = ["fcitx"]
    if not any(each.startswith("fcitx") for each in modules) or _has_plugin(environment):
        return {}
    replaced = ("ibus" if each.startswith("fcitx") else each for each in modules)
    return {name: ";".join(dict.fromkeys(replaced)), "IBUS_USE_PORTAL": "1"}


def _is_wayland(environment: Mapping[str, str]) -> bool:
    platform = environment.get("QT_QPA_PLATFORM")
    return platform.startswith("wayland") if platform else bool(environment.get("WAYLAND_DISPLAY"))


def _has_plugin(environment: Mapping[str, str]) -> bool:
    own = QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath)
    folders = filter(None, [own, *environment.get("QT_PLUGIN_PATH", "").split(os.pathsep)])
    return any(any(Path(each, "platforminputcontexts").glob("*fcitx*")) for each in folders)
