"""Turn published safetensors weights into a GGUF file, a tensor at a time and without torch."""

import base64
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as QuantType
from gguf import TokenType
from numpy.typing import NDArray

from ... import resources
from ...base.records import Json

ROWS_PER_BATCH = 4096  # bounds memory: an embedding table alone is 400 MB as float32


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: str
    shard: Path
    offset: int
    kind: QuantType = QuantType.F32
    rotary_heads: int = 0  # for q and k, whose rows ggml wants in another order


def convert(source: Path, target: Path, progress: Callable[[int, int], None]) -> None:
    """Convert the Llama, SmolLM3 or BERT model in the folder `source`."""
    config = _read(source / "config.json")
    writer = gguf.GGUFWriter(target, config["model_type"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    describe = {"llama": _smollm2, "smollm3": _smollm3, "bert": _bert}[config["model_type"]]
    tensors = list(describe(writer, source, config, _tensors(source, config)))
    for tensor in tensors:
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, tensor.kind))
        writer.add_tensor_info(tensor.name, tensor.shape, np.dtype("f4"), size, tensor.kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    done, total = 0, sum(math.prod(tensor.shape) for tensor in tensors)
    for tensor in tensors:
        blocks = [gguf.quantize(rows, tensor.kind) for rows in _rows(tensor)]
        writer.write_tensor_data(np.concatenate(blocks))
        done += math.prod(tensor.shape)
        progress(done, total)
    writer.close()


def _smollm2(
    writer: gguf.GGUFWriter, source: Path, config: Json, tensors: Iterator[Tensor]
) -> Iterator[Tensor]:
    writer.add_tokenizer_pre("smollm")
    writer.add_chat_template(_read(source / "tokenizer_config.json")["chat_template"])
    return _llama(writer, source, config, tensors)


def _smollm3(
    writer: gguf.GGUFWriter, source: Path, config: Json, tensors: Iterator[Tensor]
) -> Iterator[Tensor]:
    writer.add_tokenizer_pre("llama-bpe")
    # Its own template thinks before every answer, and puts the date in every prompt.
    writer.add_chat_template(resources.read("prompts/smollm3.jinja"))
    return _llama(writer, source, config, tensors)


def _llama(
    writer: gguf.GGUFWriter, source: Path, config: Json, tensors: Iterator[Tensor]
) -> Iterator[Tensor]:
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_head_count_kv(heads["attn_k"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads["attn_q"])
    tokenizer = _read(source / "tokenizer.json")
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    numbers = tokenizer["model"]["vocab"] | added
    writer.add_tokenizer_model("gpt2")
    _add_tokens(writer, sorted(numbers, key=numbers.get), tokenizer)
    merges = tokenizer["model"]["merges"]  # newer tokenizers give each as a pair
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    for tensor in tensors:
        part = tensor.name.split(".")[-2]
        kind = QuantType.Q8_0 if part == "token_embd" else QuantType.Q4_0
        matrix = len(tensor.shape) == 2
        yield replace(tensor, kind=kind, rotary_heads=heads.get(part, 0)) if matrix else tensor


def _bert(
    writer: gguf.GGUFWriter, source: Path, config: Json, tensors: Iterator[Tensor]
) -> Iterator[Tensor]:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    tokenizer = _read(source / "tokenizer.json")
    tokens, scores = zip(*tokenizer["model"]["vocab"], strict=True)
    writer.add_tokenizer_model("t5")
    writer.add_tokenizer_pre("default")
    _add_tokens(writer, list(tokens), tokenizer)
    writer.add_token_scores(scores)
    writer.add_token_type_count(config["type_vocab_size"])
    characters = base64.b64decode(tokenizer["normalizer"]["precompiled_charsmap"])
    writer.add_precompiled_charsmap(characters)
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    writer.add_bos_token_id(tokens.index("<s>"))
    writer.add_eos_token_id(tokens.index("</s>"))
    writer.add_pad_token_id(tokens.index("<pad>"))
    writer.add_unk_token_id(tokens.index("<unk>"))
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
    for tensor in tensors:
        if tensor.name == "token_embd.weight":  # published with rows that no token uses
            yield replace(tensor, shape=(len(tokens), tensor.shape[1]), kind=QuantType.Q8_0)
        elif tensor.name.startswith("blk."):
            yield replace(tensor, kind=QuantType.Q8_0) if len(tensor.shape) == 2 else tensor
        elif not tensor.name.startswith("cls."):  # the pooler, which mean pooling replaces
            yield tensor


def _add_tokens(writer: gguf.GGUFWriter, tokens: list[str], tokenizer: Json) -> None:
    added = {
        token["content"]: TokenType.CONTROL if token["special"] else TokenType.USER_DEFINED
        for token in tokenizer["added_tokens"]
    }
    writer.add_token_list(tokens)
    writer.add_token_types([added.get(token, TokenType.NORMAL) for token in tokens])


def _tensors(source: Path, config: Json) -> Iterator[Tensor]:
    """Yield the tensors that ggml has a name for. A safetensors file begins with a JSON table."""
    architecture = gguf.MODEL_ARCH[config["model_type"].upper()]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for shard in sorted(source.glob("*.safetensors")):
        with shard.open("rb") as file:
            table = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            start = file.tell()
        for published, entry in table.items():
            if name := names.get_name(published, try_suffixes=(".weight", ".bias")):
                offset = start + entry["data_offsets"][0]
                yield Tensor(name, tuple(entry["shape"]), entry["dtype"], shard, offset)


def _rows(tensor: Tensor) -> Iterator[NDArray[Any]]:
    """Yield the tensor as float32, in batches of rows."""
    stored = {"BF16": "<u2", "F32": "<f4"}[tensor.dtype]
    values: NDArray[Any] = np.memmap(tensor.shard, stored, "r", tensor.offset, tensor.shape)
    if tensor.rotary_heads:  # a head's two halves become neighbouring pairs
        halves = values.reshape(tensor.rotary_heads, 2, -1, tensor.shape[1])
        values = halves.swapaxes(1, 2).reshape(tensor.shape)
    for first in range(0, len(values), ROWS_PER_BATCH):
        rows = np.array(values[first : first + ROWS_PER_BATCH])
        # bfloat16 is the upper half of a float32
        yield (rows.astype("u4") << 16).view("f4") if tensor.dtype == "BF16" else rows


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())
