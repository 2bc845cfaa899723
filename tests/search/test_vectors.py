import json
import threading
from contextlib import closing

import pytest

from stepglass.search import embedding as limits
from stepglass.search.index import Index
from support.chats import until
from support.endpoint import Raw, refuses
from support.real_model import use_real_models
from support.searching import found, recalled, said

TOPICS = (("weather", "天气"), ("cat", "猫"))


def embedding(request, extra=()):
    """A dimension for each topic, and one for having none."""
    rows = [[any(x in text for x in topic) for topic in TOPICS] for text in request["input"]]
    data = [{"embedding": [*map(float, [*row, not any(row)]), *extra]} for row in rows]
    return Raw(json.dumps({"data": data}), content_type="application/json")


def sent(endpoint):
    return [text for request in endpoint.requests for text in request["input"]]


@pytest.fixture
def embedder(engine, endpoint):
    endpoint.otherwise = embedding
    engine.change_settings({("memory", "embedding"): "small"})
    return endpoint


async def test_a_modest_backlog_is_embedded_before_the_answer(engine, embedder):
    chat = said(engine, "今天天气好")
    said(engine, *(f"Note {number}" for number in range(70)))
    assert await recalled(engine, "weather") == ["今天天气好"]
    assert await found(engine, "weather") == [chat]
    assert await found(engine, "cat") == []


async def test_a_text_is_embedded_once_until_the_model_changes(engine, embedder):
    said(engine, "我的猫")
    await engine.recall.indexed()
    said(engine, "我的猫")
    await engine.recall.indexed()
    assert sent(embedder) == ["我的猫"]
    engine.change_settings({("memory", "embedding"): "large"})
    assert await recalled(engine, "cat") == ["我的猫"]
    assert embedder.requests[-1] == {"model": "large", "input": ["我的猫"]}


async def test_vectors_of_another_size_under_the_same_name_are_made_again(engine, embedder):
    said(engine, "我的猫")
    await engine.recall.indexed()
    embedder.otherwise = lambda request: embedding(request, [0.0])
    assert await recalled(engine, "cat") == ["我的猫"]


async def test_a_chat_kept_out_of_memory_is_never_sent_to_an_endpoint(engine, embedder):
    private = said(engine, "secret cat", remembered=False)
    said(engine, "a check's cat", listed=False)
    said(engine, "open cat")
    await engine.recall.indexed()
    assert await recalled(engine, "secret cat", private) == ["open cat"]
    assert await found(engine, "secret") == [private]
    assert sent(embedder) == ["open cat"]


async def test_a_chat_taken_out_of_memory_is_no_longer_found_by_its_vectors(engine, embedder):
    chat = said(engine, "我的猫")
    await engine.recall.indexed()
    engine.chat(chat).configure(remembered=False)
    assert await recalled(engine, "cat") == []


@pytest.mark.parametrize(
    "reply",
    [
        refuses(401, "Bad key"),
        Raw('{"data": [{"embedding": []}]}', content_type="application/json"),
        Raw("<html>", content_type="text/html"),
    ],
)
async def test_a_failing_model_leaves_keywords_and_says_so(engine, embedder, reply):
    embedder.otherwise = reply
    said(engine, "my cat")
    told = await engine.recall.passages_for_model("cat")
    assert "my cat" in told
    assert "Only keywords were searched" in told
    assert await found(engine, "dog") == []
    assert len(embedder.bodies) == 1


async def test_a_silent_model_is_not_waited_for(engine, embedder, monkeypatch):
    monkeypatch.setattr(limits, "EMBED_TIMEOUT_SECONDS", 0.05)
    release = threading.Event()
    embedder.otherwise = lambda request: release.wait(20) and embedding(request)
    said(engine, "my cat")
    told = await engine.recall.passages_for_model("cat")
    release.set()
    assert "my cat" in told
    assert "did not answer in time" in told


async def test_a_big_backlog_is_not_waited_for(engine, embedder, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SMALL_BACKLOG", 1)
    monkeypatch.setattr(limits, "BIG_BACKLOG_WAIT_SECONDS", 0.05)
    monkeypatch.setattr(limits, "EMBED_TIMEOUT_SECONDS", 1000)
    release = threading.Event()
    embedder.play(embedding, lambda request: release.wait(20) and embedding(request))
    said(engine, "my cat", "我的猫")
    assert await recalled(engine, "cat") == ["my cat"]
    release.set()
    await engine.recall.indexed()
    assert await recalled(engine, "cat") == ["my cat", "我的猫"]


async def test_a_refused_text_does_not_hold_up_the_rest(engine, embedder, monkeypatch):
    monkeypatch.setattr(limits, "EMBED_BATCH_SIZE", 1)
    said(engine, "我的猫", "poison")
    embedder.otherwise = lambda x: refuses(400, "No") if "poison" in x["input"] else embedding(x)
    assert await recalled(engine, "cat") == ["我的猫"]


async def test_a_vector_that_arrives_after_its_chat_was_deleted_is_dropped(engine, embedder, home):
    release = threading.Event()
    embedder.play(lambda request: release.wait(20) and embedding(request))
    chat = said(engine, "my cat")
    engine.recall.index_soon()
    await until(lambda: embedder.bodies)
    await engine.delete(chat)
    release.set()
    await engine.recall.indexed()
    with closing(Index(home)) as index:
        assert index.db.run("SELECT * FROM vectors") == []


@pytest.mark.real_model
async def test_minilm_joins_in_once_downloaded_and_crosses_languages(engine, monkeypatch):
    use_real_models(monkeypatch, "minilm")
    said(engine, "明天会下大雨，记得带伞", "我的猫喜欢吃鱼", "The invoice is due on Friday")
    assert (await recalled(engine, "Will it rain tomorrow?"))[0] == "明天会下大雨，记得带伞"
