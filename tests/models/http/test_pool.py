"""The request queue, the model list and embeddings."""

import asyncio
import json
import threading

import pytest

from stepglass.models.messages import ModelError
from support.endpoint import Raw, refuses


async def test_requests_queue_and_a_stopped_one_frees_its_place(ask, endpoint, observer):
    go = threading.Event()
    endpoint.otherwise = lambda _: go.wait() and "Done."
    asking = [asyncio.create_task(ask(max_requests=2)) for _ in range(5)]
    for count in (2, 3):
        while len(endpoint.bodies) < count:
            await asyncio.sleep(0.005)
        assert len(observer.requests) == count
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


@pytest.mark.parametrize(
    "refusal",
    [refuses(401, "Invalid bearer token"), refuses(400, "anthropic-version: header is required")],
)
async def test_a_model_list_that_wants_the_key_in_another_header_gets_it(
    refusal, endpoints, endpoint, profile
):
    def objection(headers):
        wanted = headers["x-api-key"] == "sk-mine" and headers["anthropic-version"]
        return None if wanted and not headers["Authorization"] else refusal

    endpoint.refuse_listing = objection
    assert await endpoints.list_models(profile, "sk-mine") == ["scripted"]
    with pytest.raises(ModelError):
        await endpoints.list_models(profile, "sk-wrong")
