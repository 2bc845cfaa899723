"""A step of a 200-step tool loop, beside two agent libraries and a bare HTTP loop."""

import os
import subprocess
import sys

import rig
from uv import find_uv_bin

from stepglass.tools.builtin.catalogue import BUILT_IN

STEPS = 200
QUIET = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "PYDANTIC_AI_NO_BANNER": "1",
    "NO_PROXY": "127.0.0.1",
    "UV_SYSTEM_CERTS": "1",
}


def measure() -> list[rig.Line]:
    with rig.endpoint() as url, rig.home(url) as home:
        with (home / "settings.toml").open("a") as settings:  # so that all offer the one tool
            settings.write(f"[tools]\noff = {[each.name for each in BUILT_IN]}\n")
        apart = [
            find_uv_bin(),
            "run",
            "--quiet",
            "--no-config",
            "--python",
            sys.executable,
            "--script",
        ]

        def step(python: list[str], way: str) -> tuple[float, float]:
            command = [*python, rig.HERE / "loops.py", way, url, str(STEPS)]
            clock, processor = subprocess.check_output(command, env=os.environ | QUIET).split()
            return float(clock), float(processor)

        ours, bare = step([sys.executable], "stepglass"), step([sys.executable], "bare")
        agents, pydantic = step(apart, "openai_agents"), step(apart, "pydantic_ai")

    def line(measure: str, kind: int) -> rig.Line:
        share = ours[kind] / min(agents[kind], pydantic[kind])
        return (
            measure,
            f"{ours[kind]:.1f} ms ({share:.2f} of the faster)",
            f"at most half of the faster of openai-agents, {agents[kind]:.1f} ms, and "
            f"pydantic-ai, {pydantic[kind]:.1f} ms; a bare HTTP loop takes {bare[kind]:.1f} ms",
            share <= 0.5,
        )

    return [
        line(f"A step of a {STEPS}-step loop, with the durable log", 0),
        line("The same, in processor time", 1),
    ]
