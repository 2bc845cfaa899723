"""Measure every line of docs/performance.md: `python benchmarks/run.py [NAME...]`.

Prints a Markdown table, and exits 1 if a target is missed or a benchmark fails. Needs Linux.
"""

import argparse
import importlib
import multiprocessing
import os
import platform
import subprocess
import sys
import traceback
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext

from rig import Line

NAMES = (
    "startup",
    "steps",
    "peers",
    "streaming",
    "opening",
    "loop_view",
    "growth",
    "turns",
    "search",
    "folder_search",
    "crowd",
    "tables",
)
WITH_A_WINDOW = {"startup", "streaming", "opening", "loop_view", "turns", "folder_search"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", metavar="NAME", nargs="*", help=", ".join(NAMES))
    names = parser.parse_args().names or NAMES
    if unknown := [name for name in names if name not in NAMES]:
        parser.error(f"there is no benchmark {unknown[0]}; choose from {', '.join(NAMES)}")
    # An installation has bytecode, and without it imports take several times as long.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for name in ("LLM_API_URL", "LLM_MODEL_NAME", "LLM_API_KEY", "WAYLAND_DISPLAY"):
        os.environ.pop(name, None)
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    os.environ["LANGUAGE"] = "en"

    print(
        f"{os.cpu_count()} cores ({platform.machine()}), Python {platform.python_version()}, "
        f"load {os.getloadavg()[0]:.1f} at the start.\n\n"
        "| Measure | Stepglass | Floor or target | Met |\n|---|---|---|---|",
        flush=True,
    )
    all_met = True
    with display() if WITH_A_WINDOW & set(names) else nullcontext():
        for name in names:
            for measure, ours, target, met in in_fresh_process(name):
                print(
                    f"| {measure} | {ours} | {target} | {'yes' if met else '**no**'} |", flush=True
                )
                all_met &= met
    return 0 if all_met else 1


def in_fresh_process(name: str) -> list[Line]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(lines_of, name).result()
        except Exception:
            traceback.print_exc()
            return [(name, "the benchmark failed", "", False)]


def lines_of(name: str) -> list[Line]:
    return importlib.import_module(name).measure()


@contextmanager
def display() -> Iterator[None]:
    """A screen of our own, so that neither a compositor nor the person's typing takes part."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            os.environ["DISPLAY"] = f":{int(server.stdout.readline())}"
            os.environ["QT_QPA_PLATFORM"] = "xcb"
            yield
        finally:
            server.terminate()


if __name__ == "__main__":
    sys.exit(main())
