"""Providers' replies, served from loopback. Their `expect` is model-labelled.

The recordings of real replies stand beside the checkout, and a clone may not have them. The small
replies in `streams/` were written for these tests, one for each shape, and always run.
"""

import json
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepglass.models.messages import ModelError
from stepglass.models.repair.arguments import read_arguments
from stepglass.models.wire.formats import FORMATS
from stepglass.models.wire.reply_reader import ReplyReader
from support.endpoint import Raw
from support.shared import RECORDINGS, require

RECORDED = sorted([*RECORDINGS.glob("chat/*.json"), *RECORDINGS.glob("responses/*.json")])
WRITTEN = sorted(Path(__file__).parent.glob("streams/*/*.json"))
FILES = WRITTEN + RECORDED
KINDS = {
    "context": "context",
    "401": "key",
    "402": "billing",
    "quota": "billing",
    "429": "rate",
    "model": "model",
    "use-failed": "server",
}
each_recording = pytest.mark.parametrize(
    "path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}"
)


def load(path):
    recording = json.loads(path.read_bytes())
    if "lines" in recording:
        recording["body"] = "".join(f"{line}\n" for line in recording["lines"])
    return recording


def test_every_wire_format_has_replies_that_need_no_recordings():
    assert {path.parent.name for path in WRITTEN} == set(FORMATS)


def test_the_recordings_are_there():
    require(RECORDED, "the recordings are not beside the checkout")
    assert len(RECORDED) >= 85


@each_recording
async def test_a_recording_gives_what_it_expects(path, ask, endpoint, observer):
    recording = load(path)
    expect = recording["expect"]
    endpoint.otherwise = Raw(recording["body"], recording["status"], recording["content_type"])
    if "error_contains" in expect:
        with pytest.raises(ModelError) as raised:
            await ask()
        fault = raised.value.fault
        assert expect["error_contains"] in fault.message
        kinds = [kind for word, kind in KINDS.items() if word in path.stem]
        assert fault.kind in (kinds or ["refused", "parameter", "server"])
        assert observer.failures[-1] == (fault, None, "")
        return
    reply = await ask(api=path.parent.name)
    calls = [
        {"name": call.name, "arguments": read_arguments(call.raw, None, call.cut_off).values}
        for call in reply.calls
    ]
    assert (reply.text, reply.reasoning) == (expect["text"], expect["reasoning"])
    assert calls == expect["tool_calls"]
    assert reply.usage.input == expect.get("input_tokens")
    assert reply.usage.output == expect.get("output_tokens")
    assert observer.bodies == [recording["body"].encode()]
    assert observer.shown["text"].strip() == reply.text.strip()
    assert observer.shown["reasoning"].strip() == reply.reasoning.strip()


def read(body, cuts=()):
    reader = ReplyReader(lambda channel, text: None)
    edges = [0, *sorted(cuts), len(body)]
    for start, end in pairwise(edges):
        if start < end:
            reader.feed(body[start:end])
    return reader.finish((), "model")


@settings(max_examples=300)
@given(st.data(), st.sampled_from([b"\n", b"\r\n", b"\r"]))
def test_a_reply_is_the_same_wherever_its_bytes_are_cut(data, newline):
    recording = load(data.draw(st.sampled_from(FILES)))
    if "error_contains" not in recording["expect"]:
        whole = recording["body"].encode()
        body = whole.replace(b"\r\n", b"\n").replace(b"\n", newline)
        cuts = data.draw(st.randoms(use_true_random=True)).choices(range(len(body)), k=400)
        assert read(body, cuts) == read(whole)
