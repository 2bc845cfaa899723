import asyncio
import signal
import sys
from pathlib import Path

import httpx2
import numpy as np
import pytest

from stepglass.base.errors import StepglassError
from stepglass.config.settings import Profile
from stepglass.models.http.pool import EndpointPool
from stepglass.models.local import runtime
from stepglass.models.local.catalogue import find_model
from stepglass.models.local.child import Child, Serve
from stepglass.models.local.download import download
from stepglass.models.local.runtime import Runtimes, explain_exit
from support.real_model import use_real_models

MINILM = Profile(builtin="minilm")


@pytest.fixture
async def runtimes():
    started = Runtimes()
    yield started
    await started.close()


@pytest.fixture
def minilm(monkeypatch):
    use_real_models(monkeypatch, "minilm")


async def test_a_model_that_is_not_downloaded_says_how_to_get_it(runtimes):
    with pytest.raises(StepglassError, match=r"3\.4 GB.*stepglass models get smollm2-1\.7b"):
        await runtimes.serve(Profile(builtin="smollm2-1.7b"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "cannot be read"), (b"<html>", "is not a GGUF file"), (b"GGUF\3\0", "did not start")],
)
async def test_a_bad_model_file_is_named_with_its_fault(runtimes, tmp_path, content, cause):
    path = tmp_path / "我的 model.gguf"
    if content:
        path.write_bytes(content)
    with pytest.raises(StepglassError, match=f"我的 model.gguf {cause}"):
        await runtimes.serve(Profile(builtin=f'"{path}"'))


async def test_without_llama_cpp_nothing_is_downloaded_or_started(runtimes, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9")
    with pytest.raises(StepglassError, match="not available on this kind of computer"):
        await runtimes.serve(MINILM)
    with pytest.raises(StepglassError, match="not available on this kind of computer"):
        await download("minilm", print)


async def test_a_model_that_never_loads_is_given_up(runtimes, tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "MAX_LOAD_SECONDS", 0)
    (path := tmp_path / "stuck.gguf").write_bytes(b"GGUF")
    server = await runtimes.start(Profile(builtin=str(path)))
    with pytest.raises(StepglassError, match="still loading"):
        await server.ready()
    assert not server.child.alive


@pytest.mark.parametrize(
    ("status", "log", "remedy"),
    [
        (-signal.SIGILL, "", "AVX2"),
        (0xC000001D, "", "AVX2"),
        (1, "ImportError: libgomp.so.1: cannot open shared object file", "apt install libgomp1"),
    ],
)
def test_what_the_computer_lacks_is_named(status, log, remedy):
    assert remedy in explain_exit(Path("model.gguf"), status, log)


@pytest.mark.real_model
async def test_minilm_matches_chinese_to_english_and_only_for_the_key(minilm, runtimes, home):
    profile, key = await runtimes.serve(MINILM)
    english = ["It will rain tomorrow.", "My cat is ill.", "The train was late."]
    chinese = ["明天会下雨。", "我的猫生病了。", "火车晚点了。"]
    endpoints = EndpointPool(home)
    vectors = np.array(await endpoints.embed(profile, key, profile.model, english + chinese))
    await endpoints.close()
    assert all(np.diag(vectors[:3] @ vectors[3:].T) > 0.8)
    assert (vectors[0] @ vectors[1]) < 0.3
    keyless = httpx2.post(f"{profile.url}/embeddings", json={"input": "a"}, trust_env=False)
    assert keyless.status_code == 401


@pytest.mark.real_model
async def test_a_server_starts_once_outlives_a_stop_and_returns_after_a_crash(minilm, runtimes):
    stopped = asyncio.create_task(runtimes.serve(MINILM))
    while not runtimes._servers:
        await asyncio.sleep(0.01)
    stopped.cancel()
    (server,) = runtimes._servers.values()
    first, second = await asyncio.gather(runtimes.serve(MINILM), runtimes.serve(MINILM))
    assert first == second == (first[0], server.key)

    server.child._process.kill()
    await server.child.wait()
    profile, _ = await runtimes.serve(MINILM)
    assert httpx2.get(f"{profile.url}/health", trust_env=False).is_success

    await runtimes.close()
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(f"{profile.url}/health", trust_env=False)


@pytest.mark.real_model
async def test_a_server_exits_when_its_parent_is_gone(minilm):
    child = Child(Serve(str(find_model("minilm").path), "key", 512, embedding=True))
    assert (await child.report()).address.startswith("http://127.0.0.1:")
    child._input.close()  # what the system does when a process ends
    assert await child.report() is None
    await child.stop()
