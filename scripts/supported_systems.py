"""The systems that the pins are built for. It keeps to the standard library of Python 3.9."""

from __future__ import annotations

import platform
import sys
import sysconfig

MIN_MACOS = (14,)
MIN_GLIBC = {"x86_64": (2, 34), "aarch64": (2, 39)}
_LINUX_EXAMPLES = {"x86_64": "Debian 12 or Ubuntu 22.04", "aarch64": "Debian 13 or Ubuntu 24.04"}


def unsupported_system() -> str:
    """What this computer lacks, or "". The installer's own message would blame the network."""
    if sys.maxsize < 2**32:
        return "Stepglass needs a 64-bit Python. Install one, and run this again."
    if sys.platform == "win32":
        return windows_problem(sysconfig.get_platform())
    if sys.platform == "darwin":
        return macos_problem(platform.mac_ver()[0])
    if sys.platform == "linux":
        return linux_problem(platform.machine(), platform.libc_ver()[1])
    return ""


def windows_problem(python_build: str) -> str:
    if python_build != "win-arm64":
        return ""
    return (
        "Stepglass needs the x64 Python, which Windows 11 on Arm runs too: its reader of Word "
        'files is not built for Arm. Install "Windows installer (64-bit)", and run this with it.'
    )


def macos_problem(version: str) -> str:
    if version == "10.16" or _numbers(version) >= MIN_MACOS:  # an old Python calls any new one that
        return ""
    return f"Stepglass needs macOS {MIN_MACOS[0]} or later, for Qt. This is macOS {version}."


def linux_problem(machine: str, glibc: str) -> str:
    if machine not in MIN_GLIBC:
        return f"Stepglass needs an x86-64 or Arm64 processor, for Qt. This one is {machine}."
    if _numbers(glibc) >= MIN_GLIBC[machine]:
        return ""
    major, minor = MIN_GLIBC[machine]
    return (
        f"Stepglass needs glibc {major}.{minor} or later, for Qt, as in "
        f"{_LINUX_EXAMPLES[machine]}. This system has {glibc or 'no glibc'}."
    )


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".") if part.isdigit())
