"""The queue, the model list, embeddings, presets, the profile test and function models."""

import asyncio
import json
import threading

import pytest

from stepglass.config.addresses import clean_url
from stepglass.config.settings import Profile
from stepglass.models.callback import CallbackModel
from stepglass.models.messages import ModelError
from stepglass.models.presets import presets
from stepglass.models.probe import probe
from support.asking import prompt
from support.endpoint import Raw, calls, refuses


@pytest.fixture
def profile(endpoint):
    return Profile(url=endpoint.url, model="scripted")


async def test_requests_queue_and_a_stopped_one_frees_its_place(ask, endpoint, witness):
    go = threading.Event()
    endpoint.otherwise = lambda _: go.wait() and "Done."
    asking = [asyncio.create_task(ask(max_requests=2)) for _ in range(5)]
    for count in (2, 3):
        while len(endpoint.bodies) < count:
            await asyncio.sleep(0.005)
        assert len(witness.requests) == count
        asking.pop(0).cancel()
    go.set()
    assert [reply.text for reply in await asyncio.gather(*asking)] == ["Done."] * 3


async def test_the_model_list_is_sorted(endpoints, endpoint, profile):
    endpoint.models = ["b", "A", "b"]
    assert await endpoints.list_models(profile, "") == ["A", "b"]


async def test_embeddings_come_in_the_order_of_their_texts(endpoints, endpoint, profile):
    def embed(request):
        data = [{"index": n, "embedding": [int(text)]} for n, text in enumerate(request["input"])]
        return Raw(json.dumps({"data": data[::-1]}))

    endpoint.play(refuses(503, "Busy"))
    endpoint.otherwise = embed
    vectors = await endpoints.embed(profile, "", "small", [str(n) for n in range(25)])
    assert vectors == [[n] for n in range(25)]


async def test_missing_embeddings_are_an_error(endpoints, endpoint, profile):
    endpoint.play(Raw('{"data": []}'))
    with pytest.raises(ModelError, match="a vector for each text"):
        await endpoints.embed(profile, "", "small", ["a"])


def test_presets_have_clean_addresses_and_say_where_keys_come_from():
    assert {"deepseek", "ollama"} <= {preset.name for preset in presets()}
    for preset in presets():
        assert clean_url(preset.url) == preset.url
        assert preset.local != bool(preset.key_url)


@pytest.mark.parametrize(
    ("reply", "label", "ok", "words"),
    [
        (calls("look_up_order", number="417"), "Tool call", True, "correctly"),
        ("It has shipped.", "Tool call", False, "did not call"),
        (refuses(401, "Bad key"), "Key", False, "Bad key"),
        (refuses(404, "The model `x` does not exist"), "Model", False, "It offers: scripted"),
        (Raw("<html>Welcome</html>"), "Address", False, "/v1"),
    ],
)
async def test_the_probe_names_what_is_wrong(reply, label, ok, words, endpoints, endpoint, profile):
    endpoint.play(reply)
    *passed, last = await probe(endpoints, profile, "sk-mine")
    assert all(finding.ok for finding in passed)
    assert (last.label, last.ok) == (label, ok)
    assert words in last.message


async def test_a_plain_function_can_call_a_tool(witness):
    seen = []

    def model(messages):
        seen.extend(messages)
        return '{"action": "get_weather", "action_input": {"city": "Oslo"}}'

    reply = await CallbackModel(model).ask(prompt(), witness)
    assert [(call.name, call.raw) for call in reply.calls] == [("get_weather", '{"city": "Oslo"}')]
    assert json.loads(b"".join(witness.requests[0].slices)) == {"messages": seen}


async def test_an_async_function_can_answer(witness):
    async def model(messages):
        return '<think>Hm</think>{"action": "finish", "action_input": "Rain."}'

    assert (await CallbackModel(model).ask(prompt(), witness)).text == "Rain."
    assert witness.shown == {"text": "Rain.", "reasoning": "Hm"}


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (lambda _: 1 / 0, "ZeroDivisionError"),
        (lambda _: None, "got NoneType"),
        (lambda _: next(iter(())), "StopIteration"),
    ],
)
async def test_a_functions_failure_is_a_model_error(model, words, witness):
    with pytest.raises(ModelError, match=words):
        await CallbackModel(model).ask(prompt(), witness)
    assert [retry_in for _, retry_in, _ in witness.failures] == [None]
