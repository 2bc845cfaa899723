"""Real providers' replies, all the way to `ask --json`. Their `expect` is model-labelled."""

import json

import pytest

from support.chats import configure
from support.endpoint import Raw
from support.shared import RECORDINGS

FILES = sorted([*RECORDINGS.glob("chat/*.json"), *RECORDINGS.glob("responses/*.json")])


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_recording_gives_what_it_expects_and_the_chat_goes_on(path, stepglass, endpoint, home):
    recording = json.loads(path.read_bytes())
    expect, reply = recording["expect"], (recording["body"], recording["status"])
    configure(home, f'[model]\napi = "{path.parent.name}"\n[limits]\nmax_steps = 1')
    endpoint.otherwise = Raw(*reply, recording["content_type"], {"Retry-After": "0"})
    report = stepglass("ask", "Hello.", "--json").json
    if "error_contains" in expect:
        assert report["status"] == "failed" and expect["error_contains"] in report["error"]
    else:
        step = report["steps"][0]
        step["tool_calls"] = [
            {"name": c["name"], "arguments": c["arguments"]} for c in step["calls"]
        ]
        assert {key: step[key] for key in expect} == expect
        assert report["status"] != "answered" or (expect["text"] and not expect["tool_calls"])
    endpoint.otherwise = "Fine."
    assert stepglass("ask", "Again.", "--chat", report["chat"], "--json").json["answer"] == "Fine."
