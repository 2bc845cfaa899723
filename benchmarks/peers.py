"""A step of a 200-step tool loop, beside two agent libraries. uv fetches them."""

import sys

import rig
from steps import STEPS, one_tool_home, time_a_step
from uv import find_uv_bin

QUIET = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "PYDANTIC_AI_NO_BANNER": "1",
    "NO_PROXY": "127.0.0.1",
    "UV_SYSTEM_CERTS": "1",
}


def measure() -> list[rig.Line]:
    with rig.endpoint() as url, one_tool_home(url):
        apart = [
            find_uv_bin(),
            "run",
            "--quiet",
            "--no-config",
            "--python",
            sys.executable,
            "--script",
        ]
        ours = time_a_step("stepglass", url)
        agents = time_a_step("openai_agents", url, apart, **QUIET)
        pydantic = time_a_step("pydantic_ai", url, apart, **QUIET)

    def line(measure: str, kind: int) -> rig.Line:
        share = ours[kind] / min(agents[kind], pydantic[kind])
        return (
            measure,
            f"{ours[kind]:.1f} ms ({share:.2f} of the faster)",
            f"at most half of the faster of openai-agents, {agents[kind]:.1f} ms, and "
            f"pydantic-ai, {pydantic[kind]:.1f} ms",
            share <= 0.5,
        )

    return [
        line(f"A step of a {STEPS}-step loop, beside other libraries", 0),
        line("The same, in processor time", 1),
    ]
