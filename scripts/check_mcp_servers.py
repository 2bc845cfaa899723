"""Call five published MCP servers through the real window: python scripts/check_mcp_servers.py

On Debian it needs: apt-get install xvfb xdotool git nodejs npm
The first run installs the servers in --servers. Later runs need no network. It makes its own
display and home. The model is a script, served on loopback.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import platformdirs
from check_fcitx import output, start, wait_for
from PIL import ImageGrab

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.endpoint import Endpoint, calls

FROM_PYPI = ["mcp-server-time==2026.10.19", "mcp-server-git==2026.10.19"]
FROM_NPM = [
    f"@modelcontextprotocol/server-{name}@2026.8.31"
    for name in ("everything", "filesystem", "memory")
]
MAX_GREETINGS = 8
SETTINGS = """
language = "en"
weather = { geocoding_url = "http://127.0.0.1:9", forecast_url = "http://127.0.0.1:9" }
web.search_url = "http://127.0.0.1:9"
"""
# The SSE server would listen on every address of this computer.
ON_LOOPBACK = """
const { Server } = require("net"), listen = Server.prototype.listen;
Server.prototype.listen = function (port, ready) {
  return listen.call(this, port, "127.0.0.1", ready);
};
"""


def install(folder):
    done, wanted = folder / "installed.txt", "\n".join([*FROM_PYPI, *FROM_NPM])
    if done.exists() and done.read_text() == wanted:
        return
    print(f"Installing the servers in {folder}")
    uv, python = [sys.executable, "-m", "uv", "-q"], folder / "python"
    for command in (
        [*uv, "venv", "--clear", "--python", sys.executable, python],
        [*uv, "pip", "install", "--compile-bytecode", "--python", python, *FROM_PYPI],
        ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder / "npm", *FROM_NPM],
    ):
        subprocess.run(command, check=True)
    done.write_text(wanted)


def start_sse_server(stack, root, program):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (preload := root / "loopback.cjs").write_text(ON_LOOPBACK)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    node = [shutil.which("node"), "--require", preload]
    start(stack, *node, program, "sse", env={"PORT": str(port)}, **quiet)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for("the SSE server", listens)
    return f"http://127.0.0.1:{port}/sse"


def prepare(stack, root, servers):
    """The entries of mcp.json, and for each a tool, its arguments and what its result must hold."""
    python, npm = servers / "python" / "bin", servers / "npm" / "node_modules" / ".bin"
    (nvm := root / ".nvm" / "versions" / "node" / "v20.0.0" / "bin").mkdir(parents=True)
    (nvm / "node").symlink_to(shutil.which("node"))
    (nvm / "mcp-server-memory").symlink_to(npm / "mcp-server-memory")
    (work := root / "My Files").mkdir()
    (work / "tea.txt").write_text("Longjing, 80 degrees")
    subprocess.run(["git", "init", "-q", work], check=True)
    entries = {
        "time": {"command": str(python / "mcp-server-time")},
        "git": {"command": str(python / "mcp-server-git")},
        "files": {"command": f'"{npm}/mcp-server-filesystem" "~/My Files"'},
        "memory-on-nvm": {
            "command": "mcp-server-memory",
            "env": {"MEMORY_FILE_PATH": "${userHome}/memory.jsonl"},
        },
        "everything-over-sse": {
            "url": start_sse_server(stack, root, npm / "mcp-server-everything")
        },
    }
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Shanghai"}
    entity = {"name": "Lin", "entityType": "person", "observations": ["likes oolong"]}
    return entries, [
        ("time__convert_time", {"time": "12:00", **zones}, "T20:00:00+08:00"),
        ("git__git_status", {"repo_path": str(work)}, "tea.txt"),
        ("files__read_text_file", {"path": str(work / "tea.txt")}, "Longjing, 80 degrees"),
        ("memory-on-nvm__create_entities", {"entities": [entity]}, "likes oolong"),
        ("everything-over-sse__get-sum", {"a": 87, "b": 15}, "102"),
    ]


def start_window(stack, root, entries, endpoint):
    """Start it as a desktop would: with no shell, and a PATH that holds no Node.js."""
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    screen = ["-screen", "0", "1366x768x24"]
    display = start(stack, "Xvfb", "-noreset", "-displayfd", "1", *screen, **quiet)
    os.environ["DISPLAY"] = f":{display.stdout.readline().strip()}"
    (home := root / "home").mkdir()
    (home / "settings.toml").write_text(SETTINGS)
    (home / "mcp.json").write_text(json.dumps({"mcpServers": entries}))
    (path := root / "bin").mkdir()
    (path / "git").symlink_to(shutil.which("git"))
    variables = {
        **{name: os.environ[name] for name in ("DISPLAY", "PYTHONPATH") if name in os.environ},
        "HOME": root,
        "XDG_RUNTIME_DIR": root,
        "PATH": path,
        "LANG": "C.UTF-8",
        "STEPGLASS_HOME": home,
        "LLM_API_URL": endpoint.url,
        "LLM_MODEL_NAME": "scripted",
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    }
    start(stack, sys.executable, "-m", "stepglass.ui", env=variables)


def check(stack, root, servers, picture):
    def focus():
        return output("xdotool", "getwindowfocus", "getwindowname")

    def send(text):
        before = len(endpoint.bodies)
        output("xdotool", "type", text)
        output("xdotool", "key", "Return")
        wait_for("a request", lambda: len(endpoint.bodies) > before)
        time.sleep(1)  # for the reply to be shown
        return endpoint.requests[before]

    def approve_until(requests):
        if len(endpoint.bodies) < requests and focus().startswith("Approve"):
            output("xdotool", "key", "ctrl+Return")  # the dialog ignores it for half a second
        return len(endpoint.bodies) >= requests

    entries, cases = prepare(stack, root, servers)
    endpoint = Endpoint()
    start_window(stack, root, entries, endpoint)
    if picture:  # after a failure too
        stack.callback(lambda: ImageGrab.grab(xdisplay=os.environ["DISPLAY"]).save(picture))
    wait_for("the window", lambda: "Stepglass" in focus())
    time.sleep(1)
    # On a busy computer, the first message goes on without the servers that are still starting.
    for _ in range(MAX_GREETINGS):
        offered = {tool["function"]["name"] for tool in send("Hello.")["tools"]}
        if not (missing := [tool for tool, _, _ in cases if tool not in offered]):
            break
        print(f"Not offered yet: {', '.join(missing)}")
        time.sleep(10)
    first = len(endpoint.bodies)
    endpoint.play(*(calls(tool, **arguments) for tool, arguments, _ in cases))
    send("Try each server.")
    failed = 0
    for number, (tool, _, wanted) in enumerate(cases, first + 2):
        wait_for(f"the result of {tool}", lambda number=number: approve_until(number))
        result = endpoint.requests[number - 1]["messages"][-1]["content"]
        passed = wanted in result and not result.startswith("Error")
        failed += not passed
        print("ok    " if passed else "FAILED", f"{tool}: {' '.join(result.split())[:100]}")
    time.sleep(1)  # for the answer to be shown
    print(f"{len(cases) - failed} passed, {failed} failed")
    return bool(failed or endpoint.objections)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    default = platformdirs.user_cache_path("stepglass-mcp-check")
    parser.add_argument("--servers", type=Path, default=default, help=f"default: {default}")
    parser.add_argument("--picture", type=Path, help="save a screenshot at the end")
    options = parser.parse_args()
    if not all(map(shutil.which, ("Xvfb", "xdotool", "git", "node", "npm"))):
        sys.exit(__doc__)
    install(options.servers.resolve())
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as processes:
        sys.exit(check(processes, Path(scratch), options.servers.resolve(), options.picture))
