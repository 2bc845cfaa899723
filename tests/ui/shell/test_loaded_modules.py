"""Start-up time and idle memory are mostly imports, so this pins what each stage may load."""

import json
import subprocess
import sys

LAUNCH = """
import asyncio, builtins, json, sys
from stepglass.ui.shell.launcher import main

loaded = {}

def watch(event, details):  # is PySide's hook, which slows every import, in place for this one?
    if event == "import" and "hooked" not in loaded and details[0] == "qasync":
        loaded["hooked"] = "PySide6" not in sys.modules or is_hooked()
    if event == "import" and details[0] == "stepglass.ui.shell.desktop":
        asyncio.get_running_loop().call_soon(lambda: tasks.append(asyncio.create_task(use())))

def is_hooked():
    return builtins.__import__ is not getattr(builtins, "__orig_import__", builtins.__import__)

async def use():
    from PySide6.QtWidgets import QApplication

    loaded["shown"] = list(sys.modules)
    [window] = (each for each in QApplication.topLevelWidgets() if each.isVisible())
    try:
        window.resize(1440, 860)  # room for the inspector
        painted = asyncio.Event()
        window.painted.connect(painted.set)
        await painted.wait()
        await window._controller.chat.send("Hello")
        while not (window.inspector.steps and window.inspector.steps.chosen):
            await asyncio.sleep(0.01)
        loaded["answer"] = window._controller.chat.history.steps[-1].text
        loaded["answered"] = list(sys.modules)
        print(json.dumps(loaded))
    finally:
        window.close()

tasks = []
sys.addaudithook(watch)
sys.exit(main())
"""

NOT_AT_FIRST = (
    *("filelock", "httpx2", "keyring", "markdown_it", "openai", "pydantic", "pygments"),
    "PySide6.QtNetwork",
    "stepglass.loop",
    "stepglass.models.http",
    "stepglass.run.guided",
    "stepglass.search",
    "stepglass.tools.builtin.catalogue",
    "stepglass.tools.mcp",
    "stepglass.ui.approval",
    "stepglass.ui.chat.transcript",
    "stepglass.ui.inspector",
    "stepglass.ui.pages",
    "stepglass.ui.settings",
)
NOT_FOR_AN_ANSWER = (
    *("PIL", "chardet", "docx", "duckdb", "lxml", "mcp", "numpy", "openpyxl", "pypdfium2"),
    *("starlette", "uvicorn", "xllamacpp", "ziamath"),
    "openai.resources",
    "openai.types.responses.response",
    "stepglass.documents.pdf.reading",
    "stepglass.search.file_searcher",
    "stepglass.tools.builtin.tables.database",
    "stepglass.tools.mcp.sign_in",
    "stepglass.ui.pages",
)


def among(modules, packages):
    return [x for x in modules if any(f"{x}.".startswith(f"{each}.") for each in packages)]


def test_the_window_loads_only_what_it_needs_to_show_and_to_answer(engine, endpoint):
    endpoint.otherwise = lambda _: "Hello to **you**."
    command = [sys.executable, "-c", LAUNCH]
    loaded = json.loads(subprocess.check_output(command, timeout=90))
    assert not loaded["hooked"]
    assert loaded["answer"] == "Hello to **you**."
    assert among(loaded["shown"], ["stepglass.ui.chat.composer"])
    assert among(loaded["shown"], [*NOT_AT_FIRST, *NOT_FOR_AN_ANSWER]) == []
    assert among(loaded["answered"], NOT_FOR_AN_ANSWER) == []
