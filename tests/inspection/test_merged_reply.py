import json

from hypothesis import given
from hypothesis import strategies as st

from stepglass.inspection import merge_chunks


def chunk(finish=None, **delta):
    return {"id": "a", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def test_pieces_of_text_and_of_parallel_calls_are_joined():
    def call(index, **function):
        return chunk(tool_calls=[{"index": index, "function": function}])

    chunks = [
        chunk(role="assistant", content="He"),
        chunk(role="assistant", content="llo"),
        call(0, name="a", arguments='{"x"'),
        call(1, name="b", arguments="{}"),
        call(0, name="", arguments=":1}"),
        chunk("tool_calls", content=None),
        {"id": "a", "choices": [], "usage": {"prompt_tokens": 5}},
        "[DONE]",
    ]
    merged = merge_chunks(chunks)
    (choice,) = merged["choices"]
    assert (merged["id"], merged["usage"]) == ("a", {"prompt_tokens": 5})
    assert (choice["message"]["role"], choice["message"]["content"]) == ("assistant", "Hello")
    assert choice["finish_reason"] == "tool_calls"
    assert [each["function"] for each in choice["message"]["tool_calls"]] == [
        {"name": "a", "arguments": '{"x":1}'},
        {"name": "b", "arguments": "{}"},
    ]


def test_a_responses_stream_gives_its_last_response_or_what_had_arrived():
    pieces = [{"type": "response.output_text.delta", "delta": text} for text in ("He", "llo")]
    assert merge_chunks(pieces) == {"response.output_text": "Hello"}
    whole = {"output": [{"type": "message"}]}
    assert merge_chunks([*pieces, {"type": "response.completed", "response": whole}]) == whole


WORDS = st.sampled_from(["choices", "delta", "message", "index", "content", "type", "response."])
ANY = st.recursive(
    st.none() | st.integers(0, 1) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)


@given(st.lists(ANY, max_size=4))
def test_chunks_of_any_shape_merge_into_json_and_stay_unchanged(chunks):
    before = json.dumps(chunks)
    assert json.dumps(merge_chunks(chunks)).startswith("{")
    assert json.dumps(chunks) == before
