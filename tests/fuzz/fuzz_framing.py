"""A response gives a reply that can be stored, or a RequestFailure, however it is cut up."""

import msgspec

from stepglass.models.compat.failures import RequestFailure
from stepglass.models.messages import Reply, ToolSpec
from stepglass.models.wire.reply_reader import ReplyReader

TOOLS = (ToolSpec("calculate", "Do arithmetic.", {"type": "object"}),)


def check(data):
    size = len(data) % 23 + 1
    whole = read([data])
    assert read([data[at : at + size] for at in range(0, len(data), size)]) == whole


def read(chunks):
    reader = ReplyReader(lambda _, text: text.encode())
    try:
        for chunk in chunks:
            reader.feed(chunk)
        stored = msgspec.json.encode(reader.finish(TOOLS, "model"))
    except RequestFailure as failure:
        return failure.kind, failure.detail.encode()
    msgspec.json.decode(stored, type=Reply)
    return stored
