"""The action reader never raises, and all that it shows or returns can be stored."""

import msgspec

from stepglass.models.json_actions.reader import ActionReader
from stepglass.models.messages import Reply


def check(data):
    text, size = data.decode(errors="ignore"), len(data) % 23 + 1
    reader = ActionReader()
    for at in range(0, len(text), size):
        reader.feed(text[at : at + size]).encode()
    for cut_off in (False, True):
        reply = reader.finish(Reply(text, cut_off=cut_off))
        assert msgspec.json.decode(msgspec.json.encode(reply), type=Reply) == reply
        assert len(reply.calls) <= 1
