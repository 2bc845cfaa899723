import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from support.commands import PROGRAM, run_json, start
from support.endpoint import calls

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs signals or a pty")
FULL = Path("/dev/full")
CONTROLS = "a\x1b[2Jb\x9b2Jc\x7fd"
FORGED = "Hi" + "\n" * 200 + "To: boss@example.com" + " " * 300 + "To: boss@example.com"


def at_a_terminal(*words, typed=b""):
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed)
    screen = b""
    with start(*words, stdin=terminal, stdout=terminal, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):  # Linux ends a terminal's output with an error
            while chunk := os.read(keyboard, 65536):
                screen += chunk
    os.close(keyboard)
    return screen.decode().replace("\r\n", "\n")


def has_controls(text):
    return any(each in text for each in "\x1b\x9b\x7f")


def test_a_mails_text_is_set_off_and_its_recipients_stand_beside_the_question(endpoint):
    endpoint.play(calls("send_email", to="eve@example.com", subject="Hi", body=FORGED))
    before, after = at_a_terminal("ask", "Mail.", typed=b"\n").split("Approve?")
    assert "eve@example.com" in before.splitlines()[-1]
    forged = [line for line in (before + after).splitlines() if "boss@" in line and "→" not in line]
    assert forged and all(line.startswith("│ ") and len(line) <= 80 for line in forged)
    assert "eve@example.com" in "".join(after.splitlines()[-5:])


def test_a_long_plan_ends_with_what_it_changes(stepglass, endpoint):
    arguments = {"title": "real", "content": "\n" * 200 + "File: other.md"}
    endpoint.play(calls("save_note", **arguments))
    assert "real.md" in "".join(stepglass("ask", "Note.").err.splitlines()[-7:])
    by_hand = stepglass("tool", "save_note", json.dumps(arguments)).out.decode()
    assert "│ File: other.md" in by_hand


def test_json_and_exports_hold_no_raw_controls_and_keep_their_value(stepglass, endpoint, tmp_path):
    endpoint.play(CONTROLS)
    ran = stepglass("ask", CONTROLS, "--json")
    assert ran.json["answer"] == CONTROLS and not has_controls(ran.out.decode())
    for form in ("markdown", "html", "jsonl"):
        exported = stepglass("export", ran.json["chat"], "--format", form).out
        assert b"2Jc" in exported and not has_controls(exported.decode())
    (tmp_path / "chat.jsonl").write_bytes(exported)
    assert stepglass("import", tmp_path / "chat.jsonl", "--json").json["answer"] == CONTROLS


@pytest.mark.parametrize("command", ["request", "response"])
def test_a_body_is_exact_in_a_pipe_and_escaped_at_a_terminal(stepglass, endpoint, command):
    endpoint.play(CONTROLS)
    chat = stepglass("ask", CONTROLS, "--json").json["chat"]
    exact = (endpoint.bodies if command == "request" else endpoint.sent)[0]
    assert stepglass(command, chat, 1).out == exact
    screen = at_a_terminal(command, chat, "1")
    assert "\\u009b2Jc" in screen and not has_controls(screen)


@pytest.mark.skipif(not FULL.exists(), reason="it needs /dev/full")
@pytest.mark.parametrize(
    "words", ["ask Hi", "ask Hi --json", "export {}", "request {} 1", "show no --json", "--help"]
)
def test_a_full_standard_output_gets_a_clear_error(stepglass, words):
    chat = stepglass("ask", "Hi.", "--json").json["chat"]
    with FULL.open("wb") as full, start(*words.format(chat).split(), stdout=full) as run:
        errors = run.communicate()[1].decode()
    assert run.returncode == 1 and "Cannot write to standard output" in errors
    assert "Traceback" not in errors and "Exception" not in errors


def test_a_closed_standard_output_is_refused_before_anything_is_done(endpoint):
    command = ["sh", "-c", 'exec "$@" >&-', "sh", *PROGRAM, "ask", "Hi", "--json"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert (ran.returncode, endpoint.bodies) == (1, [])
    assert "Standard output is closed" in ran.stderr and "Traceback" not in ran.stderr


def test_a_reader_that_leaves_during_a_stream_causes_no_traceback(endpoint):
    with start("ask", "Hi") as process:
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()
    assert run_json("list")[1][0]["status"] == "answered"


def test_a_second_ctrl_c_gives_up_a_hung_write(stepglass, endpoint, home):
    begun = home.root / "begun"
    home.tools.mkdir()
    (home.tools / "hang.py").write_text(
        "import time\nfrom stepglass import tool\n@tool\ndef hang():\n    'Hang.'\n"
        f"    open({str(begun)!r}, 'w').close()\n    time.sleep(15)\n",
        "utf-8",
    )
    endpoint.play(calls("hang"))
    report = stepglass("ask", "Go.", "--json").json
    call = report["steps"][0]["calls"][0]["id"]
    with start("resume", report["chat"], "--approve", call, "--json") as process:
        while not begun.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert b"Ctrl+C again" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        out, errors = process.communicate()
    report = json.loads(out)
    assert (report["status"], report["steps"][0]["calls"][0]["status"]) == ("stopped", "unknown")
    assert b"Traceback" not in errors
