import asyncio
import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gguf
import numpy as np
import pytest

from stepglass.base.errors import StepglassError, UsageError
from stepglass.models.local import download as downloading
from stepglass.models.local import hub as fetching
from stepglass.models.local.catalogue import BuiltinModel, HubFile, catalogue, find_model
from stepglass.models.local.download import DownloadRefused, download
from support.hub import tiny_files

MODEL = b"GGUF" + np.random.default_rng(0).bytes(4 * fetching.CHUNK_BYTES)
HALF = 2 * fetching.CHUNK_BYTES


class Hub(BaseHTTPRequestHandler):
    """Like the real one, it redirects to the file and gives its hash on the way."""

    def do_GET(self):
        hub = self.server
        body = hub.files.get(self.path.rpartition("/")[2], MODEL)
        if hub.refusal:
            return self.begin(hub.refusal, 0, **{"Content-Type": "text/html"})
        if "/resolve/main/" in self.path:
            tag = {"X-Linked-ETag": f'"{hashlib.sha256(body).hexdigest()}"'}
            return self.begin(302, 0, Location=self.path.replace("/resolve/", "/cdn/"), **tag)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.ranges else 0
        hub.starts.append(start)
        if start >= len(body):
            return self.begin(416, 0)
        self.begin(206 if start else 200, len(body) - start)
        mishap, hub.mishap = hub.mishap, ""
        sent = {"": body, "damage": body[:-1] + b"?"}.get(mishap, body[:HALF])
        self.wfile.write(sent[start:])
        if mishap == "stall":
            self.rfile.read()  # until the client hangs up
        return None

    def begin(self, status, length, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": length, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    vars(server).update(files={}, starts=[], refusal=0, mishap="", ranges=True)
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setattr(fetching, "RETRY_SECONDS", 0)
    with_free_space(monkeypatch, 10**11)
    yield server
    server.shutdown()
    server.server_close()


def with_free_space(monkeypatch, free):
    usage = shutil.disk_usage(".")._replace(free=free)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)


async def get(name="qwen3-4b", progress=lambda _: None, **options):
    return (await download(name, progress, **options)).path


async def test_a_model_is_downloaded_once_with_progress(hub):
    seen = []
    assert not find_model("qwen3-4b").downloaded
    path = await get(progress=seen.append)
    assert path.read_bytes() == MODEL
    assert (seen[0].done, seen[-1].done) == (0, seen[-1].total)
    assert await get() == path
    assert hub.starts == [0]
    assert [model.name for model in catalogue() if model.downloaded] == ["qwen3-4b"]


async def test_a_cancelled_download_resumes_where_it_stopped(hub):
    hub.mishap = "stall"
    task = asyncio.create_task(get(progress=lambda now: now.done and task.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not find_model("qwen3-4b").downloaded
    assert (await get()).read_bytes() == MODEL
    assert hub.starts[1] >= fetching.CHUNK_BYTES


@pytest.mark.parametrize(("ranges", "starts"), [(True, [0, HALF]), (False, [0, 0])])
async def test_a_dropped_connection_is_picked_up_again(hub, ranges, starts):
    hub.mishap, hub.ranges = "drop", ranges
    assert (await get()).read_bytes() == MODEL
    assert hub.starts == starts


async def test_a_file_that_was_whole_but_unchecked_is_not_fetched_again(hub):
    model = find_model("qwen3-4b")
    folder = model.path.with_suffix(".partial")
    folder.mkdir(parents=True)
    (folder / f"{model.files[0].name}.part").write_bytes(MODEL)
    assert (await get()).read_bytes() == MODEL
    assert hub.starts == [len(MODEL)]


async def test_two_downloads_at_once_fetch_the_file_once(hub):
    first, second = await asyncio.gather(get(), get())
    assert first.read_bytes() == second.read_bytes() == MODEL
    assert hub.starts == [0]


async def test_a_damaged_file_is_discarded_and_the_next_try_works(hub):
    hub.mishap = "damage"
    with pytest.raises(DownloadRefused, match="damaged"):
        await get()
    assert (await get()).read_bytes() == MODEL


async def test_a_mirrors_hash_does_not_override_the_known_hash(hub):
    with pytest.raises(DownloadRefused, match=r"model\.safetensors arrived damaged"):
        await get("minilm")


async def test_a_file_far_over_its_listed_size_is_refused(hub):
    hub.files["config.json"] = MODEL * 2
    with pytest.raises(DownloadRefused, match="far more"):
        await get("minilm")


@pytest.mark.parametrize(
    ("status", "cause"),
    [(403, "access was refused"), (404, "does not have"), (503, "busy"), (200, "a web page")],
)
async def test_a_refusal_names_its_cause_and_the_ways_around_it(hub, status, cause):
    hub.refusal = status
    with pytest.raises(DownloadRefused, match=f"{cause}.*HF_ENDPOINT.*models get"):
        await get()


async def test_a_mirror_stands_in_for_a_hub_that_cannot_be_reached(hub, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9")
    with pytest.raises(DownloadRefused, match=r"127\.0\.0\.1:9: the connection failed"):
        await get()
    assert (await get(mirror=f" {hub.url}/ ")).read_bytes() == MODEL


async def test_a_full_disk_is_named_before_anything_is_fetched(hub, monkeypatch):
    with_free_space(monkeypatch, 4 * 10**9)
    with pytest.raises(StepglassError, match=r"needs 4\.4 GB.*has 4\.0 GB"):
        await get("smollm2-1.7b")
    assert hub.starts == []


async def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(UsageError, match=r"qwen3-4b, smollm3-3b, smollm2-1\.7b, minilm"):
        await get("llama")


@pytest.fixture
def tiny_llama(hub, monkeypatch):
    hub.files = tiny_files("llama")
    files = tuple(HubFile(name, len(data)) for name, data in hub.files.items())
    model = BuiltinModel("tiny", "chat", "tiny/llama", files, 8, converted_size=1)
    monkeypatch.setattr(downloading, "find_model", lambda _: model)


async def test_safetensors_are_converted_to_ggml_order_and_then_removed(tiny_llama):
    seen = []
    path = await get(progress=seen.append)
    assert seen[-1] == downloading.Progress("convert", 100, 100, "tiny")
    assert not list(path.parent.rglob("*.safetensors"))
    (tensor,) = gguf.GGUFReader(path).tensors
    assert tensor.name == "blk.0.attn_q.weight"
    rows = gguf.dequantize(tensor.data, tensor.tensor_type)[:, 0]
    assert [*rows[:4], *rows[16:20]] == [0, 8, 1, 9, 16, 24, 17, 25]


async def test_a_failed_conversion_keeps_the_weights_for_the_next_try(hub, tiny_llama):
    config, hub.files["config.json"] = hub.files["config.json"], b"{}"
    with pytest.raises(StepglassError, match="could not be converted"):
        await get()
    hub.files |= {"config.json": config, "model.safetensors": b"never asked for"}
    assert len(gguf.GGUFReader(await get()).tensors) == 1
