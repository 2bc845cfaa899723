"""What Linux must provide, and how Debian and Ubuntu install it."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgomp.so.1": "libgomp1",  # for the built-in model; the rest is for Qt
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-render.so.0": "libxcb-render0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-shm.so.0": "libxcb-shm0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-util.so.1": "libxcb-util1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
TEST_PROGRAMS = {
    "Xvfb": "xvfb",
    "dbus-run-session": "dbus",
    "dbus-send": "dbus",
    "git": "git",
    "gnome-keyring-daemon": "gnome-keyring",
    "xdotool": "xdotool",
}
# A new system often installs its own updates, and holds the lock on packages meanwhile.
APT_OPTIONS = "-o=Dpkg::Use-Pty=0 -o=DPkg::Lock::Timeout=120"


def missing_packages(tests: bool) -> list[str]:
    present = output_of(shutil.which("ldconfig") or "/sbin/ldconfig", "-p").split()
    missing = {package for library, package in LIBRARIES.items() if library not in present}
    if not output_of("fc-list", ":lang=zh-cn", "family"):
        missing |= {"fontconfig", "fonts-noto-cjk"}
    if tests:
        missing |= {package for name, package in TEST_PROGRAMS.items() if not shutil.which(name)}
    return sorted(missing)


def apt_install(packages: list[str]) -> bool:
    """False, with advice, if they could not be installed: much still works without them."""
    if not packages:
        return True
    names = " ".join(packages)
    install = f"apt-get install -y -qq --no-install-recommends {names}"
    is_root = sys.platform != "win32" and os.geteuid() == 0
    if shutil.which("apt-get") and (is_root or shutil.which("sudo")):
        print(f"Installing system packages: {names}", file=sys.stderr)
        # One unreachable source fails the update, though ours may be fine.
        script = f"apt-get update -qq; DEBIAN_FRONTEND=noninteractive {install} {APT_OPTIONS}"
        command = [*([] if is_root else ["sudo"]), "sh", "-c", script]
        if subprocess.call(command, stdout=subprocess.DEVNULL) == 0:
            return True
    print(
        "Some system packages are missing. On Debian or Ubuntu, run this as root; "
        f"elsewhere, install their equivalents:\n\n    apt-get update; {install}\n",
        file=sys.stderr,
    )
    return False


def output_of(*command: str | Path) -> str:
    """What a program prints, or "" if it is missing or fails."""
    try:
        return subprocess.check_output(command, stderr=subprocess.DEVNULL).decode(errors="replace")
    except (OSError, subprocess.CalledProcessError):
        return ""
