import json
import os
from pathlib import Path

import pytest

from stepglass.base.errors import StepglassError
from stepglass.tools.mcp.config import read_pasted
from stepglass.tools.mcp.launch import command_line
from support.shared import require


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """The person's folder, and the bare environment of a program opened by a double-click."""
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("TERM", "SHELL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", os.defpath)
    return tmp_path


def install(path):
    path = path.with_suffix(".exe") if os.name == "nt" else path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o755)
    return path


def launch(command, *args):
    config = read_pasted(json.dumps({"a": {"command": command, "args": args}}))["a"]
    (program, *args), variables = command_line(config, Path.home())
    return Path(program), args, variables


@pytest.mark.parametrize(
    "folder", [".nvm/versions/node/v@/bin", ".local/share/fnm/node-versions/v@/installation/bin"]
)
def test_the_newest_version_of_a_version_manager_is_found(user, folder):
    _, newest = (install(user / folder.replace("@", v) / "tea") for v in ("9.0.0", "22.1.0"))
    program, _, variables = launch("tea")
    assert program == newest and str(newest.parent) in variables["PATH"]


@pytest.mark.parametrize("startup_file", [".bashrc", ".profile"])
def test_the_program_is_the_one_that_the_shell_would_find(user, monkeypatch, startup_file):
    require(Path("/bin/bash").exists(), "there is no bash")
    monkeypatch.setenv("SHELL", "/bin/bash")
    monkeypatch.setenv("PATH", f"{install(user / 'system' / 'tea').parent}:{os.defpath}")
    monkeypatch.setattr("stepglass.tools.mcp.search_path.SHELL_SECONDS", 60)
    (user / startup_file).write_text('echo Welcome\nexport PATH="$HOME/my tools:$PATH"\n')
    chosen = install(user / "my tools" / "tea")
    assert launch("tea")[0] == chosen


def test_a_shell_that_hangs_is_not_waited_for(user, monkeypatch):
    require(os.name == "posix", "only POSIX systems ask a shell")
    install(user / "shell").write_text("#!/bin/sh\nexec sleep 600\n")
    monkeypatch.setenv("SHELL", str(user / "shell"))
    monkeypatch.setattr("stepglass.tools.mcp.search_path.SHELL_SECONDS", 0.05)
    with pytest.raises(StepglassError, match="“tea” was not found"):
        launch("tea")


def test_npx_given_by_its_path_gets_the_node_beside_it(user):
    npx, _ = (install(user / "node22" / name) for name in ("npx", "node"))
    assert launch(str(npx))[2]["PATH"].startswith(f"{npx.parent}{os.pathsep}")


def test_a_server_can_reach_the_desktop(user, monkeypatch):
    desktop = {"DISPLAY": ":7", "XAUTHORITY": "/a", "DBUS_SESSION_BUS_ADDRESS": "unix:path=/b"}
    for name, value in {**desktop, "ALL_PROXY": "socks://127.0.0.1:9", "A_KEY": "secret"}.items():
        monkeypatch.setenv(name, value)
    variables = launch(str(install(user / "tea")))[2]
    assert desktop.items() <= variables.items() and "A_KEY" not in variables
    assert variables["ALL_PROXY"] == "socks5://127.0.0.1:9"


@pytest.mark.parametrize(
    ("line", "args"),
    [
        ("@", []),
        ('"@"', []),
        ('"@" --port 80', ["--port", "80"]),
        ('"@" "My Files"', ["My Files"]),
        ("'@' --in='My Files' O'Brien", ["--in=My Files", "O'Brien"]),
        ("“@” “我的 文件”", ["我的 文件"]),
        ('"@" C:\\new\\a "D:\\My Files\\" ""', ["C:\\new\\a", "D:\\My Files\\", ""]),
        ('"@" "{\\"a\\":1}"', ['{"a":1}']),
    ],
)
def test_a_whole_command_line_may_stand_as_the_command(user, line, args):
    program = install(user / "Program Files" / "tea")
    assert launch(line.replace("@", str(program)), "last")[:2] == (program, [*args, "last"])


@pytest.mark.parametrize("slash", ["/", "\\"])
def test_a_tilde_is_the_users_folder(user, slash):
    program = install(user / "bin" / "tea")
    line = f'~/bin/{program.name} "~/My Files/a"'.replace("/", slash)
    assert launch(line)[:2] == (program, [str(user / "My Files" / "a")])
