"""Build the double-click program for this system into dist/, try it, and pack it."""

import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from install import PINS, ROOT, WINDOWS, find_uv, run
from system_packages import apt_install, missing_packages

PARTS = ROOT / "scripts" / "bundling"
DIST = ROOT / "dist"
MACOS = sys.platform == "darwin"
BUNDLE = DIST / ("Stepglass.app" if MACOS else "Stepglass")


def environment(work: Path) -> Path:
    """A Python that holds the wheel, its pinned dependencies and PyInstaller, and nothing else."""
    uv, python = find_uv(), work / "environment" / ("Scripts" if WINDOWS else "bin") / "python"
    run(uv, "build", "--quiet", "--out-dir", work)  # by way of the sdist, so nothing stale gets in
    (wheel,) = work.glob("*.whl")
    base = sys.executable if sys.version_info >= (3, 11) else "3.12"
    run(uv, "venv", "--quiet", "--python", base, work / "environment")
    run(
        *(uv, "pip", "install", "--quiet", "--no-config", "--python", work / "environment"),
        *("--constraints", PINS, f"stepglass[bundle] @ {wheel.as_uri()}"),
    )
    return python


def build(python: Path, work: Path) -> None:
    icon = work / "stepglass.png"
    run(python, PARTS / "icon.py", icon)
    run(
        *(python, "-I", "-m", "PyInstaller", "--noconfirm", "--log-level", "WARN"),
        *("--workpath", work, "--distpath", DIST, PARTS / "stepglass.spec", "--", icon),
    )
    if not MACOS:  # an .app is signed by now, and holds its own
        shutil.copy(ROOT / "LICENSE", BUNDLE)
    if sys.platform == "linux":
        shutil.copy(icon, BUNDLE)
        write_launcher(BUNDLE / "Stepglass.desktop")


def write_launcher(path: Path) -> None:
    """%k is the launcher's own path, so the folder can be moved."""
    command = r'sh -c "exec \\"\\$(dirname \\"\\$0\\")/stepglass\\"" %k'
    entry = (ROOT / "resources" / "stepglass.desktop").read_text(encoding="utf-8")
    path.write_text(entry.format(command=command, icon="stepglass"), encoding="utf-8")
    path.chmod(0o755)


def pack() -> str:
    name = DIST / f"Stepglass-{platform.system()}-{platform.machine()}".replace("Darwin", "macOS")
    if MACOS:  # Python's zip would lose the links that the signature covers
        run("ditto", "-c", "-k", "--keepParent", BUNDLE, f"{name}.zip")
        return f"{name}.zip"
    return shutil.make_archive(str(name), "zip" if WINDOWS else "gztar", DIST, BUNDLE.name)


if __name__ == "__main__":
    if sys.platform == "linux":  # PyInstaller copies the libraries that it finds here
        apt_install(missing_packages(tests=False) + ["binutils"] * (not shutil.which("objdump")))
    with tempfile.TemporaryDirectory(prefix="stepglass-bundle-") as folder:
        python = environment(Path(folder))
        build(python, Path(folder))
        if subprocess.call([python, PARTS / "smoke.py", BUNDLE]):
            sys.exit(f"{BUNDLE} failed its smoke test, and was not packed.")
    print(pack())
