import gguf
import pytest
from gguf import TokenType

from stepglass import resources
from stepglass.models.local.catalogue import find_model
from stepglass.models.local.convert import convert
from support.hub import tiny_files


@pytest.fixture
def converted(tmp_path):
    for name, data in tiny_files("smollm3").items():
        (tmp_path / name).write_bytes(data)
    convert(tmp_path, tmp_path / "tiny.gguf", lambda done, total: None)
    return gguf.GGUFReader(tmp_path / "tiny.gguf")


def test_each_tensor_is_read_from_its_own_shard(converted):
    rows = {x.name: [*gguf.dequantize(x.data, x.tensor_type)[:4, 0]] for x in converted.tensors}
    assert rows == {
        "blk.0.attn_q.weight": [0, 8, 1, 9],
        "blk.0.ffn_up.weight": [100, 101, 102, 103],
    }


def test_added_tokens_join_the_vocabulary_and_only_special_ones_are_hidden(converted):
    def field(name):
        return converted.fields[f"tokenizer.ggml.{name}"].contents()

    assert field("tokens") == ["a", "aa", "<think>", "<|im_end|>"]
    assert field("token_type")[1:] == [TokenType.NORMAL, TokenType.USER_DEFINED, TokenType.CONTROL]
    assert (field("merges"), field("pre")) == (["a a"], "llama-bpe")


def test_smollm3_carries_the_template_that_its_ready_file_is_given(converted):
    assert converted.fields["general.architecture"].contents() == "smollm3"
    template = resources.read(find_model("smollm3-3b").chat_template)
    assert converted.fields["tokenizer.chat_template"].contents() == template
