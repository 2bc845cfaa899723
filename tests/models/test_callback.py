import json

import pytest

from stepglass.models.callback import CallbackModel
from stepglass.models.messages import ModelError
from support.model_requests import prompt


async def test_a_plain_function_can_call_a_tool(observer):
    seen = []

    def model(messages):
        seen.extend(messages)
        return '{"action": "get_weather", "action_input": {"city": "Oslo"}}'

    reply = await CallbackModel(model).ask(prompt(), observer)
    assert [(call.name, call.raw) for call in reply.calls] == [("get_weather", '{"city": "Oslo"}')]
    assert json.loads(b"".join(observer.requests[0].slices)) == {"messages": seen}


async def test_an_async_function_can_answer(observer):
    async def model(messages):
        return '<think>Hm</think>{"action": "finish", "action_input": "Rain."}'

    assert (await CallbackModel(model).ask(prompt(), observer)).text == "Rain."
    assert observer.shown == {"text": "Rain.", "reasoning": "Hm"}


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (lambda _: 1 / 0, "ZeroDivisionError"),
        (lambda _: None, "got NoneType"),
        (lambda _: next(iter(())), "StopIteration"),
    ],
)
async def test_a_functions_failure_is_a_model_error(model, words, observer):
    with pytest.raises(ModelError, match=words):
        await CallbackModel(model).ask(prompt(), observer)
    assert [retry_in for _, retry_in, _ in observer.failures] == [None]
