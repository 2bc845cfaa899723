"""Replies that are valid JSON, but hold values that no reader expects."""

import msgspec
import pytest

from stepglass.models.compat.failures import RequestFailure
from stepglass.models.json_actions.reader import ActionReader
from stepglass.models.messages import Reply
from stepglass.models.wire.reply_reader import ReplyReader

WITH_PROVIDER_DATA = '{"choices":[{"message":{"content":"Hi","extra_content":%s}}]}'


def read(body):
    reader = ReplyReader(lambda *_: None)
    reader.feed(body.encode())
    return reader.finish((), "model")


@pytest.mark.parametrize(("processed", "share"), [("9" * 400, 1), ("-" + "9" * 400, 0)], ids="+-")
def test_progress_far_out_of_range_is_clamped(processed, share):
    told = []
    body = '{"prompt_progress":{"total":1,"cache":0,"processed":' + processed + "}}\n"
    ReplyReader(lambda *_: None, told.append).feed(body.encode())
    assert told == [share]


def test_provider_data_with_half_a_character_and_nan_is_made_storable():
    reply = read(WITH_PROVIDER_DATA % r'["\ud800", NaN]')
    assert reply.opaque.fields == {"extra_content": ["\ufffd", None]}


def test_provider_data_too_deep_to_be_read_back_is_refused():
    with pytest.raises(RequestFailure) as raised:
        read(WITH_PROVIDER_DATA % ("[" * 600 + "]" * 600))
    assert raised.value.kind == "too_large"


def test_a_failure_that_quotes_half_a_character_can_be_stored():
    with pytest.raises(RequestFailure) as raised:
        read(r'{"choices":[{"finish_reason":"error\ud800"}]}')
    assert raised.value.detail == "finish_reason: error\ufffd"


@pytest.mark.parametrize("action", ["finish", "calculate"])
@pytest.mark.parametrize(("opener", "closer"), [("[", "]"), ('{"a":', "}")])
def test_an_action_nested_near_the_recursion_limit_is_unreadable(action, opener, closer):
    for depth in range(800, 1001):
        text = f'{{"action": "{action}", "action_input": {opener * depth}1{closer * depth}}}'
        reply = ActionReader().finish(Reply(text))
        assert reply == msgspec.structs.replace(Reply(text), problem="unreadable")
