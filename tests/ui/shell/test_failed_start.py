import subprocess
import sys

import pytest

LAUNCH = """
import ctypes, sys
if sys.platform == "win32":
    ctypes.windll.user32.MessageBoxW = lambda _, text, *__: print(text)
{fault}
from stepglass.ui.shell.launcher import main
sys.exit(main())
"""
NO_QT = "sys.modules['PySide6'] = None"
BROKEN_WINDOW = """
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from stepglass.ui.shell import window
def read_and_close():  # it looks the dialog up, since a reference would keep it alive
    if box := QApplication.activeModalWidget():
        print(box.text())
        box.reject()
    else:
        QTimer.singleShot(10, read_and_close)
def fail(*_):
    read_and_close()
    return {}["sk-secret"]
window.Sidebar = fail
"""


@pytest.mark.parametrize(
    ("fault", "kind"), [(NO_QT, "ModuleNotFoundError"), (BROKEN_WINDOW, "KeyError")]
)
def test_a_failed_start_is_told_and_logged(home, fault, kind):
    command = [sys.executable, "-X", "utf8", "-c", LAUNCH.format(fault=fault)]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60)
    assert ran.returncode == 1
    assert "Stepglass could not start" in ran.stderr
    assert "Traceback" not in ran.stderr
    assert fault == NO_QT or kind in ran.stdout  # what the dialog showed
    log = home.error_log.read_text(encoding="utf-8")
    assert kind in log
    assert "sk-secret" not in log
