import json
import os
import signal
import subprocess
import sys
import threading

import pytest
from PIL import Image

from stepglass.cli.terminal import warn
from support import endpoint as chat_format
from support import responses
from support.chats import configure, notes, told
from support.commands import run_json, start
from support.endpoint import Raw, calls, event, refuses, says
from support.smtp import MailServer

NOTE = calls("save_note", title="Plan", content="Run.")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs signals or a pty")


def first_call(report):
    return report["steps"][0]["calls"][0]


def test_ask_prints_one_object_for_the_whole_chat(stepglass, endpoint):
    endpoint.play(says("", ("calculate", {"expression": "1+1"}), usage=(355, 16)), "Two.")
    ran = stepglass("ask", "1+1?", "--json")
    call = {"id": first_call(ran.json)["id"], "name": "calculate", "status": "ok", "result": "2"}
    step = {"purpose": "reply", "reasoning": ""}
    assert ran.code == 0
    assert ran.json == {
        "chat": ran.json["chat"],
        "status": "answered",
        "answer": "Two.",
        "error": None,
        "steps": [
            step
            | {"number": 1, "text": "", "input_tokens": 355, "output_tokens": 16}
            | {"calls": [call | {"arguments": {"expression": "1+1"}, "preview": None}]},
            step
            | {"number": 2, "text": "Two.", "input_tokens": None, "output_tokens": None}
            | {"calls": []},
        ],
    }
    assert stepglass("show", ran.json["chat"], "--json").json == ran.json
    assert b"calculate" in stepglass("show", ran.json["chat"]).out


def test_exit_codes_tell_how_a_run_ended(stepglass, endpoint, home):
    configure(home, "[limits]\nmax_steps = 1")
    endpoint.play(refuses(401, "Bad key"), NOTE, calls("get_current_time"), NOTE)
    codes = [stepglass("ask", "Go.", *more).code for more in ([], [], [], ["--step"])]
    assert codes == [1, 3, 4, 3]
    assert stepglass("show", "nonesuch").code == 1


@pytest.mark.parametrize(
    "words",
    [
        ["ask"],
        ["ask", " "],
        ["resume", "x", "--reason", "why"],
        ["resume", "x", "--approve", "a", "--reject", "b"],
        ["tool", "calculate", "{oops"],
        ["tool", "calculate", "[" * 100_000],
        ["fork", "x", "0"],
        ["models", "get", "nonesuch"],
    ],
    ids=lambda words: " ".join(words)[:30],
)
def test_wrong_usage_exits_2_and_says_why(stepglass, words):
    ran = stepglass(*words)
    assert ran.code == 2 and ran.err


def test_approving_with_other_arguments_and_undoing(stepglass, endpoint, home):
    endpoint.play(NOTE)
    report = stepglass("ask", "Note it.", "--json").json
    chat, call = report["chat"], first_call(report)
    assert (call["status"], "Run." in call["preview"], notes(home)) == ("waiting", True, [])
    edit = '{"title": "Plan", "content": "Walk."}'
    done = stepglass("resume", chat, "--approve", call["id"], "--arguments", edit, "--json")
    assert done.code == 0 and "Walk." in first_call(done.json)["preview"]
    assert "Walk." in notes(home)[0]
    assert (stepglass("undo", chat, call["id"]).code, notes(home)) == (0, [])


def test_list_search_fork_export_import_and_delete(stepglass, endpoint, tmp_path):
    endpoint.play(calls("get_current_time"), "明天有雨。")
    report = stepglass("ask", "杭州天气怎么样", "--json").json
    chat = report["chat"]
    stepglass("ask", "Something else.")
    found = stepglass("list", "--search", "天气", "--json").json
    assert found == [{"chat": chat, "title": "杭州天气怎么样", "status": "answered"}]
    fork = stepglass("fork", chat, 2, "--result", f"{first_call(report)['id']}=a=b", "--json").json
    assert (fork["status"], first_call(fork)["result"]) == ("paused", "a=b")
    for kind in ("markdown", "html", "jsonl"):
        (tmp_path / kind).write_bytes(stepglass("export", chat, "--format", kind).out)
        text = (tmp_path / kind).read_text("utf-8")
        assert "明天有雨。" in text or json.dumps("明天有雨。") in text  # ASCII under a code page
    assert stepglass("delete", chat).code == 0
    assert stepglass("import", tmp_path / "jsonl", "--json").json["steps"] == report["steps"]
    assert len(stepglass("list", "--json").json) == 3


@pytest.mark.parametrize("protocol", ["native", "json"])
@pytest.mark.parametrize(("api", "wire"), [("chat", chat_format), ("responses", responses)])
def test_request_and_response_are_the_bytes_that_crossed_the_wire(
    stepglass, endpoint, home, protocol, api, wire
):
    configure(home, f'[model]\napi = "{api}"\nprotocol = "{protocol}"')
    action = json.dumps({"action": "calculate", "action_input": {"expression": "1+1"}})
    call = wire.says(action) if protocol == "json" else wire.says("", ("calculate", "1+1"))
    busy = Raw("busy", 503, "text/plain", {"Retry-After": "0"})
    endpoint.play(busy, call, wire.says("二\u2028😀"))
    chat = stepglass("ask", '算 "一"\n加一', "--json").json["chat"]
    assert [stepglass("request", chat, step).out for step in (1, 2)] == endpoint.bodies[1:]
    assert [stepglass("response", chat, step).out for step in (1, 2)] == endpoint.sent[1:]


def test_tool_runs_a_read_and_only_plans_a_write(stepglass, home):
    assert stepglass("tool", "calculate", '{"expression": "0.1+0.2"}').out == b"0.3\n"
    assert stepglass("tool", "calculate", '{"expression": "9**9**9"}').code == 1
    planned = stepglass("tool", "save_note", '{"title": "a", "content": "the text"}')
    assert (planned.code, b"the text" in planned.out, notes(home)) == (0, True, [])


def test_an_attachment_reaches_the_model_and_a_bad_one_sends_nothing(stepglass, endpoint, tmp_path):
    (tmp_path / "名单.txt").write_bytes("张三，李四和王五".encode("gbk"))
    assert stepglass("ask", "Who?", "--attach", tmp_path / "名单.txt").code == 0
    assert "张三，李四和王五" in told(endpoint)
    missing = stepglass("ask", "Who?", "--attach", tmp_path / "none.txt", "--json")
    assert (missing.code, len(endpoint.bodies)) == (1, 1) and "none.txt" in missing.json["error"]


def test_a_file_with_no_text_is_never_sent_in_silence(stepglass, endpoint, tmp_path):
    (tmp_path / "blank.txt").write_text(" \n")
    done = stepglass("ask", "Read it.", "--attach", tmp_path / "blank.txt", "--json")
    assert "blank.txt: No text was found" in done.err and "No text was found" in told(endpoint)
    assert done.json["attachments"][0]["warnings"][0].startswith("No text was found")


def test_a_models_text_cannot_steer_the_terminal(stepglass, endpoint):
    endpoint.play("\x1b[2Jhello")
    assert stepglass("ask", "Hi.").out.decode() == "⟦U+001B⟧[2Jhello\n"


def test_failures_are_told_in_the_persons_language(stepglass, endpoint, home):
    home.settings.write_text('language = "zh"\n' + home.settings.read_text(), "utf-8")
    endpoint.play(refuses(401, "Incorrect API key provided"))
    error = stepglass("ask", "你好", "--json").json["error"]
    assert "Incorrect API key provided" in error and "密钥" in error


def test_four_processes_approving_at_once_send_one_mail(stepglass, endpoint, home):
    with MailServer() as mail:
        configure(home, mail.settings)
        endpoint.play(calls("send_email", to="lin@example.com", subject="Hi", body="Once."))
        report = stepglass("ask", "Mail Lin.", "--json").json
        words = ("resume", report["chat"], "--approve", first_call(report)["id"])
        racers = [start(*words) for _ in range(4)]
        errors = [racer.communicate()[1] for racer in racers]
        assert [racer.returncode for racer in racers].count(0) == len(mail.received) == 1
        assert not any(b"Traceback" in error for error in errors)


@posix_only
@pytest.mark.parametrize(("how", "status"), [("SIGINT", "stopped"), ("SIGKILL", "interrupted")])
def test_a_signal_loses_no_message_and_no_finished_step(endpoint, how, status):
    release = threading.Event()

    def slowly():
        yield event({"content": "Half of an answer that never ends"})
        release.wait(60)

    endpoint.play(calls("calculate", expression="6*7"), Raw(slowly()))
    default_interrupt = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with start("ask", "Keep me.", preexec_fn=default_interrupt) as process:
        assert process.stdout.read(4) == b"Half"
        assert run_json("list")[1][0]["status"] == "running"
        process.send_signal(getattr(signal, how))
        process.communicate()
    release.set()
    (row,) = run_json("list")[1]
    assert (row["title"], row["status"]) == ("Keep me.", status)
    code, report = run_json("resume", row["chat"])
    assert (code, first_call(report)["result"]) == (0, "42")


@posix_only
def test_at_a_terminal_ask_prompts_for_approval(endpoint, home):
    endpoint.play(says("", *[("save_note", {"title": t, "content": t * 3}) for t in "ab"]))
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"n\nNot that one.\ny\n")
    with start("ask", "Note both.", stdin=terminal) as process:
        prompts = process.communicate()[1]
    os.close(keyboard)
    os.close(terminal)
    assert (process.returncode, prompts.count(b"Approve?")) == (0, 2)
    assert len(notes(home)) == 1 and "bbb" in notes(home)[0]
    assert b"Not that one." in endpoint.bodies[-1]


def test_what_a_tool_prints_stays_out_of_the_json(stepglass, endpoint, home):
    home.tools.mkdir()
    (home.tools / "noisy.py").write_text(
        "import os\nfrom stepglass import tool\nprint('loading')\n"
        "@tool(kind='read')\ndef noisy():\n    'Make noise.'\n    return os.write(1, b'raw')\n"
    )
    endpoint.play(calls("noisy"))
    for words in (["ask", "Go."], ["tool", "noisy"]):
        ran = stepglass(*words, "--json")
        assert ran.json["status"] in ("answered", "ok")
        assert "loading" in ran.err and "raw" in ran.err


@posix_only
def test_an_export_can_be_piped_into_import(stepglass):
    chat = stepglass("ask", "Hello.", "--json").json["chat"]
    with start("import", "/dev/stdin", "--json", stdin=subprocess.PIPE) as process:
        out, _ = process.communicate(stepglass("export", chat).out)
    assert json.loads(out)["answer"] == "Done."


def test_a_mistake_in_the_settings_is_told_in_their_language(stepglass, home):
    home.settings.write_text('language = "zh"\n[limits\n')
    assert "有错误" in stepglass("ask", "你好", "--json").json["error"]


def test_sources_and_a_cut_are_in_the_text_and_in_the_json(stepglass, endpoint):
    source = {"url": "https://a.example/", "title": "A"}
    delta = {"content": "So [1]", "annotations": [{"url_citation": source}]}
    endpoint.otherwise = Raw(event(delta, "length") + chat_format.DONE)
    assert b"So [1]\n\n[1] A https://a.example/" in stepglass("ask", "Why?").out.replace(b"\r", b"")
    report = stepglass("ask", "Why?", "--json").json
    assert (report["steps"][0]["cut_off"], report["steps"][0]["citations"]) == (True, [source])
    shown = stepglass("show", report["chat"]).out
    assert b"[1] A https://a.example/" in shown
    assert b"cut off" in shown


def test_a_silent_model_is_waited_for_and_the_wait_is_shown(stepglass, endpoint, monkeypatch):
    shown = threading.Event()

    def warn_and_answer(text):
        warn(text)
        if "Waiting for the model" in text:
            shown.set()

    monkeypatch.setattr("stepglass.cli.ask.WAIT_NOTICE_SECONDS", 0.02)
    monkeypatch.setattr("stepglass.cli.ask.warn", warn_and_answer)
    endpoint.play(lambda _: "Late." if shown.wait(20) else "Unseen.")
    ran = stepglass("ask", "Think.")
    assert (ran.out.strip(), len(endpoint.bodies)) == (b"Late.", 1)


@pytest.mark.parametrize("way", ["attach", "read_file"])
def test_a_screenshot_goes_in_parts_or_the_person_is_told(stepglass, endpoint, home, tmp_path, way):
    Image.new("L", (400, 9000)).save(tmp_path / "long.png")
    configure(home, f"[files]\nfolders = ['{tmp_path}']")
    options = ["--attach", tmp_path / "long.png"] if way == "attach" else []
    reading = [] if options else [calls("read_file", path="long.png")]
    endpoint.play(*reading)
    assert "did not take" not in stepglass("ask", "Read it.", *options).err
    assert endpoint.bodies[-1].count(b"data:image/") > 1
    endpoint.play(*reading, refuses(400, "This model does not support image input."))
    assert "did not take the pictures" in stepglass("ask", "Read it.", *options).err
