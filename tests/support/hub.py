"""A loopback hub with a tiny made-up model in each repository, and a computer with room for it."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from stepglass import resources
from stepglass.chats.engine import Engine
from stepglass.models.local import hub as fetching
from stepglass.models.local.catalogue import find_model

QWEN = "unsloth/Qwen3-4B-Instruct-2507-GGUF"
READY = "ggml-org/SmolLM3-3B-GGUF"
RAW = "HuggingFaceTB/SmolLM3-3B"
SMALL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
BINARY = "application/octet-stream"


def safetensors(name, first):
    """One BF16 matrix, whose rows hold the numbers from `first` up."""
    rows = np.repeat(np.arange(first, first + 32, dtype="f4"), 32)
    weights = (rows.view("u4") >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": [32, 32], "data_offsets": [0, len(weights)]}
    table = json.dumps({"__metadata__": {}, f"model.layers.0.{name}.weight": entry}).encode()
    return len(table).to_bytes(8, "little") + table + weights


def tiny_files(model_type):
    config = {"model_type": model_type, "rms_norm_eps": 1e-5, "rope_theta": 1e4, "hidden_size": 32}
    config |= {"num_attention_heads": 2, "num_key_value_heads": 2, "num_hidden_layers": 1}
    config |= {"max_position_embeddings": 8, "intermediate_size": 32}
    config |= {"bos_token_id": 0, "eos_token_id": 0}
    query = safetensors("self_attn.q_proj", 0)
    if model_type == "llama":
        tokenizer = {"model": {"vocab": {"a": 0}, "merges": ["a a"]}, "added_tokens": []}
        files = {"tokenizer_config.json": b'{"chat_template": "x"}', "model.safetensors": query}
    else:
        added = [
            {"id": 3, "content": "<|im_end|>", "special": True},
            {"id": 2, "content": "<think>", "special": False},
        ]
        vocabulary = {"vocab": {"aa": 1, "a": 0}, "merges": [["a", "a"]]}
        tokenizer = {"model": vocabulary, "added_tokens": added}
        files = {
            "model-00001-of-00002.safetensors": query,
            "model-00002-of-00002.safetensors": safetensors("mlp.up_proj", 100),
        }
    described = {"config.json": config, "tokenizer.json": tokenizer}
    return {name: json.dumps(value).encode() for name, value in described.items()} | files


FILES = {
    QWEN: {"Qwen3-4B-Instruct-2507-Q4_K_M.gguf": b"GGUF qwen"},
    READY: {"SmolLM3-Q4_K_M.gguf": b"GGUF ready"},
    RAW: tiny_files("smollm3"),
    SMALL: tiny_files("llama"),
}


class TinyHub:
    def __init__(self, site):
        self.site = site
        self.memory, self.free = 16 * 10**9, 10**11

    def serve(self, *repositories, under=""):
        """Serve these, and refuse the others."""
        for repository, files in FILES.items():
            for name, body in files.items():
                status = 200 if repository in repositories else 403
                self.site.page(f"{under}/{repository}/resolve/main/{name}", body, status, BINARY)

    def change(self, repository, body, **headers):
        """Change what its last file holds."""
        name = [*FILES[repository]][-1]
        self.site.page(f"/{repository}/resolve/main/{name}", body, content_type=BINARY, **headers)

    def fetched(self):
        """The repositories that were asked for more than one byte."""
        whole = [x.path for x in self.site.requests if x.headers["Range"] != "bytes=0-0"]
        return [*dict.fromkeys(path[1:].partition("/resolve/")[0] for path in whole)]


def already_downloaded(name):
    path = find_model(name).path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"GGUF")


@pytest.fixture
def tiny_hub(site, monkeypatch):
    hub, usage, read = TinyHub(site), shutil.disk_usage("."), resources.read
    hub.serve()
    # The real catalogue, less the hashes of the real weights.
    unpinned = read("presets/builtin.toml").replace(', sha256 = "', " }, # ")
    monkeypatch.setattr(
        resources, "read", lambda name: unpinned if name == "presets/builtin.toml" else read(name)
    )
    monkeypatch.setenv("HF_ENDPOINT", site.url)
    monkeypatch.setattr(fetching, "RETRY_SECONDS", 0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=hub.free))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=hub.memory))
    return hub


@pytest.fixture
def preparation(monkeypatch):
    """Stands in for reading the prompts, which a made-up model cannot do. It stops halfway."""
    state = SimpleNamespace(calls=[], error=None, gate=None)

    async def prepare_builtin(engine, name, progress):
        state.calls.append((name, engine.profile().builtin))
        progress(1, 2)
        if state.gate:
            await state.gate.wait()
        if state.error:
            raise state.error

    monkeypatch.setattr(Engine, "prepare_builtin", prepare_builtin)
    return state
