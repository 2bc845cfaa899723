"""What the benchmarks stand on: an endpoint, an empty home, and a window to watch."""

import os
import re
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

Line = tuple[str, str, str, bool]  # the measure, our figure, the floor or target, and if it is met

HERE = Path(__file__).parent
SETTINGS = """\
[model]
url = "{url}"
model = "loopback"
{model}

[limits]
max_steps = 100000

[weather]
geocoding_url = "{url}/search"
forecast_url = "{url}/forecast"

[web]
search_url = "{url}/search"
"""


@contextmanager
def started(*command: str | Path, **environment: str) -> Iterator[subprocess.Popen[str]]:
    """A program on pipes, and which ends with the block."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, env=os.environ | environment) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def endpoint(delay: float = 0) -> Iterator[str]:
    """The address of loopback.py, running in a process of its own."""
    with started(sys.executable, HERE / "loopback.py", str(delay)) as process:
        yield process.stdout.readline().strip()


@contextmanager
def home(url: str, model: str = "") -> Iterator[Path]:
    """A new home that knows no address but `url`. `model` adds lines to its [model] table."""
    with tempfile.TemporaryDirectory(prefix="stepglass-") as folder:
        Path(folder, "settings.toml").write_text(SETTINGS.format(url=url, model=model))
        os.environ |= {"STEPGLASS_HOME": folder, "STEPGLASS_MODELS": f"{folder}/models"}
        yield Path(folder)


class Window:
    """typist.py, from the outside."""

    def __init__(self, process: subprocess.Popen[str], began: float) -> None:
        self._process, self._facts = process, Path(f"/proc/{process.pid}")
        self.seconds_to_typing, self.seconds_to_whole = (at - began for at in self._done())

    def order(self, line: str) -> None:
        print(line, file=self._process.stdin, flush=True)
        self._done()

    def pss_mib(self) -> float:
        return int(re.search(r"Pss: +(\d+)", (self._facts / "smaps_rollup").read_text())[1]) / 1024

    def cpu_seconds(self) -> float:
        user, system = (self._facts / "stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def _done(self) -> list[float]:
        if not select.select([self._process.stdout], [], [], 60)[0]:
            raise TimeoutError("the window has said nothing for a minute")
        typed, now = self._process.stdout.readline().split()
        return [float(typed), float(now)]


@contextmanager
def window(kind: Literal["bare", "stepglass"]) -> Iterator[Window]:
    began = time.monotonic()
    with started(sys.executable, HERE / "typist.py", kind) as process:
        yield Window(process, began)
