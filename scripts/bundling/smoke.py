"""Try a bundle against a loopback endpoint, with no Python on its path: `smoke.py BUNDLE`.

Run it with a Python that has Stepglass installed. It touches no real home, keyring or service.
"""

import json
import os
import pkgutil
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

TESTS = Path(__file__).parents[2] / "tests"
sys.path.insert(0, str(TESTS))

import stepglass  # noqa: E402
from support.endpoint import Endpoint, calls  # noqa: E402

PROGRAM = {"win32": "Stepglass.exe", "darwin": "Contents/MacOS/Stepglass", "linux": "stepglass"}
STANDARD = ["csv", "ctypes", "dbm.dumb", "logging.handlers", "statistics", "xmlrpc.client"]
LIBRARIES = ["aiosmtplib", "chardet", "lxml.html", "socksio", "tomlkit", "xllamacpp"]
PATIENCE = 120


class Trial:
    def __init__(self, bundle: Path, files: Path) -> None:
        self.files, home = files, files / "home"
        (home / "tools").mkdir(parents=True)
        self.program, self.home, self.endpoint = bundle / PROGRAM[sys.platform], home, Endpoint()
        url = self.endpoint.url
        (home / "settings.toml").write_text(
            f'[model]\nurl = "{url}"\nmodel = "scripted"\n[files]\nfolders = [\'{files}\']\n'
            f'[weather]\ngeocoding_url = "{url}"\nforecast_url = "{url}"\n'
            f'[web]\nsearch_url = "{url}"\n',
            encoding="utf-8",
        )
        shutil.copy(Path(__file__).with_name("inside.py"), home / "tools")
        foreign = ("PYTHON", "LLM_", "QT_", "VIRTUAL_ENV", "LD_LIBRARY_PATH")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(foreign)} | {
            "PATH": str(home),
            "STEPGLASS_HOME": str(home),
            "STEPGLASS_MODELS": str(home / "models"),
            "HF_ENDPOINT": url,
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            "LANGUAGE": "en",
        }
        if sys.platform == "linux" and "DISPLAY" not in os.environ:
            self.environment["QT_QPA_PLATFORM"] = "offscreen"

    def run(self, *words: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = [self.program, *words]
        return subprocess.run(
            command, input=given, capture_output=True, env=self.environment, timeout=PATIENCE
        )

    def json(self, *words: str) -> dict:
        done = self.run(*words, "--json")
        assert done.stdout, done.stderr.decode()
        return json.loads(done.stdout)

    def tool(self, name: str, **arguments: object) -> str:
        done = self.json("tool", name, json.dumps(arguments))
        assert done.get("status") == "ok", done
        return done["result"]

    def approved(self, name: str, **arguments: object) -> str:
        self.endpoint.play(calls(name, **arguments), "好了。")
        chat = self.json("ask", "Go on.")
        assert chat["status"] == "approval", chat
        chat = self.json("resume", chat["chat"], "--approve", chat["steps"][0]["calls"][0]["id"])
        assert chat["answer"] == "好了。", chat
        return chat["steps"][0]["calls"][0]["result"]


def knows_its_version(trial: Trial) -> None:
    assert trial.run("--version").stdout.split() == [b"Stepglass", version("stepglass").encode()]


def opens_its_window(trial: Trial) -> None:
    """The window loads the person's tools once it has painted."""
    loaded, deadline = trial.home / "tools" / "loaded", time.monotonic() + PATIENCE
    loaded.unlink(missing_ok=True)
    with subprocess.Popen([trial.program], env=trial.environment) as window:
        try:
            while not loaded.exists() and window.poll() is None and time.monotonic() < deadline:
                time.sleep(0.1)
            assert loaded.exists(), "it never painted"
            assert trial.run().returncode == 0, "a second launch did not find the first"
            assert window.poll() is None
        finally:
            window.terminate()
    errors = trial.home / "errors.log"
    assert not errors.exists(), errors.read_text()


def saves_an_approved_note(trial: Trial) -> None:
    trial.approved("save_note", title="Shopping", content="牛奶 and eggs")
    (note,) = (trial.home / "notes").glob("*.md")
    assert "牛奶 and eggs" in note.read_text(encoding="utf-8")
    assert "eggs" in trial.tool("search_memory", query="牛奶")


def has_every_module(trial: Trial) -> None:
    ours = [each.name for each in pkgutil.walk_packages(stepglass.__path__, "stepglass.")]
    names = [name for name in (*ours, *STANDARD, *LIBRARIES) if not name.endswith("__main__")]
    failures = json.loads(trial.tool("imports", names=names))
    assert not failures, failures


def has_every_part(trial: Trial) -> None:
    parts = json.loads(trial.tool("parts"))
    assert all(parts.values()), parts
    assert "Shanghai" in trial.tool("get_current_time", timezone="Asia/Shanghai")


def reads_documents(trial: Trial) -> None:
    import docx
    import openpyxl
    from PIL import Image
    from PySide6.QtGui import QGuiApplication, QPdfWriter, QTextDocument

    book, document = openpyxl.Workbook(), docx.Document()
    book.active.append(["wombat", 1])
    book.save(trial.files / "a.xlsx")
    document.add_paragraph("wombat")
    document.save(trial.files / "a.docx")
    _ = QGuiApplication(["smoke", *["-platform", "offscreen"] * (sys.platform == "linux")])
    QTextDocument("wombat").print_(QPdfWriter(str(trial.files / "a.pdf")))
    (trial.files / "a.csv").write_bytes("名称,数量\r\nwombat,1\r\n".encode("gbk"))
    for name in ("a.xlsx", "a.docx", "a.pdf", "a.csv"):
        assert "wombat" in trial.tool("read_file", path=name), name
    Image.new("RGB", (8, 8)).save(trial.files / "a.webp")
    assert trial.json("ask", "Look.", "--attach", str(trial.files / "a.webp"))["answer"]
    assert b"data:image/" in trial.endpoint.bodies[-1]


def starts_llama_cpp(trial: Trial) -> None:
    """With no model at hand, llama.cpp's own refusal of an empty one shows that it ran."""
    (trial.home / "empty.gguf").write_bytes(b"GGUF" + bytes(64))
    job = {"type": "Serve", "path": str(trial.home / "empty.gguf"), "key": "k"}
    line = json.dumps(job | {"context_tokens": 512, "embedding": False}).encode() + b"\n"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [trial.program, "--model-server"]
    with subprocess.Popen(command, env=trial.environment, **pipes) as child:
        child.stdin.write(line)
        child.stdin.flush()  # and it stays open, or the child would take us for dead
        log = child.stderr.read().decode(errors="replace")
    assert "failed to load model" in log, log


def calls_an_mcp_server(trial: Trial) -> None:
    server = {"command": sys.executable, "args": [str(TESTS / "support" / "mcp_server.py")]}
    (trial.home / "mcp.json").write_text(json.dumps({"mcpServers": {"test": server}}))
    assert trial.approved("test__echo", text="回声") == "回声"


def serves_http(trial: Trial) -> None:
    import httpx2

    command, environment = [trial.program, "serve", "--port", "0"], trial.environment
    environment = environment | {"STEPGLASS_TOKEN": "smoke"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as service:
        try:
            reply = httpx2.post(
                f"{service.stdout.readline().strip()}/chats",
                json={"text": "Hello."},
                headers={"Authorization": "Bearer smoke"},
                timeout=PATIENCE,
                trust_env=False,
            )
        finally:
            service.terminate()
    assert reply.json()["answer"] == "Done.", reply.text


CHECKS = (
    *(knows_its_version, opens_its_window, saves_an_approved_note, has_every_module),
    *(has_every_part, reads_documents, starts_llama_cpp, serves_http, calls_an_mcp_server),
)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        trial, failures = Trial(Path(sys.argv[1]).resolve(), Path(folder).resolve()), 0
        for check in CHECKS:
            try:
                check(trial)
                print(f"ok      {check.__name__}", flush=True)
            except Exception as error:
                print(f"FAILED  {check.__name__}: {error!a}", flush=True)
                failures += 1
    sys.exit(failures)
