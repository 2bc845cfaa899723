"""The `stepglass` command, in a process of its own."""

import json
import subprocess
import sys

PROGRAM = [sys.executable, "-m", "stepglass.ui"]


def start(*words, program=PROGRAM, **how):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*program, *words], **(pipes | how))


def run_json(*words, **how):
    """Its exit code, and the object that it printed."""
    with start(*words, "--json", **how) as process:
        out, err = process.communicate(timeout=600)
    assert out, err
    return process.returncode, json.loads(out)
