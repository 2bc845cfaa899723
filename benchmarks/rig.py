"""What the benchmarks stand on: an endpoint, an empty home, and readings of a process."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
    """A program whose output can be read, and which ends with the block."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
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


def pss_mib(pid: int) -> float:
    return int(re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) / 1024


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
