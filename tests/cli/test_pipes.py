import errno
import json
import os

import pytest

from stepglass.cli.terminal import OutputError
from support.commands import run_json, start

ANSWER = "好😀\x7f"  # read as GBK, an odd number of UTF-8 bytes swallows the quote after it


def output_under_gbk(*words):
    with start(*words, env=os.environ | {"PYTHONIOENCODING": "gbk"}) as process:
        return process.communicate(timeout=60)[0].decode("gbk")


def test_piped_json_is_right_when_read_as_code_page_936(endpoint):
    endpoint.play(ANSWER)
    report = json.loads(output_under_gbk("ask", "你好吗", "--json"))
    assert report["answer"] == ANSWER
    assert run_json("show", report["chat"]) == (0, report)
    export = output_under_gbk("export", report["chat"], "--format", "jsonl")
    assert "你好吗" in str([json.loads(line) for line in export.splitlines()])


@pytest.mark.parametrize(
    ("number", "left"), [(errno.EPIPE, True), (errno.EINVAL, True), (errno.ENOSPC, False)]
)
def test_a_closed_pipe_is_no_error_to_report_on_any_system(number, left):
    error = OutputError("")
    error.__cause__ = OSError(number, "")
    assert error.reader_has_left == left
