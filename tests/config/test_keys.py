import os
import shutil
import subprocess
import sys

from stepglass.config.keys import Keys
from support.chats import configure
from support.shared import require

KEY = "sk-real-keyring-4711"
SAVE = """
import asyncio, sys
from stepglass.config.keys import Keys
assert asyncio.run(Keys().save("model:" + sys.argv[1], sys.argv[2]))
"""
DESKTOP = """
printf password | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null 2>&1 &
until dbus-send --session --print-reply --dest=org.freedesktop.DBus / \
    org.freedesktop.DBus.GetNameOwner string:org.freedesktop.secrets >/dev/null 2>&1
do sleep 0.05; done
"$0" -c "$1" "$2" "$3" && "$0" -m stepglass.ui ask Hello
status=$?; kill $!; exit $status
"""


def test_a_key_saved_in_a_real_keyring_is_used_by_the_next_run(endpoint, home, tmp_path):
    require(shutil.which("gnome-keyring-daemon"), "gnome-keyring is not installed")
    configure(home, f'[profiles.mine]\nurl = "{endpoint.url}"\nmodel = "m"')
    dropped = ("LLM_", "XDG_", "PYTHON_KEYRING", "DBUS_", "DISPLAY")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    (tmp_path / "run").mkdir(mode=0o700)
    variables |= {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path / "run")}
    script = ["sh", "-c", DESKTOP, sys.executable, SAVE, endpoint.url, KEY]
    subprocess.run(["dbus-run-session", "--", *script], env=variables, check=True, timeout=100)
    assert endpoint.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert not any(KEY.encode() in p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())


async def test_with_no_keyring_a_key_is_held_for_this_run_only():
    keys = Keys()
    assert not await keys.has_keyring()
    assert not await keys.save("model:x", KEY)
    assert (await keys.get("model:x"), await Keys().get("model:x")) == (KEY, "")


def test_a_placeholder_key_is_not_masked():
    keys = Keys()
    keys.hold("a", "lm-studio")
    keys.hold("b", KEY)
    assert keys.mask(f"lm-studio got {KEY}") == "lm-studio got [key hidden]"
