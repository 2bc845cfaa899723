"""Type Chinese into the real program through Fcitx 5: python scripts/check_fcitx.py [FOLDER]

On Debian it needs: apt-get install xvfb xdotool dbus fcitx5 fcitx5-modules fcitx5-pinyin
It makes its own display, D-Bus session and home. The model is a script, served on loopback.
Screenshots go to FOLDER, if one is given.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from PIL import ImageGrab

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.endpoint import Endpoint, calls

SETTINGS = """
language = "zh"
weather = { geocoding_url = "http://127.0.0.1:9", forecast_url = "http://127.0.0.1:9" }
web.search_url = "http://127.0.0.1:9"
"""
FCITX_PROFILE = """
[Groups/0]
Name=Default
Default Layout=us
DefaultIM=pinyin
[Groups/0/Items/0]
Name=keyboard-us
[Groups/0/Items/1]
Name=pinyin
[GroupOrder]
0=Default
"""


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout.strip()


def wait_for(what, condition):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"Failed: gave up waiting for {what}.")
        time.sleep(0.2)


def expect(what, found, wanted):
    if found != wanted:
        sys.exit(f"Failed: {what} is {found!r}, and should be {wanted!r}.")
    print(f"{what}: {found}")


def start(stack, *command, **how):
    process = stack.enter_context(subprocess.Popen(command, text=True, **how))
    stack.callback(process.terminate)
    return process


def start_desktop(stack, root):
    """Start a desktop whose variables are those that Fcitx's manual asks for."""
    for name in list(os.environ):
        if name.startswith(("XDG_", "QT_", "IBUS_", "WAYLAND_", "LLM_", "DBUS_")):
            del os.environ[name]
    os.environ.update(HOME=str(root), XDG_RUNTIME_DIR=str(root), LANG="C.UTF-8")
    os.environ.update(QT_QPA_PLATFORM="xcb", QT_IM_MODULE="fcitx", XMODIFIERS="@im=fcitx")
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    screen = ["-screen", "0", "1366x768x24"]
    display = start(stack, "Xvfb", "-noreset", "-displayfd", "1", *screen, **quiet)
    os.environ["DISPLAY"] = f":{display.stdout.readline().strip()}"
    bus = start(stack, "dbus-daemon", "--session", "--nofork", "--print-address", **quiet)
    os.environ["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().strip()
    (config := root / ".config" / "fcitx5").mkdir(parents=True)
    (config / "profile").write_text(FCITX_PROFILE)
    (config / "config").write_text("[Behavior]\nActiveByDefault=True\n")
    start(stack, "fcitx5", "--disable=cloudpinyin", **quiet)
    names = ["--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames"]
    wait_for("Fcitx", lambda: "portal.IBus" in output("dbus-send", "--print-reply", *names))


def check(stack, root, folder):
    def type_keys(keys):
        output("xdotool", "type", "--delay", "80", keys)
        time.sleep(1)

    def picture(name):
        if folder:
            ImageGrab.grab(xdisplay=os.environ["DISPLAY"]).save(folder / f"{name}.png")

    def focus():
        return output("xdotool", "getwindowfocus", "getwindowname")

    def reply(_):
        may_reply.wait(60)
        return calls("save_note", title="天气", content="今天天气很好。")

    start_desktop(stack, root)
    endpoint, may_reply = Endpoint(), threading.Event()
    endpoint.play(reply)
    (home := root / "home").mkdir()
    (home / "settings.toml").write_text(SETTINGS)
    os.environ.update(STEPGLASS_HOME=str(home), STEPGLASS_MODELS=str(root / "models"))
    os.environ.update(LLM_API_URL=endpoint.url, LLM_MODEL_NAME="scripted")
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    program = start(stack, sys.executable, "-m", "stepglass.ui")
    wait_for("the window", lambda: "Stepglass" in focus())
    wait_for("pinyin", lambda: output("fcitx5-remote", "-n") == "pinyin")

    type_keys("jintiantianqihenhao")
    picture("1-composing")
    type_keys(" .")
    output("xdotool", "key", "Return")
    wait_for("the request", lambda: endpoint.requests)
    sent = endpoint.requests[0]["messages"][-1]["content"]
    expect("The sentence that the model got", sent.splitlines()[0], "今天天气很好。")

    type_keys("xie")
    may_reply.set()
    wait_for("the dialog", lambda: output("xdotool", "search", "--onlyvisible", "--name", "^批准"))
    time.sleep(1)
    picture("2-approval")
    expect("The window with the keyboard", focus(), "Stepglass")
    type_keys("xie ")
    picture("3-finished")
    program.terminate()
    program.wait(30)
    drafts = json.loads((home / "window.json").read_bytes())["drafts"]
    expect("The text typed while the dialog opened", list(drafts.values()), ["谢谢"])


if __name__ == "__main__":
    if not all(map(shutil.which, ("Xvfb", "xdotool", "dbus-daemon", "fcitx5"))):
        sys.exit(__doc__)
    pictures = Path(sys.argv[1]).resolve() if sys.argv[1:] else None
    if pictures:
        pictures.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as processes:
        check(processes, Path(scratch), pictures)
