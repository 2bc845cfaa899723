"""Keep a home with undoable edits and a waiting call, written by the installed `stepglass`.

    python scripts/keep_release_home.py /mnt/sample tests/log/released/0.1.0

The first folder must not exist yet. Its path is stored in the chats, so choose one that says
nothing about your computer. Only the command line is used, so any release can write the home.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.endpoint import Endpoint, calls

SETTINGS = """\
language = "en"
files.folders = [{folder}]
weather.geocoding_url = "http://127.0.0.1:9/search"
weather.forecast_url = "http://127.0.0.1:9/forecast"
web.search_url = "http://127.0.0.1:9/search"
"""


def main(root: Path, release: Path) -> None:
    home, files, endpoint = root / "home", root / "files", Endpoint()
    home.mkdir(parents=True)
    files.mkdir()
    (files / "list.txt").write_bytes("milk\r\n茶\r\nbread\r\n".encode())
    (home / "settings.toml").write_text(SETTINGS.format(folder=json.dumps(str(files))))
    environment = os.environ | {
        "STEPGLASS_HOME": str(home),
        "LLM_API_URL": endpoint.url,
        "LLM_MODEL_NAME": "scripted",
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    }

    def stepglass(*words: str) -> Any:
        command = ["stepglass", *words, "--json"]
        return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE).stdout)

    endpoint.play(
        calls("edit_file", path="list.txt", old_text="milk", new_text="oat milk"),
        calls("write_file", path="list.txt", content="rice\n"),
        calls("save_note", title="Trip", content="Pack."),
        calls("append_note", title="Trip", content="Book."),
        calls("edit_file", path="list.txt", old_text="rice", new_text="brown rice"),
    )
    report = stepglass("ask", "Tidy my lists.")
    for _ in range(4):
        waiting = report["steps"][-1]["calls"][0]["id"]
        report = stepglass("resume", report["chat"], "--approve", waiting)
    endpoint.close()
    kept = release / "with_edits"
    shutil.copytree(files, kept / "files")
    shutil.copytree(home / "notes", kept / "notes")
    shutil.copy(home / "stepglass.db", kept)
    expected = json.dumps({"root": str(root), "report": report}, ensure_ascii=False, indent=1)
    (kept / "contents.json").write_text(expected + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
